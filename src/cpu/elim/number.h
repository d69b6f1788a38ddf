// An entry of any of the four floating types, in float64. A real one has no imaginary part to store.
#pragma once

#include "core/kernels/accuracy.h"
#include "core/matrix.h"

struct number {
    double re, im;
};

SHARED_INLINE struct number load_number(const void *data, enum dtype type, int64_t index) {
    enum dtype part = dtype_of_part(type);
    if (!dtype_is_complex(type))
        return (struct number){load_real(data, part, index)};
    return (struct number){load_real(data, part, 2 * index), load_real(data, part, 2 * index + 1)};
}

SHARED_INLINE void store_number(void *data, enum dtype type, int64_t index, struct number z) {
    store_real(data, dtype_of_part(type), index * dtype_parts(type), z.re);
    if (dtype_is_complex(type))
        store_real(data, dtype_of_part(type), 2 * index + 1, z.im);
}

SHARED_INLINE struct number number_conjugate(struct number z) {
    return (struct number){z.re, -z.im};
}

SHARED_INLINE struct number number_times(struct number z, double factor) {
    return (struct number){z.re * factor, z.im * factor};
}

SHARED_INLINE struct number number_ldexp(struct number z, int exponent) {
    return (struct number){times_power_of_two(z.re, exponent), times_power_of_two(z.im, exponent)};
}

SHARED_INLINE struct number number_product(struct number a, struct number b) {
    return (struct number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

SHARED_INLINE double number_square_norm(struct number z) {
    return z.re * z.re + z.im * z.im;
}

// A power of two that brings z to where its square neither overflows nor underflows. Has no branch.
SHARED_INLINE double squarable_scale(struct number z) {
    double size = fabs(z.re) + fabs(z.im);
    return (size > 0x1p400 ? 0x1p-700 : 1) * (size < 0x1p-400 ? 0x1p700 : 1);
}

SHARED_INLINE double number_magnitude(struct number z) {
    double scale = squarable_scale(z);
    return sqrt(number_square_norm(number_times(z, scale))) / scale;
}

// z/|z|, or ±1 for a zero.
SHARED_INLINE struct number number_sign(struct number z) {
    if (z.im == 0)
        return (struct number){copysign(1, z.re)};
    z = number_times(z, squarable_scale(z));
    double magnitude = sqrt(number_square_norm(z));
    return (struct number){z.re / magnitude, z.im / magnitude};
}
