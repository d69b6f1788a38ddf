// Small systems in a thread's scratch memory, one to each lane, and the steps that cpu_small_solve takes on
// them. No lane's results depend on another's. The arithmetic is float64 for every type.
#pragma once

#include "cpu/elim/lanes.h"
#include "cpu/kernels.h"

enum { STRIP = NARROW_COLS }; // columns that are factored, or solved for, together

struct small_systems {
    int n, parts;
    int count; // the other lanes repeat the last
    int64_t problems[LANES];
    bool is_moderate; // the exponents, and their sums, are those of normal numbers
    struct lane_matrix given, factors;
    struct lane_matrix work; // a strip
    integer_lanes row_at[CPU_LANES_ORDER];
    integer_lanes row_exponents[CPU_LANES_ORDER]; // in pivot order
    integer_lanes col_exponents[CPU_LANES_ORDER];
    integer_lanes norm_exponent;
    lanes row_norm, col_norm, scaled_col_norm;
    struct solve_report reports[LANES];
};

// Calls an inline function whose last parameter is `parts`.
#define WITH_PARTS(s, function, ...)                                                                         \
    ((s)->parts == 1 ? (function)(__VA_ARGS__, 1) : (function)(__VA_ARGS__, 2))

SHARED_INLINE struct element small_ldexp(const struct small_systems *s, struct element z,
                                         integer_lanes exponent) {
    return (struct element){lanes_ldexp(z.re, exponent, s->is_moderate),
                            lanes_ldexp(z.im, exponent, s->is_moderate)};
}

// Loads `count` columns of each problem's array, from `first` on.
void small_load(const struct small_systems *s, struct lane_matrix to, struct operand from, int64_t width,
                int64_t first, int count);

// Finds the norms and exponents of `given`, and leaves it scaled in `factors`.
void small_scale(struct small_systems *s);

// Reports the determinant and has_grown. A singular system goes on with 1 for its missing pivots.
void small_factor(struct small_systems *s);

// c -= given·x, for up to a strip of columns.
void small_subtract_product(const struct small_systems *s, struct lane_matrix c, struct lane_matrix x,
                            int cols);

// Solves for so many columns of `work` with the factors, or their unconjugated transpose. The side of the
// matrix's rows is in pivot order, and the plain solve takes the rows before `first_nonzero` for zeros.
void small_substitute(const struct small_systems *s, int cols, bool transposed, int first_nonzero);

// Reports rcond and scaled_rcond.
void small_find_condition(struct small_systems *s);
