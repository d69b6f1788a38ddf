// Numbers of several problems side by side, one to each lane of a vector. `parts` is 1 for reals and 2 for
// complex numbers, and is a constant wherever these are inlined.
#pragma once

#include "core/cutoffs.h"
#include "core/kernels/accuracy.h"

enum { LANES = CPU_LANES };

typedef double lanes __attribute__((vector_size(LANES * 8), aligned(LANES * 8)));
typedef int64_t integer_lanes __attribute__((vector_size(LANES * 8), aligned(LANES * 8)));

// Masks are what comparisons give: all of a lane's bits, or none.
SHARED_INLINE lanes lanes_select(integer_lanes mask, lanes yes, lanes no) {
    return (lanes)((mask & (integer_lanes)yes) | (~mask & (integer_lanes)no));
}

SHARED_INLINE bool lanes_any(integer_lanes mask) {
    return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
}

SHARED_INLINE lanes lanes_of(double x) {
    return (lanes){x, x, x, x};
}

SHARED_INLINE lanes lanes_abs(lanes x) {
    return (lanes)((integer_lanes)x & INT64_MAX);
}

// GCC 12 takes the two conversions of a vector to cancel, unless the floats are volatile.
SHARED_INLINE lanes lanes_in_single(lanes x) {
    typedef float floats __attribute__((vector_size(LANES * 4)));
    volatile floats rounded = __builtin_convertvector(x, floats);
    return __builtin_convertvector(rounded, lanes);
}

// Of magnitudes, which are ordered as their bits are, with NaN on top.
SHARED_INLINE integer_lanes lanes_exceed(lanes a, lanes b) {
    return (integer_lanes)a > (integer_lanes)b;
}

SHARED_INLINE lanes lanes_max(lanes a, lanes b) {
    return lanes_select(lanes_exceed(a, b), a, b);
}

SHARED_INLINE integer_lanes lanes_normalizing_exponent(lanes magnitude) {
    integer_lanes exponent = {0};
    for (int lane = 0; lane < LANES; lane++)
        exponent[lane] = normalizing_exponent(magnitude[lane]);
    return exponent;
}

// `are_normal` says that the powers of two are normal numbers.
SHARED_INLINE lanes lanes_ldexp(lanes x, integer_lanes exponent, bool are_normal) {
    if (__builtin_expect(are_normal, true))
        return x * (lanes)((exponent + 1023) << 52);
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = branchless_ldexp(x[lane], (int)exponent[lane]);
    return x;
}

struct element {
    lanes re, im;
};

// Its steps count vectors, and may be negative.
struct lane_matrix {
    lanes *data;
    ptrdiff_t down, across;
};

SHARED_INLINE lanes *block_at(struct lane_matrix m, int i, int j) {
    return m.data + i * m.down + j * m.across;
}

SHARED_INLINE struct lane_matrix block_from(struct lane_matrix m, int i, int j) {
    return (struct lane_matrix){block_at(m, i, j), m.down, m.across};
}

SHARED_INLINE struct element block_load(struct lane_matrix m, int i, int j, int parts) {
    return (struct element){block_at(m, i, j)[0], parts == 2 ? block_at(m, i, j)[1] : lanes_of(0)};
}

SHARED_INLINE void block_store(struct lane_matrix m, int i, int j, struct element z, int parts) {
    block_at(m, i, j)[0] = z.re;
    if (parts == 2)
        block_at(m, i, j)[1] = z.im;
}

SHARED_INLINE struct element element_times(struct element z, lanes factor) {
    return (struct element){z.re * factor, z.im * factor};
}

SHARED_INLINE struct element element_product(struct element a, struct element b, int parts) {
    if (parts == 1)
        return (struct element){a.re * b.re};
    return (struct element){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// z - a·b
SHARED_INLINE struct element element_less(struct element z, struct element a, struct element b, int parts) {
    struct element product = element_product(a, b, parts);
    return (struct element){z.re - product.re, z.im - product.im};
}

// |re| + |im|
SHARED_INLINE lanes element_size(struct element z, int parts) {
    return parts == 1 ? lanes_abs(z.re) : lanes_abs(z.re) + lanes_abs(z.im);
}

// `up` or `down` where z's square would underflow or overflow, and otherwise 1.
SHARED_INLINE lanes element_balance(struct element z, double up, double down) {
    lanes size = element_size(z, 2);
    return lanes_select(size < 0x1p-400, lanes_of(up),
                        lanes_select(size > 0x1p400, lanes_of(down), lanes_of(1)));
}

SHARED_INLINE lanes element_magnitude(struct element z, int parts) {
    if (parts == 1)
        return lanes_abs(z.re);
    struct element balanced = element_times(z, element_balance(z, 0x1p700, 0x1p-700));
    lanes root = balanced.re * balanced.re + balanced.im * balanced.im;
    for (int lane = 0; lane < LANES; lane++)
        root[lane] = sqrt(root[lane]);
    return lanes_abs(root * element_balance(z, 0x1p-700, 0x1p700));
}

// z/z is exactly 1, so that equal rows cancel.
SHARED_INLINE struct element element_quotient(struct element a, struct element b, int parts) {
    if (parts == 1)
        return (struct element){a.re / b.re};
    lanes balance = element_balance(b, 0x1p700, 0x1p-700);
    b = (struct element){b.re * balance, -b.im * balance};
    a = element_product(element_times(a, balance), b, parts);
    lanes square = b.re * b.re + b.im * b.im;
    return (struct element){a.re / square, a.im / square};
}

// z/|z|, or 1 for a zero.
SHARED_INLINE struct element element_sign(struct element z, int parts) {
    lanes magnitude = element_magnitude(z, parts);
    lanes divisor = lanes_select(magnitude == 0, lanes_of(1), magnitude);
    return (struct element){lanes_select(magnitude == 0, divisor, z.re) / divisor, z.im / divisor};
}
