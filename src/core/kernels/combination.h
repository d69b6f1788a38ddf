// Linear combinations of arrays, which form the matrices of a family.
#pragma once

#include "core/dtype.h"

#include <math.h>

// to[p] = Σ coefficients[p][t]·terms[p][t], for `count` problems. All are of one real or complex type.
struct combination {
    int64_t count, depth;
    int64_t elements; // of one term
    struct operand terms, coefficients;
    void *to;
};

struct combined {
    double real, imag;
};

// Ogita, Rump and Oishi's Dot2: a sum of products, and what rounding has taken from it.
struct compensated_sum {
    double value, lost;
};

SHARED_INLINE void compensated_add(struct compensated_sum *sum, double a, double b) {
#ifdef __CUDA_ARCH__
    double product = __dmul_rn(a, b); // which is never fused with the additions
#else
    double product = a * b;
#endif
    double value = sum->value + product;
    double added = value - sum->value;
    sum->lost += (sum->value - (value - added)) + (product - added) + fma(a, b, -product);
    sum->value = value;
}

// Terms can cancel, as K and ω²M do at a resonance, so it sums as if in twice double precision.
SHARED_INLINE struct combined combine_element(const struct combination *sum, enum dtype type, int64_t problem,
                                              int64_t element) {
    enum dtype part = dtype_of_part(type);
    int parts = dtype_parts(type);
    struct compensated_sum real = {0, 0};
    struct compensated_sum imag = {0, 0};
    for (int64_t t = 0; t < sum->depth; t++) {
        int64_t c = (problem * sum->coefficients.step + t) * parts;
        int64_t a = (problem * sum->terms.step + t * sum->elements + element) * parts;
        double c_real = load_real(sum->coefficients.data, part, c);
        double a_real = load_real(sum->terms.data, part, a);
        compensated_add(&real, c_real, a_real);
        if (parts == 1)
            continue;
        double c_imag = load_real(sum->coefficients.data, part, c + 1);
        double a_imag = load_real(sum->terms.data, part, a + 1);
        compensated_add(&real, -c_imag, a_imag);
        compensated_add(&imag, c_real, a_imag);
        compensated_add(&imag, c_imag, a_real);
    }
    struct combined total = {real.value + real.lost, imag.value + imag.lost};
    return total;
}

SHARED_INLINE void store_combined(const struct combination *sum, enum dtype type, int64_t problem,
                                  int64_t element, struct combined total) {
    int64_t place = (problem * sum->elements + element) * dtype_parts(type);
    store_real(sum->to, dtype_of_part(type), place, total.real);
    if (dtype_is_complex(type))
        store_real(sum->to, dtype_of_part(type), place + 1, total.imag);
}
