// Allocating and copying.
#include "cuda/kernels.cuh"

#include <cstdlib>
#include <mutex>

void gpu_free_spares(backend *backend) {
    Spares &spares = device_of(backend).spares[backend->stream];
    for (const auto &spare : spares.by_size)
        check(backend, cudaFreeAsync(spare.second, stream_of(backend)), "freeing memory");
    spares = {};
}

void *gpu_allocate(backend *backend, int64_t bytes) {
    Spares &spares = device_of(backend).spares[backend->stream];
    void *memory = nullptr;
    if (auto spare = spares.by_size.find(bytes); spare != spares.by_size.end()) {
        memory = spare->second;
        spares.by_size.erase(spare);
        spares.bytes -= bytes;
        return memory;
    }
    cudaError_t error = cudaMallocFromPoolAsync(&memory, bytes, device_of(backend).pool, stream_of(backend));
    if (error == cudaErrorMemoryAllocation)
        cudaGetLastError(); // the caller words this one
    else
        check(backend, error, "allocating memory");
    return error == cudaSuccess ? memory : nullptr;
}

void gpu_release(backend *backend, void *memory, int64_t bytes) {
    Spares &spares = device_of(backend).spares[backend->stream];
    if (bytes > Spares::LARGEST) {
        check(backend, cudaFreeAsync(memory, stream_of(backend)), "freeing memory");
        return;
    }
    if (spares.bytes + bytes > Spares::MOST_BYTES || spares.by_size.size() == Spares::MOST)
        gpu_free_spares(backend);
    spares.by_size.emplace(bytes, memory);
    spares.bytes += bytes;
}

// A lost GPU can pin no more. Rank 0 must still read and write for the other ranks, so it gets plain memory.
static std::mutex plain_lock;
static std::unordered_set<void *> plain_buffers;

void *gpu_allocate_pinned(int64_t bytes) {
    void *memory = nullptr;
    cudaError_t error = cudaMallocHost(&memory, bytes);
    if (error == cudaSuccess)
        return memory;
    cudaGetLastError();
    memory = error == cudaErrorMemoryAllocation ? nullptr : malloc(bytes);
    std::lock_guard<std::mutex> guard(plain_lock);
    if (memory)
        plain_buffers.insert(memory);
    return memory;
}

static bool forget_if_plain(void *memory) {
    std::lock_guard<std::mutex> guard(plain_lock);
    return plain_buffers.erase(memory) > 0;
}

void gpu_release_pinned(void *memory) {
    if (forget_if_plain(memory))
        free(memory);
    else
        cudaFreeHost(memory);
}

void gpu_transfer(backend *backend, matrix to, matrix from) {
    constexpr int64_t LONGEST_PITCH = INT32_MAX;
    cudaStream_t stream = stream_of(backend);
    int64_t size = dtype_size(to.type);
    if (to.rows == 1 || (to.stride == to.cols && from.stride == to.cols)) {
        check(backend, cudaMemcpyAsync(to.data, from.data, matrix_bytes(to), cudaMemcpyDefault, stream),
              "a copy");
    } else if (max_size(to.stride, from.stride) * size <= LONGEST_PITCH) {
        check(backend,
              cudaMemcpy2DAsync(to.data, to.stride * size, from.data, from.stride * size, to.cols * size,
                                to.rows, cudaMemcpyDefault, stream),
              "a copy");
    } else {
        for (int64_t row = 0; row < to.rows; row++)
            check(backend,
                  cudaMemcpyAsync(matrix_row(to, row), matrix_row(from, row), to.cols * size,
                                  cudaMemcpyDefault, stream),
                  "a copy");
    }
    finish_stream(backend);
}

bool gpu_upload_aside(void *to, const void *from, int64_t bytes) {
    if (cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread) == cudaSuccess &&
        cudaStreamSynchronize(cudaStreamPerThread) == cudaSuccess)
        return true;
    cudaGetLastError();
    return false;
}
