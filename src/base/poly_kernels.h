// The polynomial product kernel, and the steps of it that both back ends share.
#pragma once

#include "base/ntt.h"
#include "base/sizes.h"

enum wrap { WRAP_NONE, WRAP_CYCLIC, WRAP_NEGACYCLIC };

// Neither factor is empty. All pointers are to back-end memory, but for the plan.
struct polymul_call {
    int64_t count, a_length, b_length, c_length;
    enum wrap wrap;
    struct operand a, b;
    const struct modulus *moduli; // one per problem
    enum dtype type;
    void *c;
    const struct ntt_plan *plan; // NULL for the schoolbook product
};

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
    return product_sum_reduce(sum, m);
}

// Writes one coefficient of c from the factors.
SHARED_INLINE void poly_schoolbook_at(const struct polymul_call *call, int64_t problem, int64_t degree) {
    struct modulus m = call->moduli[problem];
    uint64_t low = convolve_at(call, problem, degree, m);
    uint64_t high = call->wrap == WRAP_NONE ? 0 : convolve_at(call, problem, degree + call->c_length, m);
    store_integer(call->c, call->type, problem * call->c_length + degree,
                  wrap_coefficient(call->wrap, low, high, m));
}

// Writes one coefficient of c from this problem's full product modulo each prime, `prime_step` apart.
SHARED_INLINE void poly_recombine_at(const struct polymul_call *call, const struct ntt_plan *plan,
                                     const uint32_t *residues, int64_t prime_step, int64_t problem,
                                     int64_t degree) {
    struct modulus m = call->moduli[problem];
    uint64_t low = ntt_recombine(plan, residues + degree, prime_step, m);
    bool folds = degree + call->c_length < call->a_length + call->b_length - 1;
    uint64_t high = folds ? ntt_recombine(plan, residues + degree + call->c_length, prime_step, m) : 0;
    store_integer(call->c, call->type, problem * call->c_length + degree,
                  wrap_coefficient(call->wrap, low, high, m));
}
