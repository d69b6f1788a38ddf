// What the peers that are CUDA programs share.
#pragma once

#include "bench/peers/timing.h"

#include <cuda_runtime.h>
#include <vector>

inline void require_cuda(cudaError_t error) {
    require(error == cudaSuccess, cudaGetErrorString(error));
}

// It lasts as long as the program.
template <typename T>
T *device_array(size_t count) {
    void *memory = nullptr;
    require_cuda(cudaMalloc(&memory, count * sizeof(T)));
    return static_cast<T *>(memory);
}

template <typename T>
T *upload(const std::vector<T> &host) {
    T *memory = device_array<T>(host.size());
    require_cuda(cudaMemcpy(memory, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    return memory;
}

template <typename T>
T download(const T *element) {
    T value;
    require_cuda(cudaMemcpy(&value, element, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

template <typename Run>
double median_gpu_seconds(Run run) {
    auto run_and_wait = [](void *context) {
        (*static_cast<Run *>(context))();
        require_cuda(cudaDeviceSynchronize());
    };
    return median_seconds([](void *) {}, run_and_wait, &run);
}
