// Small real systems, one per thread. The arithmetic is float64 for either type; solutions are rounded to
// the working type before they are checked. The condition numbers come from the whole inverse.
#include "base/accuracy.h"
#include "cpu/kernels.h"

enum { MAX_ORDER = SMALL_SOLVE_ORDER };

struct system {
    int n;
    enum dtype type;
    double *given, *factors; // column-major
    int row_at[MAX_ORDER];
    int row_exponents[MAX_ORDER], col_exponents[MAX_ORDER];
    struct scaled_norm row_norm, col_norm;
    double scaled_col_norm;
};

static inline double *column_of(double *m, int n, int j) {
    return m + (ptrdiff_t)j * n;
}

static inline void subtract_multiple(double *restrict y, const double *restrict x, double factor, int first,
                                     int end) {
    for (int i = first; i < end; i++)
        y[i] -= factor * x[i];
}

static inline double largest_magnitude(const double *x, int n) {
    double largest = 0;
    for (int i = 0; i < n; i++)
        largest = max_or_nan(largest, fabs(x[i]));
    return largest;
}

static void load_and_scale(struct system *s, struct operand a, int64_t problem) {
    int n = s->n;
    double largest_entry = 0;
    for (int i = 0; i < n; i++) {
        double largest = 0;
        for (int j = 0; j < n; j++) {
            s->given[j * n + i] = load_real(a.data, a.type, problem * a.step + (int64_t)i * n + j);
            largest = max_or_nan(largest, fabs(s->given[j * n + i]));
        }
        s->row_exponents[i] = normalizing_exponent(largest);
        largest_entry = max_or_nan(largest_entry, largest);
    }
    s->row_norm = s->col_norm = (struct scaled_norm){0, normalizing_exponent(largest_entry)};
    s->scaled_col_norm = 0;
    double row_sums[MAX_ORDER];
    memset(row_sums, 0, (size_t)n * sizeof *row_sums);
    for (int j = 0; j < n; j++) {
        const double *given = column_of(s->given, n, j);
        double largest = 0;
        double sum = 0;
        double scaled_sum = 0;
        for (int i = 0; i < n; i++)
            largest =
                max_or_nan(largest, times_power_of_two(fabs(given[i]), s->row_exponents[i] + COLUMN_BIAS));
        s->col_exponents[j] = normalizing_exponent(largest) + COLUMN_BIAS;
        for (int i = 0; i < n; i++) {
            double magnitude = times_power_of_two(fabs(given[i]), s->row_norm.exponent);
            s->factors[j * n + i] = times_power_of_two(given[i], s->row_exponents[i] + s->col_exponents[j]);
            row_sums[i] += magnitude;
            sum += magnitude;
            scaled_sum += fabs(s->factors[j * n + i]);
        }
        s->col_norm.value = max_or_nan(s->col_norm.value, sum);
        s->scaled_col_norm = max_or_nan(s->scaled_col_norm, scaled_sum);
    }
    s->row_norm.value = largest_magnitude(row_sums, n);
}

static void swap_rows(struct system *s, int a, int b) {
    for (int j = 0; j < s->n; j++) {
        double *column = column_of(s->factors, s->n, j);
        double held = column[a];
        column[a] = column[b];
        column[b] = held;
    }
    int row = s->row_at[a];
    s->row_at[a] = s->row_at[b];
    s->row_at[b] = row;
}

VECTORIZED static bool factor(struct system *s, struct solve_report *report) {
    int n = s->n;
    bool negative = false;
    int exponents = 0;
    for (int i = 0; i < n; i++)
        s->row_at[i] = i;
    for (int k = 0; k < n; k++) {
        double *column = column_of(s->factors, n, k);
        int best = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(column[i]) > fabs(column[best]))
                best = i;
        double pivot = column[best];
        if (pivot == 0)
            return false;
        swap_rows(s, k, best);
        negative ^= (best != k) != (pivot < 0);
        exponents += s->row_exponents[k] + s->col_exponents[k];
        report->log_abs_det += log(fabs(pivot));
        for (int i = k + 1; i < n; i++)
            column[i] /= pivot;
        for (int j = k + 1; j < n; j++)
            subtract_multiple(column_of(s->factors, n, j), column, s->factors[j * n + k], k + 1, n);
    }
    report->det_sign = negative ? -1 : 1;
    report->log_abs_det -= exponents * LOG_OF_TWO;
    return true;
}

// y is in pivot order.
VECTORIZED static void substitute(const struct system *s, double *y) {
    int n = s->n;
    for (int k = 0; k < n; k++)
        if (y[k] != 0)
            subtract_multiple(y, column_of(s->factors, n, k), y[k], k + 1, n);
    for (int k = n - 1; k >= 0; k--) {
        y[k] /= s->factors[k * n + k];
        subtract_multiple(y, column_of(s->factors, n, k), y[k], 0, k);
    }
}

static inline double rounded(const struct system *s, double value) {
    return s->type == DTYPE_F32 ? (double)(float)value : value;
}

