// The polynomial product kernel, and the steps of it that both back ends share.
#pragma once

#include "core/kernels/poly_plan.h"
#include "util/sizes.h"

// Neither factor is empty. All pointers are to back-end memory, but for the plan and `place_of`.
struct polymul_call {
    int64_t count, a_length, b_length, c_length;
    enum wrap wrap;
    struct operand a, b;
    const struct modulus *moduli;
    int64_t modulus_step;    // 1, or 0 if the plan has one modulus
    const int64_t *place_of; // each modulus among the plan's distinct ones
    enum dtype type;
    void *c;
    const struct poly_plan *plan;

    // NULL, or poly_spectrum_bytes for the transforms of the one shared factor, which outlast the call.
    void *spectrum;
    bool has_spectrum; // from an earlier call
};

// One factor, as the transforms see it.
struct poly_factor {
    struct operand given;
    int64_t length, segments, overlap;
    bool is_reduced;          // by its problem's modulus, before the prime
    bool is_shared;           // its transforms serve all problems
    int64_t transforms;       // per prime
    bool is_kept_as_spectrum; // it is transformed ahead, since several products need each transform
};

// If both factors are shared, one product over the integers serves every modulus.
static inline int64_t poly_product_count(const struct polymul_call *call) {
    const uint64_t *magnitudes = call->plan->request.magnitudes;
    return magnitudes[0] && magnitudes[1] ? 1 : call->count;
}

static inline struct poly_factor poly_factor_of(const struct polymul_call *call, int which) {
    const struct poly_plan *plan = call->plan;
    struct poly_factor factor = {which ? call->b : call->a, which ? call->b_length : call->a_length,
                                 which ? 1 : plan->segments, which ? 0 : plan->overlap,
                                 plan->request.magnitudes[which] == 0};
    int64_t products = poly_product_count(call);
    factor.is_shared = factor.given.step == 0 && (call->modulus_step == 0 || !factor.is_reduced);
    factor.transforms = (factor.is_shared ? 1 : products) * factor.segments;
    factor.is_kept_as_spectrum =
        factor.transforms < products * plan->segments || (factor.is_shared && call->spectrum);
    return factor;
}

// The factor's transform for a segment of a product.
SHARED_INLINE int64_t poly_transform_index(const struct poly_factor *factor, int64_t product,
                                           int64_t segment) {
    return (factor->is_shared ? 0 : product) * factor->segments + (factor->segments > 1 ? segment : 0);
}

static inline int64_t poly_spectrum_bytes(const struct poly_plan *plan, int which) {
    return size_mul(which ? 1 : plan->segments, plan->prime_count * poly_word_bytes(plan) << plan->log_size);
}

// Takes one prime's results to the modulus.
struct poly_finish {
    uint32_t modulus, reciprocal; // 0 if they stay as they are
    uint32_t largest_positive, lift;
};

// Whether the transforms write c themselves, with no Chinese remaindering.
static inline bool poly_is_direct(const struct polymul_call *call) {
    const struct poly_plan *plan = call->plan;
    return plan->prime_count == 1 && plan->kept == call->c_length &&
           (call->modulus_step == 0 || plan->is_own) && dtype_size(call->type) == poly_word_bytes(plan) &&
           poly_product_count(call) == call->count && plan->request.largest_modulus <= plan->primes[0];
}

static inline struct poly_finish poly_finish_of(const struct polymul_call *call) {
    const struct poly_plan *plan = call->plan;
    struct poly_finish finish = {0};
    if (poly_is_direct(call) && !plan->is_own) {
        uint32_t prime = (uint32_t)plan->primes[0];
        finish.modulus = (uint32_t)plan->request.largest_modulus;
        finish.reciprocal = UINT32_MAX / finish.modulus;
        finish.largest_positive = plan->is_signed ? prime / 2 : prime;
        finish.lift = finish.modulus - prime % finish.modulus;
    }
    return finish;
}

// `high` is the coefficient c_length places above `low` in the full product, or 0.
SHARED_INLINE uint64_t wrap_coefficient(enum wrap wrap, uint64_t low, uint64_t high, struct modulus m) {
    return wrap == WRAP_NEGACYCLIC ? mod_sub(low, high, m) : mod_add(low, high, m);
}

SHARED_INLINE uint64_t convolve_at(const struct polymul_call *call, int64_t problem, int64_t degree,
                                   struct modulus m) {
    struct product_sum sum = {0, 0};
    for (int64_t i = max_size(0, degree - call->b_length + 1); i <= min_size(degree, call->a_length - 1); i++)
        product_sum_add(&sum, load_residue(call->a.data, call->a.type, problem * call->a.step + i, m),
                        load_residue(call->b.data, call->b.type, problem * call->b.step + degree - i, m));
    return sum.carries || sum.low >> 64 ? product_sum_reduce(sum, m) : mod_reduce((uint64_t)sum.low, m);
}

// Writes one coefficient of c from the factors.
SHARED_INLINE void poly_schoolbook_at(const struct polymul_call *call, int64_t problem, int64_t degree) {
    struct modulus m = call->moduli[problem * call->modulus_step];
    uint64_t low = convolve_at(call, problem, degree, m);
    uint64_t high = call->wrap == WRAP_NONE ? 0 : convolve_at(call, problem, degree + call->c_length, m);
    store_integer(call->c, call->type, problem * call->c_length + degree,
                  wrap_coefficient(call->wrap, low, high, m));
}

// The products modulo each prime.
struct poly_residues {
    struct crt_basis basis; // of no primes, if the words are long
    const uint32_t *data;
    int64_t kept, problem_step, prime_step;
};

static inline struct poly_residues poly_residues_at(const struct polymul_call *call, const void *data) {
    int64_t kept = call->plan->kept;
    int64_t products = poly_product_count(call);
    struct poly_residues residues = {crt_basis_of(call->plan), (const uint32_t *)data, kept,
                                     products > 1 ? kept : 0, products * kept};
    return residues;
}

SHARED_INLINE uint64_t poly_residue_at(const struct poly_residues *residues,
                                       const struct crt_weights *weights, int64_t index) {
    return residues->basis.count == 0 ? load_integer(residues->data, DTYPE_U64, index)
                                      : crt_combine(&residues->basis, residues->basis.count, weights,
                                                    residues->data + index, residues->prime_step);
}

// One coefficient of c.
SHARED_INLINE uint64_t poly_recombine_at(const struct polymul_call *call,
                                         const struct poly_residues *residues,
                                         const struct crt_weights *weights, int64_t problem, int64_t degree) {
    int64_t index = problem * residues->problem_step + degree;
    uint64_t low = poly_residue_at(residues, weights, index);
    if (degree + call->c_length >= residues->kept)
        return low;
    return wrap_coefficient(call->wrap, low, poly_residue_at(residues, weights, index + call->c_length),
                            weights->m);
}
