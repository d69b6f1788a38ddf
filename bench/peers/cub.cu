// CUB's inclusive sum of one line of COLS numbers.
#include "bench/peers/cuda_arrays.cuh"

#include <cstring>
#include <cub/device/device_scan.cuh>

template <typename T>
double time_scan(int count) {
    std::vector<T> host(count);
    int64_t total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < count; i++) {
        int64_t element = draw_index(1, i, 17) - 8; // whole and small, so that float32 sums are exact too
        host[i] = static_cast<T>(element);
        total += element;
    }
    T *x = upload(host);
    T *y = device_array<T>(count);
    size_t bytes = 0;
    require_cuda(cub::DeviceScan::InclusiveSum(nullptr, bytes, x, y, count));
    char *scratch = device_array<char>(bytes);
    double seconds =
        median_gpu_seconds([&] { require_cuda(cub::DeviceScan::InclusiveSum(scratch, bytes, x, y, count)); });
    require(download(y + count - 1) == static_cast<T>(total), "the total is wrong");
    return seconds;
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: cub 1 LENGTH f32|f64|i64 1");
    int count = static_cast<int>(strtol(argv[2], nullptr, 10));
    printf("%g\n", strcmp(argv[3], "f32") == 0   ? time_scan<float>(count)
                   : strcmp(argv[3], "f64") == 0 ? time_scan<double>(count)
                                                 : time_scan<int64_t>(count));
    return EXIT_SUCCESS;
}
