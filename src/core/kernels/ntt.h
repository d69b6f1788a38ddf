// The arithmetic of number-theoretic transforms.
//
// A forward transform splits x^N - 1 level by level. Block j of a level, with halves (u, v), becomes blocks
// 2j and 2j+1 of the next: (u + w·v, u - w·v), where the twiddle w is the product of roots[b] over the set
// bits b of j. Block 1 of the second level is x^(N/2) + 1, so a negacyclic transform starts from there. The
// splitting stops at short "leaves", which are multiplied as polynomials modulo x^leaf ∓ w; that saves work,
// and needs fewer roots. The inverse undoes the levels in reverse, so nothing is ever reordered.
//
// With two bits to spare the arithmetic is lazy, after Harvey: forward values stay below 4p, and inverse ones
// below 2p. Otherwise all are below p. `lazy` is meant to be a constant.
//
// What includes this lies in a folder `ntt`, and is compiled twice: for words of 32 bits, and of 64.
#pragma once

#include "core/kernels/poly.h"

#ifdef NTT_LONG_WORDS
#define NTT_NAME(name) name##_64
typedef uint64_t ntt_word;
typedef uint128 ntt_product;
#else
#define NTT_NAME(name) name##_32
typedef uint32_t ntt_word;
typedef uint64_t ntt_product;
#endif

enum { NTT_BITS = 8 * sizeof(ntt_word) };

#ifdef __cplusplus // or templates would take the two compilations' types for the same
inline namespace NTT_NAME(ntt) {
#endif

    // The words that arithmetic needs, small enough to stay in registers.
    struct montgomery {
        ntt_word prime, inverse; // of the prime, modulo R = 2^NTT_BITS
        ntt_word negated, twice; // spelt out, or compilers would work them out again in every butterfly
    };

    // A constant factor w. If lazy: w and Shoup's w·R/p. Otherwise w·R, and that times the prime's inverse.
    struct __attribute__((aligned(2 * sizeof(ntt_word)))) twiddle {
        ntt_word value, companion;
    };

    // "Montgomery" values are multiplied by R. Transformed data is not.
    struct ntt_prime {
        struct montgomery q;
        ntt_word one;                   // Montgomery
        ntt_word roots[2][NTT_MAX_LOG]; // [0][b] has order 2^(b+2), and [1][b] is its inverse; Montgomery
        struct twiddle
            scale; // undoes every 1/R and the inverse's doublings, and readies Chinese remaindering
    };

#ifdef __cplusplus
}
#endif

SHARED_INLINE ntt_word high_word(ntt_word a, ntt_word b) {
#if defined(__CUDA_ARCH__) && defined(NTT_LONG_WORDS)
    return __umul64hi(a, b);
#elif defined(__CUDA_ARCH__)
    return __umulhi(a, b);
#else
    return (ntt_word)((ntt_product)a * b >> NTT_BITS);
#endif
}

// Takes x below twice the bound.
SHARED_INLINE ntt_word ntt_trim(ntt_word x, ntt_word bound) {
#ifdef __CUDA_ARCH__
    return min(x, x - bound);
#else
    ntt_word less = x - bound;
    return less < x ? less : x;
#endif
}

SHARED_INLINE ntt_word ntt_sub(ntt_word a, ntt_word b, struct montgomery q) {
#if defined(NTT_LONG_WORDS) && !defined(__CUDA_ARCH__) // where the compiler would branch
    return a - b + (q.prime & (0 - (ntt_word)(a < b)));
#else
    return a - b + (a < b ? q.prime : 0);
#endif
}

SHARED_INLINE ntt_word ntt_add(ntt_word a, ntt_word b, struct montgomery q) {
    return ntt_sub(a, q.prime - b, q);
}

// a·b/R, below p. One factor may be any word.
SHARED_INLINE ntt_word ntt_mul(ntt_word a, ntt_word b, struct montgomery q) {
    return ntt_sub(high_word(a, b), high_word(a * b * q.inverse, q.prime), q);
}

SHARED_INLINE struct twiddle ntt_twiddle(bool lazy, ntt_word montgomery, struct montgomery q) {
    struct twiddle w = {lazy ? ntt_mul(montgomery, 1, q) : montgomery,
                        (lazy ? 0 - montgomery : montgomery) * q.inverse};
    return w;
}

// Takes any x.
SHARED_INLINE ntt_word ntt_times(bool lazy, ntt_word x, struct twiddle w, struct montgomery q) {
    if (lazy)
        return x * w.value + high_word(x, w.companion) * q.negated;
    return ntt_sub(high_word(x, w.value), high_word(x * w.companion, q.prime), q);
}

// From an inverse value or a product to one below p.
SHARED_INLINE ntt_word ntt_settle(bool lazy, ntt_word x, struct montgomery q) {
    return lazy ? ntt_trim(x, q.prime) : x;
}

// The same from a forward value.
SHARED_INLINE ntt_word ntt_settle_forward(bool lazy, ntt_word x, struct montgomery q) {
    return lazy ? ntt_trim(ntt_trim(x, q.twice), q.prime) : x;
}

