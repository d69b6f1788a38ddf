// Scaling, error measures and the refinement rule, the same on every path that solves in floating point.
#pragma once

#include "core/dtype.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MAX_REFINEMENTS = 10,
    FEW_SIDES = 4,
    CONDITION_PASSES = 9, // at most, over the factors
    // Columns are measured this many binades up, so that an entry far below its row's largest still counts.
    COLUMN_BIAS = 960,
    // A residual can be measured if the exponent of ‖A‖·‖x‖ is within these.
    LEAST_PRODUCT_EXPONENT = -900,
    MOST_PRODUCT_EXPONENT = 990
};

// The search for the norm of an inverse goes on while a step raises the estimate by this factor.
#define CONDITION_GROWTH 1.5

#define LOG_OF_TWO 0.6931471805599453

SHARED_INLINE double machine_epsilon(enum dtype type) {
    return dtype_of_part(type) == DTYPE_F32 ? (double)FLT_EPSILON : DBL_EPSILON;
}

// What status `ok` promises.
SHARED_INLINE double promised_error(enum dtype type, int64_t order) {
    return (double)(order > 16 ? order : 16) * machine_epsilon(type);
}

// The largest entry that factors may have, where the matrix's own are below 1. Beyond it, their rounding
// errors break the promise. Hadamard matrices reach about the order, with any pivoting, and random ones far
// less.
SHARED_INLINE double growth_limit(int64_t order) {
    return 4 * (double)(order > 16 ? order : 16);
}

// Takes exponents from -1022 to 1023.
SHARED_INLINE double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

SHARED_INLINE int normal_exponent_near(int exponent) {
    return exponent < -1022 ? -1022 : exponent > 1023 ? 1023 : exponent;
}

// As ldexp, but without the branches and the bulk that would spoil unrolled or vectorized loops. The largest
// step is last, so that whatever survives it is rounded only once.
SHARED_INLINE double branchless_ldexp(double x, int exponent) {
    int last = normal_exponent_near(exponent);
    int middle = normal_exponent_near(exponent - last);
    return x * power_of_two(normal_exponent_near(exponent - last - middle)) * power_of_two(middle) *
           power_of_two(last);
}

SHARED_INLINE double times_power_of_two(double x, int exponent) {
#ifndef __CUDA_ARCH__
    if (normal_exponent_near(exponent) == exponent)
        return x * power_of_two(exponent);
#endif
    return branchless_ldexp(x, exponent);
}

// The exponent that brings a magnitude into [1/2, 1); 0 for zero.
SHARED_INLINE int normalizing_exponent(double magnitude) {
#ifndef __CUDA_ARCH__ // where frexp is a call
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    if ((bits >> 52) - 1 < 2046)
        return 1022 - (int)(bits >> 52);
#endif
    int exponent = 0;
    if (isfinite(magnitude))
        frexp(magnitude, &exponent);
    return -exponent;
}

SHARED_INLINE double max_or_nan(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

SHARED_INLINE bool magnitude_outranks(double a, double b) {
    return !(a <= b) && !isnan(b);
}

// A norm of A·2^exponent, where the exponent normalizes A's largest entry, so that it cannot overflow.
struct scaled_norm {
    double value;
    int exponent;
};

// ‖r‖ / (‖A‖·‖x‖ + ‖b‖). It is NaN if a norm is not finite, or if the residual's terms overflowed or may have
// underflowed.
SHARED_INLINE double backward_error(double residual, struct scaled_norm a, double x, double b) {
    if (x == 0)
        return residual == 0 ? 0 : residual / b;
    int x_exponent = normalizing_exponent(x);
    int shift = x_exponent + a.exponent;
    if (!isfinite(x) || !isfinite(b) || !isfinite(residual) || -shift < LEAST_PRODUCT_EXPONENT)
        return (double)NAN;
    if (residual == 0)
        return 0;
    return times_power_of_two(residual, shift) /
           (a.value * times_power_of_two(x, x_exponent) + times_power_of_two(b, shift));
}

// The power of two by which to scale x and b, so that their residual can be measured.
SHARED_INLINE int measurable_exponent(struct scaled_norm a, double x) {
    int product = -normalizing_exponent(x) - a.exponent;
    return x == 0                             ? 0
           : product < LEAST_PRODUCT_EXPONENT ? LEAST_PRODUCT_EXPONENT - product
           : product > MOST_PRODUCT_EXPONENT  ? MOST_PRODUCT_EXPONENT - product
                                              : 0;
}

// With many sides a step of refinement costs as much as all the rest, and in double precision it gains
// little.
SHARED_INLINE double sufficient_error(enum dtype type, int64_t order, int64_t sides) {
    return sides > FEW_SIDES && dtype_of_part(type) == DTYPE_F64 ? promised_error(type, order) / 4 : 0;
}

struct refinement {
    enum dtype type;
    int64_t order;
    double enough; // an error that needs no refining; or 0, for as small a one as can be had
    int steps;
    bool stalled;
    double error; // of the best solution so far
};

// Float32 always takes one step: its float64 residual improves x even where the backward error is small.
SHARED_INLINE bool refinement_continues(const struct refinement *refinement) {
    if (refinement->stalled || refinement->steps == MAX_REFINEMENTS ||
        refinement->error <= refinement->enough)
        return false;
    bool first_of_float32 = dtype_of_part(refinement->type) == DTYPE_F32 && refinement->steps == 0;
    return refinement->error > (first_of_float32 ? 0 : machine_epsilon(refinement->type));
}

// Says whether to keep a corrected solution that has this error.
SHARED_INLINE bool refinement_accepts(struct refinement *refinement, double error) {
    bool better = error < refinement->error || error <= machine_epsilon(refinement->type);
    bool slow = error > refinement->error / 2 && error <= promised_error(refinement->type, refinement->order);
    refinement->steps++;
    refinement->stalled = !better || slow;
    if (better)
        refinement->error = error;
    return better;
}

// Entry i of a vector that the search for an inverse's norm starts from. Both have 1-norm 1: a constant, and
// Higham's alternating ramp.
SHARED_INLINE double condition_start(int vector, int64_t i, int64_t order) {
    double n = (double)order;
    double ramp = (n + (double)i) / (n * n + n * (n - 1) / 2);
    return vector % 2 == 0 ? 1 / n : i % 2 ? -ramp : ramp;
}

// An inverse that overflowed counts as infinitely large.
SHARED_INLINE double reciprocal_condition(double norm, double inverse_norm) {
    return isfinite(inverse_norm) ? fmin(1 / norm / inverse_norm, 1.0) : 0;
}
