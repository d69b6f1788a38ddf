// Linear combinations of arrays, which form the matrices of a family.
#pragma once

#include "core/dtype.h"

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

// It sums in double precision and in the order of the terms, so that an element is rounded to the type once.
SHARED_INLINE struct combined combine_element(const struct combination *sum, enum dtype type, int64_t problem,
                                              int64_t element) {
    enum dtype part = dtype_of_part(type);
    int parts = dtype_parts(type);
    double real = 0;
    double imag = 0;
    for (int64_t t = 0; t < sum->depth; t++) {
        int64_t c = (problem * sum->coefficients.step + t) * parts;
        int64_t a = (problem * sum->terms.step + t * sum->elements + element) * parts;
        double c_real = load_real(sum->coefficients.data, part, c);
        double a_real = load_real(sum->terms.data, part, a);
        if (parts == 1) {
            real += c_real * a_real;
            continue;
        }
        double c_imag = load_real(sum->coefficients.data, part, c + 1);
        double a_imag = load_real(sum->terms.data, part, a + 1);
        real += c_real * a_real - c_imag * a_imag;
        imag += c_real * a_imag + c_imag * a_real;
    }
    struct combined total = {real, imag};
    return total;
}

SHARED_INLINE void store_combined(const struct combination *sum, enum dtype type, int64_t problem,
                                  int64_t element, struct combined total) {
    int64_t place = (problem * sum->elements + element) * dtype_parts(type);
    store_real(sum->to, dtype_of_part(type), place, total.real);
    if (dtype_is_complex(type))
        store_real(sum->to, dtype_of_part(type), place + 1, total.imag);
}