// From any number to a lazy forward value that is 1/R of it. Only for a prime of 30 bits.
SHARED_INLINE ntt_word ntt_narrow(uint64_t x, struct montgomery q) {
    ntt_word high = ntt_trim(ntt_trim((ntt_word)(x >> 32), 4 * q.prime), q.twice);
    return high + q.prime - high_word((ntt_word)x * q.inverse, q.prime);
}

// Adds one of up to 16 products of values below p. Unless it is lazy, the sum's high word stays below p.
SHARED_INLINE ntt_product ntt_add_product(bool lazy, ntt_product sum, ntt_word a, ntt_word b,
                                          struct montgomery q) {
    if (lazy)
        return sum + (ntt_product)a * b;
    ntt_product more = (ntt_product)a * b + (ntt_word)sum;
    return (ntt_product)ntt_add((ntt_word)(sum >> NTT_BITS), (ntt_word)(more >> NTT_BITS), q) << NTT_BITS |
           (ntt_word)more;
}

// From such a sum to an inverse value that is 1/R of it.
SHARED_INLINE ntt_word ntt_close_sum(bool lazy, ntt_product sum, int terms, struct montgomery q) {
    ntt_word high = (ntt_word)(sum >> NTT_BITS);
    ntt_word excess = high_word((ntt_word)sum * q.inverse, q.prime);
    high = terms > 4 ? ntt_settle_forward(lazy, high, q) : high;
    return lazy ? high + q.prime - excess : ntt_sub(high, excess, q);
}

SHARED_INLINE void ntt_butterfly(bool lazy, bool inverse, ntt_word *u, ntt_word *v, struct twiddle w,
                                 struct montgomery q) {
    ntt_word low = lazy && !inverse ? ntt_trim(*u, q.twice) : *u;
    ntt_word high = inverse ? *v : ntt_times(lazy, *v, w, q);
    ntt_word sum = lazy ? low + high : ntt_add(low, high, q);
    ntt_word difference = lazy ? low - high + q.twice : ntt_sub(low, high, q);
    *u = lazy && inverse ? ntt_trim(sum, q.twice) : sum;
    *v = inverse ? ntt_times(lazy, difference, w, q) : difference;
}

// The factor b of a leaf, scaled, in two forms: as it is, and as it comes round past the leaf's degree. The
// leaf is the second half of its block if `is_odd`, and `w` is that block's twiddle.
SHARED_INLINE void ntt_leaf_factor(bool lazy, ntt_word b, struct twiddle scale, struct twiddle w, bool is_odd,
                                   struct montgomery q, ntt_word *plain, ntt_word *wrapped) {
    *plain = ntt_settle(lazy, ntt_times(lazy, b, scale, q), q);
    ntt_word turned = ntt_settle(lazy, ntt_times(lazy, *plain, w, q), q);
    *wrapped = is_odd ? q.prime - turned : turned;
}

// Takes a result of the only prime to the modulus.
SHARED_INLINE ntt_word ntt_finish(ntt_word residue, struct poly_finish finish) {
    ntt_word x = residue + (residue > finish.largest_positive ? finish.lift : 0);
    return ntt_trim(x - high_word(x, finish.reciprocal) * finish.modulus, finish.modulus);
}

static inline ntt_word ntt_to_montgomery(uint64_t x, struct modulus p) {
    return (ntt_word)mod_reduce_wide((uint128)x << NTT_BITS, p);
}

// The plan's index-th prime; or if the moduli are their own primes, the index-th of the distinct ones.
static inline struct ntt_prime ntt_prime_of(const struct poly_plan *plan, int64_t index) {
    struct modulus p = plan->is_own ? plan->request.distinct[index] : modulus_make(plan->primes[index]);
    ntt_word value = (ntt_word)p.value;
    struct ntt_prime prime = {{value, value, 0 - value, 2 * value}, ntt_to_montgomery(1, p)};
    for (int good_bits = 3; good_bits < NTT_BITS; good_bits *= 2) // Newton's iteration
        prime.q.inverse *= 2 - value * prime.q.inverse;

    uint64_t scale = mod_mul(prime.one, p.value - (p.value >> (plan->log_size - plan->log_leaf)), p);
    for (int other = 0; other < plan->prime_count && !plan->is_own; other++)
        if (other != index)
            scale = mod_mul(scale, mod_inverse(mod_reduce(plan->primes[other], p), p), p);
    for (int which = 0; which < 2; which++)
        scale = poly_is_wide(plan, which, value) ? mod_mul(scale, prime.one, p) : scale;
    prime.scale = ntt_twiddle(plan->is_lazy, ntt_to_montgomery(scale, p), prime.q);

    int levels = poly_log_roots(plan) - 1;
    uint64_t root = poly_root_of_unity(levels + 1, p);
    for (int bit = levels - 1; bit >= 0; bit--, root = mod_mul(root, root, p))
        prime.roots[0][bit] = ntt_to_montgomery(root, p);
    ntt_word inverse = value - prime.one; // of each is minus the product of it and all lower ones
    for (int bit = 0; bit < levels; bit++)
        prime.roots[1][bit] = inverse = ntt_mul(inverse, prime.roots[0][bit], prime.q);
    return prime;
}
