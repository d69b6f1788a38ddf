// Number-theoretic transforms over primes below 2^32: the choice of primes, and Montgomery arithmetic.
//
// A forward transform splits x^N - 1 level by level. Block j of a level, with halves (u, v), becomes blocks
// 2j and 2j+1 of the next: (u + w·v, u - w·v), where the twiddle w is the product of roots[b] over the set
// bits b of j. The inverse undoes the levels in reverse, so nothing is ever reordered.
#pragma once

#include "base/modular.h"

enum { NTT_MAX_PRIMES = 5, NTT_MAX_LOG = 27 };

// "Montgomery" values are multiplied by R = 2^32. Transformed data is not.
struct ntt_prime {
    uint32_t value;
    uint32_t inverse; // of the prime, modulo R
    uint32_t one;     // R
    uint32_t r_squared;
    uint32_t scale;                 // R²/N: undoes the pointwise product's 1/R and the inverse transform's N
    uint32_t roots[2][NTT_MAX_LOG]; // [0][b] has order 2^(b+2), and [1][b] is its inverse; Montgomery
    uint32_t garner[NTT_MAX_PRIMES]; // inverses of the earlier primes; Montgomery
};

struct ntt_plan {
    int log_size;
    int prime_count;
    struct ntt_prime primes[NTT_MAX_PRIMES];
};

// Plans products for moduli up to `largest_modulus`; `only_modulus` says that there is no other.
// Returns false if the product has more than 2^NTT_MAX_LOG coefficients.
C_LINKAGE bool ntt_plan_make(struct ntt_plan *plan, int64_t a_length, int64_t b_length,
                             uint64_t largest_modulus, bool only_modulus);

// The two words that arithmetic needs, small enough to stay in registers.
struct montgomery {
    uint32_t prime, inverse;
};

SHARED_INLINE struct montgomery montgomery_of(const struct ntt_prime *prime) {
    struct montgomery q = {prime->value, prime->inverse};
    return q;
}

SHARED_INLINE uint32_t ntt_sub(uint32_t a, uint32_t b, struct montgomery q) {
    return a - b + (a < b ? q.prime : 0);
}

SHARED_INLINE uint32_t ntt_add(uint32_t a, uint32_t b, struct montgomery q) {
    return ntt_sub(a, q.prime - b, q);
}

// a·b/R. One factor may be any 32-bit number.
SHARED_INLINE uint32_t ntt_mul(uint32_t a, uint32_t b, struct montgomery q) {
    uint64_t product = (uint64_t)a * b;
    uint32_t multiple = (uint32_t)product * q.inverse;
    return ntt_sub((uint32_t)(product >> 32), (uint32_t)(((uint64_t)multiple * q.prime) >> 32), q);
}

SHARED_INLINE uint32_t ntt_reduce(uint64_t x, const struct ntt_prime *prime) {
    struct montgomery q = montgomery_of(prime);
    if (x < q.prime)
        return (uint32_t)x;
    return ntt_add(ntt_mul((uint32_t)x, prime->one, q), ntt_mul((uint32_t)(x >> 32), prime->r_squared, q), q);
}

SHARED_INLINE void ntt_butterfly(bool inverse, uint32_t *u, uint32_t *v, uint32_t twiddle,
                                 struct montgomery q) {
    uint32_t low = *u;
    uint32_t high = inverse ? *v : ntt_mul(*v, twiddle, q);
    uint32_t difference = ntt_sub(low, high, q);
    *u = ntt_add(low, high, q);
    *v = inverse ? ntt_mul(difference, twiddle, q) : difference;
}

// Garner's Chinese remaindering, then the result modulo m.
SHARED_INLINE uint64_t ntt_recombine(const struct ntt_plan *plan, const uint32_t *residues,
                                     int64_t prime_step, struct modulus m) {
    uint32_t digits[NTT_MAX_PRIMES] = {0};
    for (int i = 0; i < NTT_MAX_PRIMES; i++) {
        if (i >= plan->prime_count)
            continue;
        struct montgomery q = montgomery_of(&plan->primes[i]);
        uint32_t digit = residues[i * prime_step];
        for (int j = 0; j < i; j++) // the primes ascend, so earlier digits are already reduced
            digit = ntt_mul(ntt_sub(digit, digits[j], q), plan->primes[i].garner[j], q);
        digits[i] = digit;
    }
    uint64_t value = 0;
    for (int i = NTT_MAX_PRIMES - 1; i >= 0; i--) {
        if (i >= plan->prime_count)
            continue;
        uint128 next = (uint128)value * plan->primes[i].value + digits[i];
        value = m.shift >= 32 ? mod_reduce((uint64_t)next, m) : mod_reduce_wide(next, m);
    }
    return value;
}
