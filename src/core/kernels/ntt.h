// The arithmetic of number-theoretic transforms over primes below 2^32.
//
// A forward transform splits x^N - 1 level by level. Block j of a level, with halves (u, v), becomes blocks
// 2j and 2j+1 of the next: (u + w·v, u - w·v), where the twiddle w is the product of roots[b] over the set
// bits b of j. Block 1 of the second level is x^(N/2) + 1, so a negacyclic transform starts from there. The
// splitting stops at short "leaves", which are multiplied as polynomials modulo x^leaf ∓ w; that saves work,
// and needs fewer roots. The inverse undoes the levels in reverse, so nothing is ever reordered.
//
// Below 2^30 the arithmetic is lazy, after Harvey: forward values stay below 4p, and inverse ones below 2p.
// Otherwise all are below p. `lazy` is meant to be a constant.
#pragma once

#include "core/modular.h"

enum { NTT_MAX_LOG = 27, NTT_LAZY_BITS = 30 };

// The words that arithmetic needs, small enough to stay in registers.
struct montgomery {
    uint32_t prime, inverse; // of the prime, modulo R = 2^32
    uint32_t negated, twice; // spelt out, or compilers would work them out again in every butterfly
};

// A constant factor w. If lazy: w and Shoup's w·R/p. Otherwise w·R, and that times the prime's inverse.
struct __attribute__((aligned(8))) twiddle {
    uint32_t value, companion;
};

// "Montgomery" values are multiplied by R. Transformed data is not.
struct ntt_prime {
    struct montgomery q;
    uint32_t one;                   // Montgomery
    uint32_t roots[2][NTT_MAX_LOG]; // [0][b] has order 2^(b+2), and [1][b] is its inverse; Montgomery
    struct twiddle scale; // undoes every 1/R and the inverse's doublings, and readies Chinese remaindering
};

SHARED_INLINE uint32_t high_word(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
    return __umulhi(a, b);
#else
    return (uint32_t)((uint64_t)a * b >> 32);
#endif
}

// Takes x below twice the bound.
SHARED_INLINE uint32_t ntt_trim(uint32_t x, uint32_t bound) {
#ifdef __CUDA_ARCH__
    return min(x, x - bound);
#else
    uint32_t less = x - bound;
    return less < x ? less : x;
#endif
}

SHARED_INLINE uint32_t ntt_sub(uint32_t a, uint32_t b, struct montgomery q) {
    return a - b + (a < b ? q.prime : 0);
}

SHARED_INLINE uint32_t ntt_add(uint32_t a, uint32_t b, struct montgomery q) {
    return ntt_sub(a, q.prime - b, q);
}

// a·b/R, below p. One factor may be any 32-bit number.
SHARED_INLINE uint32_t ntt_mul(uint32_t a, uint32_t b, struct montgomery q) {
    return ntt_sub(high_word(a, b), high_word(a * b * q.inverse, q.prime), q);
}

SHARED_INLINE struct twiddle ntt_twiddle(bool lazy, uint32_t montgomery, struct montgomery q) {
    struct twiddle w = {lazy ? ntt_mul(montgomery, 1, q) : montgomery,
                        (lazy ? 0 - montgomery : montgomery) * q.inverse};
    return w;
}

// Takes any x.
SHARED_INLINE uint32_t ntt_times(bool lazy, uint32_t x, struct twiddle w, struct montgomery q) {
    if (lazy)
        return x * w.value + high_word(x, w.companion) * q.negated;
    return ntt_sub(high_word(x, w.value), high_word(x * w.companion, q.prime), q);
}

// From an inverse value or a product to one below p.
SHARED_INLINE uint32_t ntt_settle(bool lazy, uint32_t x, struct montgomery q) {
    return lazy ? ntt_trim(x, q.prime) : x;
}

// The same from a forward value.
SHARED_INLINE uint32_t ntt_settle_forward(bool lazy, uint32_t x, struct montgomery q) {
    return lazy ? ntt_trim(ntt_trim(x, q.twice), q.prime) : x;
}

// From any number to a lazy forward value that is 1/R of it. The prime is above 2^29.
SHARED_INLINE uint32_t ntt_narrow(uint64_t x, struct montgomery q) {
    uint32_t high = ntt_trim(ntt_trim((uint32_t)(x >> 32), 4 * q.prime), q.twice);
    return high + q.prime - high_word((uint32_t)x * q.inverse, q.prime);
}

// From a sum of up to 16 products of values below p, to a lazy inverse value that is 1/R of it.
SHARED_INLINE uint32_t ntt_close_sum(uint64_t sum, int terms, struct montgomery q) {
    uint32_t high = (uint32_t)(sum >> 32);
    high = terms > 4 ? ntt_settle_forward(true, high, q) : high;
    return high + q.prime - high_word((uint32_t)sum * q.inverse, q.prime);
}

SHARED_INLINE void ntt_butterfly(bool lazy, bool inverse, uint32_t *u, uint32_t *v, struct twiddle w,
                                 struct montgomery q) {
    uint32_t low = lazy && !inverse ? ntt_trim(*u, q.twice) : *u;
    uint32_t high = inverse ? *v : ntt_times(lazy, *v, w, q);
    uint32_t sum = lazy ? low + high : ntt_add(low, high, q);
    uint32_t difference = lazy ? low - high + q.twice : ntt_sub(low, high, q);
    *u = lazy && inverse ? ntt_trim(sum, q.twice) : sum;
    *v = inverse ? ntt_times(lazy, difference, w, q) : difference;
}

// The factor b of a leaf, scaled, in two forms: as it is, and as it comes round past the leaf's degree. The
// leaf is the second half of its block if `is_odd`, and `w` is that block's twiddle.
SHARED_INLINE void ntt_leaf_factor(bool lazy, uint32_t b, struct twiddle scale, struct twiddle w, bool is_odd,
                                   struct montgomery q, uint32_t *plain, uint32_t *wrapped) {
    *plain = ntt_settle(lazy, ntt_times(lazy, b, scale, q), q);
    uint32_t turned = ntt_settle(lazy, ntt_times(lazy, *plain, w, q), q);
    *wrapped = is_odd ? q.prime - turned : turned;
}
