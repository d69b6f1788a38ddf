// The part of CUB that the benchmarks' peer uses, for clang-tidy.
#pragma once

namespace cub {
struct DeviceScan {
    template <typename T>
    static cudaError_t InclusiveSum(void *scratch, size_t &bytes, T *x, T *y, int count);
};
} // namespace cub
