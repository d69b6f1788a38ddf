// The verifier's numbers. It takes a real one as a complex one without an imaginary part.
#pragma once

#include "core/dtype.h"

#include <complex.h>
#include <math.h>

typedef long double complex extended;

static inline extended extended_of(long double real, long double imaginary) {
    return __builtin_complex(real, imaginary);
}

SHARED_INLINE double complex load_number(const void *data, enum dtype type, int64_t index) {
    if (!dtype_is_complex(type))
        return load_real(data, type, index);
    return __builtin_complex(load_real(data, dtype_of_part(type), 2 * index),
                             load_real(data, dtype_of_part(type), 2 * index + 1));
}

SHARED_INLINE void store_number(void *data, enum dtype type, int64_t index, double complex value) {
    store_real(data, dtype_of_part(type), index * dtype_parts(type), creal(value));
    if (dtype_is_complex(type))
        store_real(data, dtype_of_part(type), 2 * index + 1, cimag(value));
}

static inline long double extended_modulus(extended value) {
    long double real = creall(value);
    long double imaginary = cimagl(value);
    return imaginary == 0 ? fabsl(real) : sqrtl(real * real + imaginary * imaginary);
}

// It never overflows, and is NaN if either part is.
SHARED_INLINE long double load_modulus(const void *data, enum dtype type, int64_t index) {
    if (!dtype_is_complex(type))
        return fabs(load_real(data, type, index));
    double complex value = load_number(data, type, index);
    double square = creal(value) * creal(value) + cimag(value) * cimag(value);
    return square > 0x1p-900 && square < 0x1p900 ? sqrt(square) : extended_modulus(value);
}

static inline long double larger(long double a, long double b) {
    return a > b || isnan(a) ? a : b;
}
