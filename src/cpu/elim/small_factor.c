// A small system's LU factors, and solves with them. Step k finishes column k and row k in one go (Crout's
// order), so an entry is stored once instead of k times. `rows` keeps a copy of U for that.
#include "cpu/elim/small_system.h"

VECTORIZED static void finish_column(const struct small_system *s, int k) {
    double *column = line_of(s, s->factors, k);
    double updated[SMALL_SOLVE_ORDER];
    for (int first = k / BUNDLE * BUNDLE; first < s->n; first += BUNDLE) {
        memcpy(updated + first, column + first, BUNDLE * sizeof *column);
        subtract_combination(updated + first, (struct walk){s->factors + first, s->stride},
                             (struct walk){column, 1}, k);
    }
    for (int i = k; i < s->n; i++)
        column[i] = updated[i];
}

VECTORIZED static void finish_row(const struct small_system *s, int k) {
    double *row = line_of(s, s->rows, k);
    for (int first = (k + 1) / BUNDLE * BUNDLE; first < s->n; first += BUNDLE)
        subtract_combination(row + first, (struct walk){s->rows + first, s->stride},
                             (struct walk){s->factors + k, s->stride}, k);
    for (int j = k + 1; j < s->n; j++)
        line_of(s, s->factors, j)[k] = row[j];
}

// Also copies the pivot row to `rows`.
static inline void swap_in_pivot(struct small_system *s, int k, int best) {
    double *row = line_of(s, s->rows, k);
    for (int j = 0; j < s->n; j++) {
        double *column = line_of(s, s->factors, j);
        row[j] = column[best];
        column[best] = column[k];
        column[k] = row[j];
    }
    int displaced = s->row_at[k];
    s->row_at[k] = s->row_at[best];
    s->row_at[best] = displaced;
}

// Entries at most double in a step, so the smallest systems need no look.
VECTORIZED bool small_has_grown(const struct small_system *s) {
    double limit = growth_limit(s->n);
    if (power_of_two(s->n - 1) <= limit)
        return false;
    int64_t beyond[BUNDLE] = {0};
    for (int j = 0; j < s->n; j++)
        for (int first = 0; first <= j; first += BUNDLE)
#pragma omp simd
            for (int lane = 0; lane < BUNDLE; lane++)
                beyond[lane] |= fabs(line_of(s, s->factors, j)[first + lane]) > limit;
    int64_t any = 0;
    for (int lane = 0; lane < BUNDLE; lane++)
        any |= beyond[lane];
    return any;
}

VECTORIZED bool small_factor(struct small_system *s, struct solve_report *report) {
    int n = s->n;
    bool negative = false;
    int exponents = 0;
    for (int i = 0; i < n; i++)
        s->row_at[i] = i;
    for (int k = 0; k < n; k++) {
        double *column = line_of(s, s->factors, k);
        finish_column(s, k);
        int best = k;
        double largest = fabs(column[k]);
        for (int i = k + 1; i < n; i++) {
            best = fabs(column[i]) > largest ? i : best;
            largest = fabs(column[i]) > largest ? fabs(column[i]) : largest;
        }
        double pivot = column[best];
        if (pivot == 0)
            return false;
        swap_in_pivot(s, k, best);
        negative ^= (best != k) != (pivot < 0);
        exponents += s->row_exponents[k] + s->col_exponents[k];
        report->log_abs_det += log(largest);
        for (int i = k + 1; i < n; i++)
            column[i] /= pivot;
        finish_row(s, k);
    }
    report->det_sign = negative ? -1 : 1;
    report->log_abs_det -= exponents * LOG_OF_TWO;
    return true;
}

static inline void subtract_multiple(double *restrict y, const double *restrict x, double factor, int first,
                                     int end) {
    for (int i = first; i < end; i++)
        y[i] -= factor * x[i];
}

VECTORIZED void small_substitute(const struct small_system *s, double *y) {
    int n = s->n;
    for (int k = 0; k < n; k++)
        if (y[k] != 0)
            subtract_multiple(y, line_of(s, s->factors, k), y[k], k + 1, n);
    for (int k = n - 1; k >= 0; k--) {
        y[k] /= line_of(s, s->factors, k)[k];
        subtract_multiple(y, line_of(s, s->factors, k), y[k], 0, k);
    }
}

VECTORIZED void small_invert_bundle(const struct small_system *s, int first, double x[][BUNDLE]) {
    int n = s->n;
    memset(x, 0, (size_t)n * sizeof *x);
    for (int i = first; i < n; i++) {
        if (i - first < BUNDLE)
            x[i][i - first] = 1;
        subtract_combination(x[i], (struct walk){x[first], BUNDLE},
                             (struct walk){line_of(s, s->factors, first) + i, s->stride}, i - first);
    }
    for (int i = n - 1; i >= 0; i--) {
        subtract_combination(x[i], (struct walk){x[n - 1], -BUNDLE},
                             (struct walk){line_of(s, s->rows, i) + n - 1, -1}, n - 1 - i);
        double pivot = line_of(s, s->factors, i)[i];
        for (int lane = 0; lane < BUNDLE; lane++)
            x[i][lane] /= pivot;
    }
}
