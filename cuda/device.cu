// Errors, cuBLAS and launches.
#include "cuda/device.cuh"

#include <climits>

bool check(backend *backend, cudaError_t error, const char *what) {
    if (error != cudaSuccess) {
        cudaGetLastError(); // so that cuBLAS does not take it for its own
        backend_fail(backend, error == cudaErrorMemoryAllocation ? STATUS_TOO_LARGE : STATUS_FAILED,
                     "CUDA error in %s: %s", what, cudaGetErrorString(error));
        cudaError_t state = cudaStreamQuery(stream_of(backend));
        if (backend->on_device_lost && state != cudaSuccess && state != cudaErrorNotReady)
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
    cublasHandle_t &blas = device_of(backend).blas[backend->lane];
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

void launch_untyped(backend *backend, const char *name, const void *kernel, Grid grid, void **arguments) {
    constexpr int64_t SHARED_WITHOUT_ASKING = 24 * KIB; // the default limit of 48 includes static arrays
    if (grid.blocks > INT_MAX)
        backend_fail(backend, STATUS_TOO_LARGE, "%s would need more than 2^31 blocks", name);
    if (backend_failed(backend) || grid.blocks == 0)
        return;
    if (grid.shared_bytes > SHARED_WITHOUT_ASKING)
        check(backend,
              cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(grid.shared_bytes)),
              name);
    dim3 blocks(static_cast<unsigned>(grid.blocks));
    cudaStream_t stream = stream_of(backend);
    check(
        backend,
        grid.cooperative
            ? cudaLaunchCooperativeKernel(kernel, blocks, grid.threads, arguments, grid.shared_bytes, stream)
            : cudaLaunchKernel(kernel, blocks, grid.threads, arguments, grid.shared_bytes, stream),
        name);
}
