// One small real system in a thread's scratch memory, and the steps that cpu_small_solve takes on it.
#pragma once

#include "core/kernels/accuracy.h"
#include "cpu/kernels.h"

// So many entries stay in vector registers while multiples of others are subtracted from them.
enum { BUNDLE = 16 };
_Static_assert(SMALL_SOLVE_ORDER % BUNDLE == 0, "a vector of the largest order holds whole bundles");

struct small_system {
    int n, padded; // the order, and the same in whole bundles
    int stride;    // from one line of a matrix to the next
    enum dtype type;
    double *given, *factors; // column-major, and zero past row n
    double *rows;            // row-major work space
    int row_at[SMALL_SOLVE_ORDER];
    int row_exponents[SMALL_SOLVE_ORDER], col_exponents[SMALL_SOLVE_ORDER];
    struct scaled_norm row_norm, col_norm;
    double scaled_col_norm;
};

// Fills in the given matrix, its norms and exponents, and leaves it scaled in `factors`.
void small_load_and_scale(struct small_system *s, struct operand a, int64_t problem);

// Fills in the determinant. Returns false if a pivot is zero.
bool small_factor(struct small_system *s, struct solve_report *report);

// Whether the factors, as far as they got, are past growth_limit.
bool small_has_grown(const struct small_system *s);

// Solves with the factors. y is in pivot order.
void small_substitute(const struct small_system *s, double *y);

// Leaves in lane l of x column row_at[first + l] of the scaled matrix's inverse.
void small_invert_bundle(const struct small_system *s, int first, double x[][BUNDLE]);

static inline double *line_of(const struct small_system *s, double *m, int line) {
    return m + (ptrdiff_t)line * s->stride;
}

static inline double largest_magnitude(const double *x, int n) {
    double largest = 0;
    for (int i = 0; i < n; i++)
        largest = max_or_nan(largest, fabs(x[i]));
    return largest;
}

struct walk {
    const double *start;
    ptrdiff_t step;
};

// Subtracts from the bundle y, one after another, `count` bundles times their weights. GCC keeps the sums in
// vector registers only if each loop over lanes is one vector wide.
static inline void subtract_combination(double *y, struct walk bundles, struct walk weights, int count) {
    double sums[BUNDLE];
    for (int lane = 0; lane < BUNDLE; lane++)
        sums[lane] = y[lane];
    for (int k = 0; k < count; k++) {
        const double *bundle = bundles.start + k * bundles.step;
        double weight = weights.start[k * weights.step];
#pragma GCC unroll 4
        for (int quarter = 0; quarter < BUNDLE; quarter += 4)
#pragma omp simd
            for (int lane = 0; lane < 4; lane++)
                sums[quarter + lane] -= weight * bundle[quarter + lane];
    }
    for (int lane = 0; lane < BUNDLE; lane++)
        y[lane] = sums[lane];
}
