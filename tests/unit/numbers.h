// Entries of the four floating types as the compiler's complex numbers, which no kernel uses.
#pragma once

#include "core/kernels/accuracy.h"
#include "tests/unit/harness.h"

#include <complex.h>

static inline double complex number_at(struct matrix m, int64_t i, int64_t j) {
    if (!dtype_is_complex(m.type))
        return real_at(m, i, j);
    int64_t at = i * m.stride + j;
    return m.type == DTYPE_C64 ? ((float complex *)m.data)[at] : ((double complex *)m.data)[at];
}

// A real matrix takes the real part.
static inline void set_number(struct matrix m, int64_t i, int64_t j, double complex z) {
    if (!dtype_is_complex(m.type))
        set_real(m, i, j, creal(z));
    else if (m.type == DTYPE_C64)
        ((float complex *)m.data)[i * m.stride + j] = (float complex)z;
    else
        ((double complex *)m.data)[i * m.stride + j] = z;
}

static inline double complex plain_ldexp(double complex z, int exponent) {
    return __builtin_complex(ldexp(creal(z), exponent), ldexp(cimag(z), exponent));
}

// Within a factor of √2 of the modulus, and much faster.
static inline double sum_of_parts(double complex z) {
    return fabs(creal(z)) + fabs(cimag(z));
}

static inline enum dtype floating_type(const struct test *t, bool single) {
    return t->is_complex ? (single ? DTYPE_C64 : DTYPE_C128) : single ? DTYPE_F32 : DTYPE_F64;
}

// ±1, or ±i too.
static inline double complex random_unit(struct test *t) {
    const double complex units[] = {1, -1, I, -I};
    return units[random_below(t, t->is_complex ? 4 : 2)];
}

// In one part only.
static inline double complex random_nan(struct test *t) {
    return t->is_complex && random_flag(t) ? __builtin_complex(0.5, (double)NAN) : (double)NAN;
}

// Either way, so far from 0 that such a power of two cannot be squared in the type.
static inline int random_far_exponent(struct test *t, enum dtype type) {
    return (random_flag(t) ? 1 : -1) * (dtype_of_part(type) == DTYPE_F32 ? 80 : 800);
}

static inline void scale_matrix(struct matrix m, int exponent) {
    for (int64_t i = 0; i < m.rows && exponent; i++)
        for (int64_t j = 0; j < m.cols; j++)
            set_number(m, i, j, plain_ldexp(number_at(m, i, j), exponent));
}
