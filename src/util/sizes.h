// Arithmetic on sizes. Sums and products saturate at SIZE_OVERFLOW, which no allocation or file can
// satisfy, so a chain of them needs one check at its end.
#pragma once

#include "util/portable.h"

#define SIZE_OVERFLOW INT64_MAX
#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)

SHARED_INLINE int64_t min_size(int64_t a, int64_t b) {
    return a < b ? a : b;
}

SHARED_INLINE int64_t max_size(int64_t a, int64_t b) {
    return a > b ? a : b;
}

SHARED_INLINE int64_t clamp_size(int64_t value, int64_t low, int64_t high) {
    return max_size(low, min_size(value, high));
}

SHARED_INLINE int64_t ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

SHARED_INLINE int64_t size_add(int64_t a, int64_t b) {
    return a > SIZE_OVERFLOW - b ? SIZE_OVERFLOW : a + b;
}

SHARED_INLINE int64_t size_mul(int64_t a, int64_t b) {
    int128 product = (int128)a * b;
    return product > SIZE_OVERFLOW ? SIZE_OVERFLOW : (int64_t)product;
}

SHARED_INLINE int64_t round_up(int64_t size, int64_t multiple) {
    return size_mul(ceil_div(size, multiple), multiple);
}

// The number of binary digits; 0 has none.
SHARED_INLINE int bit_length(uint64_t value) {
    int bits = 0;
    for (; value; value >>= 1)
        bits++;
    return bits;
}

SHARED_INLINE int ceil_log2(int64_t size) {
    return size > 1 ? bit_length((uint64_t)size - 1) : 0;
}
