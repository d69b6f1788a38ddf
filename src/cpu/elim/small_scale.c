// Loads a small system and scales it by powers of two. It is held by rows and by columns, so that every
// maximum and sum runs across vector lanes.
#include "cpu/elim/small_system.h"

static inline void load(struct small_system *s, struct operand a, int64_t problem) {
    int n = s->n;
    for (int i = 0; i < n; i++) {
        double *row = line_of(s, s->rows, i);
        for (int j = 0; j < n; j++)
            row[j] = line_of(s, s->given, j)[i] =
                load_real(a.data, a.type, problem * a.step + (int64_t)i * n + j);
    }
}

VECTORIZED static void measure_rows(struct small_system *s) {
    int n = s->n;
    double largest[SMALL_SOLVE_ORDER];
    double sums[SMALL_SOLVE_ORDER];
    for (int i = 0; i < n; i++)
        largest[i] = sums[i] = 0;
    for (int j = 0; j < n; j++) {
        const double *column = line_of(s, s->given, j);
#pragma omp simd
        for (int i = 0; i < n; i++)
            largest[i] = max_or_nan(largest[i], fabs(column[i]));
    }
    for (int i = 0; i < n; i++)
        s->row_exponents[i] = normalizing_exponent(largest[i]);
    int top = normalizing_exponent(largest_magnitude(largest, n));
    for (int j = 0; j < n; j++) {
        const double *column = line_of(s, s->given, j);
#pragma omp simd
        for (int i = 0; i < n; i++)
            sums[i] += branchless_ldexp(fabs(column[i]), top);
    }
    s->row_norm = (struct scaled_norm){largest_magnitude(sums, n), top};
}

VECTORIZED static void measure_columns(struct small_system *s) {
    int n = s->n;
    int top = s->row_norm.exponent;
    double largest[SMALL_SOLVE_ORDER];
    double sums[SMALL_SOLVE_ORDER];
    double scaled_sums[SMALL_SOLVE_ORDER];
    for (int j = 0; j < n; j++)
        largest[j] = sums[j] = scaled_sums[j] = 0;
    for (int i = 0; i < n; i++) {
        const double *row = line_of(s, s->rows, i);
        int exponent = s->row_exponents[i] + COLUMN_BIAS;
#pragma omp simd
        for (int j = 0; j < n; j++) {
            double scaled = branchless_ldexp(fabs(row[j]), exponent);
            largest[j] = max_or_nan(largest[j], scaled);
            scaled_sums[j] += scaled;
            sums[j] += branchless_ldexp(fabs(row[j]), top);
        }
    }
    for (int j = 0; j < n; j++) {
        int exponent = normalizing_exponent(largest[j]);
        s->col_exponents[j] = exponent + COLUMN_BIAS;
        scaled_sums[j] = times_power_of_two(scaled_sums[j], exponent);
    }
    s->col_norm = (struct scaled_norm){largest_magnitude(sums, n), top};
    s->scaled_col_norm = largest_magnitude(scaled_sums, n);
}

VECTORIZED void small_load_and_scale(struct small_system *s, struct operand a, int64_t problem) {
    load(s, a, problem);
    measure_rows(s);
    measure_columns(s);
    for (int j = 0; j < s->n; j++) {
        const double *given = line_of(s, s->given, j);
        double *scaled = line_of(s, s->factors, j);
#pragma omp simd
        for (int i = 0; i < s->n; i++)
            scaled[i] = branchless_ldexp(given[i], s->row_exponents[i] + s->col_exponents[j]);
    }
}