// sum = x + A⁻¹·b, where a NULL x is zero.
static void add_solution(const struct system *s, double *sum, const double *x, const double *b) {
    double y[MAX_ORDER];
    for (int i = 0; i < s->n; i++)
        y[i] = times_power_of_two(b[s->row_at[i]], s->row_exponents[s->row_at[i]]);
    substitute(s, y);
    for (int i = 0; i < s->n; i++)
        sum[i] = rounded(s, (x ? x[i] : 0) + times_power_of_two(y[i], s->col_exponents[i]));
}

VECTORIZED static double find_error(const struct system *s, const double *b, const double *x,
                                    double *residual) {
    int n = s->n;
    memcpy(residual, b, (size_t)n * sizeof *b);
    for (int j = 0; j < n; j++)
        subtract_multiple(residual, column_of(s->given, n, j), x[j], 0, n);
    return backward_error(largest_magnitude(residual, n), s->row_norm, largest_magnitude(x, n),
                          largest_magnitude(b, n));
}

// Returns the error of the refined x. One that is already within `enough` is left alone.
static double refine(const struct system *s, const double *b, double *x, double enough) {
    double residual[MAX_ORDER];
    double candidate[MAX_ORDER];
    struct refinement refinement = {.type = s->type, .order = s->n, .error = find_error(s, b, x, residual)};
    while (refinement.error > enough && refinement_continues(&refinement)) {
        add_solution(s, candidate, x, residual);
        if (refinement_accepts(&refinement, find_error(s, b, candidate, residual)))
            memcpy(x, candidate, (size_t)s->n * sizeof *x);
    }
    return refinement.error;
}

static void solve_sides(const struct system *s, const struct small_solve_call *call, int64_t problem,
                        struct solve_report *report) {
    double b[MAX_ORDER];
    double x[MAX_ORDER];
    for (int64_t side = 0; side < call->sides; side++) {
        for (int i = 0; i < s->n; i++)
            b[i] = load_real(call->b.data, s->type, problem * call->b.step + i * call->sides + side);
        add_solution(s, x, NULL, b);
        report->backward_error = max_or_nan(report->backward_error, refine(s, b, x, 0));
        for (int i = 0; i < s->n; i++)
            store_real(call->x, s->type, (problem * s->n + i) * call->sides + side, x[i]);
    }
}

static void invert(const struct system *s, void *inverse, int64_t problem, struct solve_report *report) {
    int n = s->n;
    double scaled_norm = 0;
    double given_norm = 0;
    double unit[MAX_ORDER];
    double x[MAX_ORDER];
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < n; i++) {
            unit[i] = i == j;
            x[i] = s->row_at[i] == j;
        }
        substitute(s, x);
        double scaled_sum = 0;
        double given_sum = 0;
        for (int i = 0; i < n; i++) {
            int exponent = s->col_exponents[i] + s->row_exponents[j];
            scaled_sum += fabs(x[i]);
            given_sum += times_power_of_two(fabs(x[i]), exponent - s->col_norm.exponent);
            x[i] = rounded(s, times_power_of_two(x[i], exponent));
        }
        scaled_norm = max_or_nan(scaled_norm, scaled_sum);
        given_norm = max_or_nan(given_norm, given_sum);
        if (!inverse)
            continue;
        report->inverse_error =
            max_or_nan(report->inverse_error, refine(s, unit, x, promised_error(s->type, n)));
        for (int i = 0; i < n; i++)
            store_real(inverse, s->type, (problem * n + i) * n + j, x[i]);
    }
    report->scaled_rcond = reciprocal_condition(s->scaled_col_norm, scaled_norm);
    report->rcond = reciprocal_condition(s->col_norm.value, given_norm);
}

static void blank(void *output, const struct system *s, int64_t cols, int64_t problem) {
    if (output)
        matrix_blank(
            matrix_rows(matrix_dense(output, s->type, (problem + 1) * s->n, cols), problem * s->n, s->n));
}

static void solve_one(struct system *s, const struct small_solve_call *call, int64_t problem) {
    struct solve_report report = {0};
    load_and_scale(s, call->a, problem);
    if (factor(s, &report)) {
        solve_sides(s, call, problem, &report);
        invert(s, call->inverse, problem, &report);
    } else {
        blank(call->x, s, call->sides, problem);
        blank(call->inverse, s, s->n, problem);
    }
    solve_conclude(report, s->type, s->n, call->scalars, problem);
}

void cpu_small_solve(struct backend *backend, const struct small_solve_call *call) {
    struct allocation *mark = backend_mark(backend);
    int64_t elements = call->order * call->order;
    int threads = (int)min_size(
        threads_for(backend, call->count * (elements + 16) * (call->order + call->sides)), call->count);
    int64_t padded = round_up(elements, 8); // threads do not share cache lines
    double *scratch = backend_alloc(backend, 2 * padded * threads, sizeof(double));
    if (scratch) {
#pragma omp parallel num_threads(threads)
        {
            struct system s = {.n = (int)call->order, .type = call->a.type};
            s.given = scratch + 2 * padded * omp_get_thread_num();
            s.factors = s.given + padded;
#pragma omp for
            for (int64_t problem = 0; problem < call->count; problem++) {
                solve_one(&s, call, problem);
            }
        }
    }
    backend_release(backend, mark);
}
