// Errors, cuBLAS and results for the host.
#include "cuda/device.cuh"

bool check(backend *backend, cudaError_t error, const char *what) {
    if (error != cudaSuccess) {
        cudaGetLastError(); // so that cuBLAS does not take it for its own
        backend_fail(backend, error == cudaErrorMemoryAllocation ? STATUS_TOO_LARGE : STATUS_FAILED,
                     "CUDA error in %s: %s", what, cudaGetErrorString(error));
        cudaError_t state = cudaStreamQuery(stream_of(backend));
        backend->is_lost = state != cudaSuccess && state != cudaErrorNotReady;
        if (backend->is_lost && backend->on_device_lost)
            backend->on_device_lost(&backend->fault);
    }
    return !backend_failed(backend);
}

bool check(backend *backend, cublasStatus_t status, const char *what) {
    if (status != CUBLAS_STATUS_SUCCESS)
        backend_fail(backend, status == CUBLAS_STATUS_ALLOC_FAILED ? STATUS_TOO_LARGE : STATUS_FAILED,
                     "cuBLAS error in %s: %s", what, cublasGetStatusString(status));
    return !backend_failed(backend);
}

cublasHandle_t blas_of(backend *backend) {
    cublasHandle_t &blas = device_of(backend).blas[stream_index(backend)];
    if (!blas && !backend_failed(backend) && check(backend, cublasCreate(&blas), "start-up"))
        check(backend, cublasSetStream(blas, stream_of(backend)), "start-up");
    return backend_failed(backend) ? nullptr : blas;
}

void read_back(backend *backend, void *host, const void *memory, int64_t bytes) {
    cudaStream_t stream = stream_of(backend);
    if (!backend_failed(backend) &&
        check(backend, cudaMemcpyAsync(host, memory, bytes, cudaMemcpyDeviceToHost, stream),
              "copying from the GPU"))
        check(backend, cudaStreamSynchronize(stream), "a kernel");
}

void *inbox_reserve(backend *backend, void *host, int64_t bytes) {
    Inbox &inbox = device_of(backend).inboxes[backend->stream];
    if (!inbox.memory && !backend_failed(backend))
        check(backend, cudaMallocHost(&inbox.memory, Inbox::BYTES), "allocating pinned memory");
    if (backend_failed(backend) || inbox.count == Inbox::MOST_LETTERS || bytes > Inbox::BYTES - inbox.used)
        return nullptr;
    Inbox::Letter &letter = inbox.letters[inbox.count++] = {host, inbox.used, bytes};
    inbox.used += round_up(bytes, 16);
    return inbox.memory + letter.offset;
}

void finish_stream(backend *backend) {
    Inbox &inbox = device_of(backend).inboxes[backend->stream];
    if (check(backend, cudaStreamSynchronize(stream_of(backend)), "a kernel"))
        for (const Inbox::Letter *letter = inbox.letters; letter < inbox.letters + inbox.count; letter++)
            memcpy(letter->host, inbox.memory + letter->offset, letter->bytes);
    inbox.used = inbox.count = 0;
    device_of(backend).queued_seconds = 0;
}

bool pace(backend *backend, double seconds) {
    double &queued = device_of(backend).queued_seconds;
    if (queued >=
        GPU_UNPOLLED_SECONDS) { // the inbox stays, since it may have letters that are yet to be written
        check(backend, cudaStreamSynchronize(stream_of(backend)), "a kernel");
        queued = 0;
    }
    queued += seconds;
    backend_heed_stop(backend);
    return !backend_failed(backend);
}
