// Sums of up to 32 products over GF(p), reduced once. Each type takes the primes that the one before cannot.
#pragma once

#include "cuda/device.cuh"

constexpr uint64_t SHORT_SUM_PRIMES = uint64_t{1} << 29;

struct ShortSum {
    using Word = uint32_t;
    uint64_t total;

    __device__ explicit ShortSum(Word first = 0) : total(first) {}
    __device__ void add(Word a, Word b) {
        total += uint64_t{a} * b;
    }
    __device__ Word reduce(const modulus &prime) const {
        return static_cast<Word>(mod_reduce(total, prime));
    }
};

// One factor goes in halves, so that nothing carries.
struct LongSum {
    using Word = uint32_t;
    uint64_t low, high = 0;

    __device__ explicit LongSum(Word first = 0) : low(first) {}
    __device__ void add(Word a, Word b) {
        low += uint64_t{a & 0xffff} * b;
        high += uint64_t{a >> 16} * b;
    }
    __device__ Word reduce(const modulus &prime) const {
        return static_cast<Word>(mod_reduce((mod_reduce(high, prime) << 16) + low, prime));
    }
};

struct WideSum {
    using Word = uint64_t;
    product_sum total;

    __device__ explicit WideSum(Word first = 0) : total{first, 0} {}
    __device__ void add(Word a, Word b) {
        product_sum_add(&total, a, b);
    }
    __device__ Word reduce(const modulus &prime) const {
        return product_sum_reduce(total, prime);
    }
};

// -a, as a factor: it may be p itself.
template <typename Word>
__device__ inline Word negated(Word a, const modulus &prime) {
    return static_cast<Word>(prime.value - a);
}

// a - b·c
template <typename Word>
__device__ inline Word subtract_product(Word a, Word b, Word c, const modulus &prime) {
    if constexpr (sizeof(Word) == 4)
        return static_cast<Word>(mod_reduce(uint64_t{negated(b, prime)} * c + a, prime));
    else
        return mod_reduce_wide(static_cast<uint128>(negated(b, prime)) * c + a, prime);
}
