// Convolution by cuFFT's real float64 transforms, on factors that are already padded and in floating point.
// It is inexact for all but the smallest moduli, and nothing is rounded or reduced.
#include "bench/peers/cuda_arrays.cuh"

#include <cmath>
#include <cufft.h>

__global__ void multiply(cufftDoubleComplex *a, const cufftDoubleComplex *b, int64_t count, double scale) {
    int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count)
        a[i] = {(a[i].x * b[i].x - a[i].y * b[i].y) * scale, (a[i].x * b[i].y + a[i].y * b[i].x) * scale};
}

static void require_cufft(cufftResult result) {
    require(result == CUFFT_SUCCESS, "cuFFT failed");
}

static std::vector<double> padded_factors(int64_t count, int64_t length, int64_t size, uint64_t seed,
                                          uint64_t m) {
    std::vector<double> factors(count * size);
#pragma omp parallel for
    for (int64_t i = 0; i < count * size; i++)
        factors[i] = i % size < length ? static_cast<double>(draw_below(seed, i, m)) : 0;
    return factors;
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: cufft LENGTH LENGTH MODULUS COUNT");
    int64_t a_length = strtoll(argv[1], nullptr, 10);
    int64_t b_length = strtoll(argv[2], nullptr, 10);
    uint64_t m = strtoull(argv[3], nullptr, 10);
    int64_t count = strtoll(argv[4], nullptr, 10);
    int size = 1;
    while (size < a_length + b_length - 1)
        size *= 2;
    std::vector<double> host_a = padded_factors(count, a_length, size, 1, m);
    std::vector<double> host_b = padded_factors(count, b_length, size, 2, m);
    double *a = upload(host_a);
    double *b = upload(host_b);
    double *c = device_array<double>(count * size);
    int64_t points = count * (size / 2 + 1);
    auto *a_points = device_array<cufftDoubleComplex>(points);
    auto *b_points = device_array<cufftDoubleComplex>(points);
    cufftHandle forward = 0;
    cufftHandle inverse = 0;
    require_cufft(cufftPlan1d(&forward, size, CUFFT_D2Z, static_cast<int>(count)));
    require_cufft(cufftPlan1d(&inverse, size, CUFFT_Z2D, static_cast<int>(count)));
    double scale = 1.0 / size;
    void *arguments[] = {&a_points, &b_points, &points, &scale};
    double seconds = median_gpu_seconds([&] {
        require_cufft(cufftExecD2Z(forward, a, a_points));
        require_cufft(cufftExecD2Z(forward, b, b_points));
        require_cuda(cudaLaunchKernel(reinterpret_cast<void *>(multiply), dim3(points / 256 + 1), dim3(256),
                                      arguments, 0, nullptr));
        require_cufft(cufftExecZ2D(inverse, a_points, c));
    });
    int64_t last = (count - 1) * size;
    double expected = 0;
    for (int64_t i = 0; i < b_length; i++)
        expected += host_a[last + i] * host_b[last + b_length - 1 - i];
    require(std::fabs(download(c + last + b_length - 1) / expected - 1) < 1e-6, "a coefficient is wrong");
    printf("%g\n", seconds);
    return EXIT_SUCCESS;
}
