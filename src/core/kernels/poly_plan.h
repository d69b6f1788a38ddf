// How a batch of polynomial products is done: the transforms' size, their primes, and the way back from
// those.
#pragma once

#include "core/modular.h"

enum wrap { WRAP_NONE, WRAP_CYCLIC, WRAP_NEGACYCLIC };

enum {
    NTT_MAX_LOG = 27,
    POLY_MAX_PRIMES = 6,
    POLY_MIN_LOG = 5,
    LOG_SHORT_LEAF = 2,
    LOG_LONG_LEAF = 4,
    SHARE_BITS = 60
};

// The largest primes k·2^23 + 1 below 2^30. Their product, 2^177, exceeds 2^28 terms of 2^128.
C_LINKAGE const uint32_t transform_primes[POLY_MAX_PRIMES];

struct poly_request {
    int64_t a_length, b_length; // a is the longer
    enum wrap wrap;
    uint64_t smallest_modulus, largest_modulus;
    // 0 for a factor that is reduced by each modulus first. Otherwise it is transformed as the integers that
    // it is, which serves any modulus, and this bounds their magnitudes.
    uint64_t magnitudes[2];
    bool has_short_leaves; // the back end has
    // The moduli in host memory, each about once; or NULL if they are not known yet.
    const struct modulus *distinct;
    int64_t distinct_count, count; // of those, and of the problems
};

enum poly_method { POLY_SCHOOLBOOK, POLY_TRANSFORMS, POLY_TOO_LONG };

struct poly_plan {
    struct poly_request request;
    enum poly_method method;
    int log_size, log_leaf;
    bool is_negacyclic, is_lazy;
    bool is_own;         // each modulus is its own and only prime
    bool has_long_words; // of 64 bits, for such a one; only then can there be several
    bool is_signed;      // the product over the integers may have negative coefficients

    // A long `a` is cut into segments that overlap, each a cyclic product with b. Those of its coefficients
    // that follow the overlap are the full product's.
    int64_t segments, overlap;
    int64_t kept; // coefficients per product; more than c has if they are still to be wrapped

    int prime_count;
    uint64_t primes[POLY_MAX_PRIMES];
};

C_LINKAGE struct poly_plan poly_plan_make(struct poly_request request);

// The order of the roots of unity that it needs, as a power of two.
static inline int poly_log_roots(const struct poly_plan *plan) {
    return plan->log_size - plan->log_leaf + plan->is_negacyclic;
}

// A number whose power 2^(log_order - 1) is -1, which is all that a transform needs of its modulus. It finds
// one for a prime that is 1 modulo 2^log_order, and for hardly any other number. Otherwise 0.
C_LINKAGE uint64_t poly_root_of_unity(int log_order, struct modulus m);

static inline int64_t poly_word_bytes(const struct poly_plan *plan) {
    return plan->has_long_words ? 8 : 4;
}

// Whether a factor's residues may be too large for a transform, and so are narrowed on their way in.
static inline bool poly_is_wide(const struct poly_plan *plan, int which, uint64_t prime) {
    return !plan->is_own && plan->request.magnitudes[which] == 0 && plan->request.largest_modulus > 4 * prime;
}

// Where a segment starts, in a and in the product. The first starts before them.
SHARED_INLINE int64_t poly_segment_start(int log_size, int64_t overlap, int64_t segment) {
    return segment * (((int64_t)1 << log_size) - overlap) - overlap;
}

// Explicit Chinese remaindering. With P the primes' product, the transforms leave y_i = x / (P/p_i) mod p_i.
// Then x = Σ y_i·P/p_i - k·P, where k is Σ y_i/p_i rounded, and each term can be taken modulo m.
struct crt_basis {
    int count;
    uint32_t primes[POLY_MAX_PRIMES];
    uint64_t shares[POLY_MAX_PRIMES]; // 1/p_i, with SHARE_BITS bits after the point
    uint64_t rounding;
};

struct crt_weights {
    struct modulus m;
    uint64_t cofactors[POLY_MAX_PRIMES], negated_product;
};

C_LINKAGE struct crt_basis crt_basis_of(const struct poly_plan *plan);

SHARED_INLINE struct crt_weights crt_weights_of(const struct crt_basis *basis, struct modulus m) {
    struct crt_weights weights = {m};
    uint64_t product = 1;
    for (int i = 0; i < POLY_MAX_PRIMES; i++) {
        if (i >= basis->count)
            continue;
        uint64_t prime = mod_reduce(basis->primes[i], m);
        for (int j = 0; j < i; j++)
            weights.cofactors[j] = mod_mul(weights.cofactors[j], prime, m);
        weights.cofactors[i] = product;
        product = mod_mul(product, prime, m);
    }
    weights.negated_product = mod_sub(0, product, m);
    return weights;
}

// `count` is the basis's, and may be a constant.
SHARED_INLINE uint64_t crt_combine(const struct crt_basis *basis, int count,
                                   const struct crt_weights *weights, const uint32_t *residues,
                                   int64_t prime_step) {
    uint128 sum = 0;
    uint64_t fraction = basis->rounding;
    for (int i = 0; i < POLY_MAX_PRIMES; i++) {
        if (i >= count)
            continue;
        sum += (uint128)weights->cofactors[i] * residues[i * prime_step];
        fraction += basis->shares[i] * residues[i * prime_step];
    }
    sum += (uint128)weights->negated_product * (uint32_t)(fraction >> SHARE_BITS);
    return sum >> 64 ? mod_reduce_wide(sum, weights->m) : mod_reduce((uint64_t)sum, weights->m);
}
