// Small real systems, one per thread. The arithmetic is float64 for either type; solutions are rounded to
// the working type before they are checked. The condition numbers come from the whole inverse.
#include "cpu/elim/small_system.h"

static inline double rounded(const struct small_system *s, double value) {
    return s->type == DTYPE_F32 ? (double)(float)value : value;
}

// sum = x + A⁻¹·b, where a NULL x is zero.
static void add_solution(const struct small_system *s, double *sum, const double *x, const double *b) {
    double y[SMALL_SOLVE_ORDER];
    for (int i = 0; i < s->n; i++)
        y[i] = times_power_of_two(b[s->row_at[i]], s->row_exponents[s->row_at[i]]);
    small_substitute(s, y);
    for (int i = 0; i < s->n; i++)
        sum[i] = rounded(s, (x ? x[i] : 0) + times_power_of_two(y[i], s->col_exponents[i]));
}

VECTORIZED static double find_error(const struct small_system *s, const double *b, const double *x,
                                    double *residual) {
    int n = s->n;
    memcpy(residual, b, (size_t)n * sizeof *b);
    memset(residual + n, 0, (size_t)(s->padded - n) * sizeof *b);
    for (int first = 0; first < n; first += BUNDLE)
        subtract_combination(residual + first, (struct walk){s->given + first, s->stride},
                             (struct walk){x, 1}, n);
    return backward_error(largest_magnitude(residual, n), s->row_norm, largest_magnitude(x, n),
                          largest_magnitude(b, n));
}

// Returns the error of the refined x. One that is already within `enough` is left alone.
static double refine(const struct small_system *s, const double *b, double *x, double enough) {
    double residual[SMALL_SOLVE_ORDER];
    double candidate[SMALL_SOLVE_ORDER];
    struct refinement refinement = {.type = s->type, .order = s->n, .error = find_error(s, b, x, residual)};
    while (refinement.error > enough && refinement_continues(&refinement)) {
        add_solution(s, candidate, x, residual);
        if (refinement_accepts(&refinement, find_error(s, b, candidate, residual)))
            memcpy(x, candidate, (size_t)s->n * sizeof *x);
    }
    return refinement.error;
}

static void solve_sides(const struct small_system *s, const struct small_solve_call *call, int64_t problem,
                        struct solve_report *report) {
    double b[SMALL_SOLVE_ORDER];
    double x[SMALL_SOLVE_ORDER];
    for (int64_t side = 0; side < call->sides; side++) {
        for (int i = 0; i < s->n; i++)
            b[i] = load_real(call->b.data, s->type, problem * call->b.step + i * call->sides + side);
        add_solution(s, x, NULL, b);
        report->backward_error = max_or_nan(report->backward_error, refine(s, b, x, 0));
        for (int i = 0; i < s->n; i++)
            store_real(call->x, s->type, (problem * s->n + i) * call->sides + side, x[i]);
    }
}

// Scales, refines and writes one of a bundle's columns, which is column j of the inverse.
static double write_inverse_column(const struct small_system *s, const double *entries, int j, void *inverse,
                                   int64_t problem) {
    int n = s->n;
    double unit[SMALL_SOLVE_ORDER] = {0};
    double x[SMALL_SOLVE_ORDER];
    for (int i = 0; i < n; i++) {
        x[i] = rounded(
            s, times_power_of_two(entries[(ptrdiff_t)i * BUNDLE], s->col_exponents[i] + s->row_exponents[j]));
    }
    unit[j] = 1;
    double error = refine(s, unit, x, promised_error(s->type, n));
    for (int i = 0; i < n; i++)
        store_real(inverse, s->type, (problem * n + i) * n + j, x[i]);
    return error;
}

VECTORIZED static void invert(const struct small_system *s, void *inverse, int64_t problem,
                              struct solve_report *report) {
    double scaled_norm = 0;
    double given_norm = 0;
    _Alignas(64) double x[SMALL_SOLVE_ORDER][BUNDLE];
    for (int first = 0; first < s->n; first += BUNDLE) {
        int width = (int)min_size(BUNDLE, s->n - first);
        int exponents[BUNDLE] = {0};
        double scaled_sums[BUNDLE] = {0};
        double given_sums[BUNDLE] = {0};
        small_invert_bundle(s, first, x);
        for (int lane = 0; lane < width; lane++)
            exponents[lane] = s->row_exponents[s->row_at[first + lane]] - s->col_norm.exponent;
        for (int i = 0; i < s->n; i++)
#pragma omp simd
            for (int lane = 0; lane < BUNDLE; lane++) {
                scaled_sums[lane] += fabs(x[i][lane]);
                given_sums[lane] += branchless_ldexp(fabs(x[i][lane]), s->col_exponents[i] + exponents[lane]);
            }
        scaled_norm = max_or_nan(scaled_norm, largest_magnitude(scaled_sums, width));
        given_norm = max_or_nan(given_norm, largest_magnitude(given_sums, width));
        for (int lane = 0; inverse && lane < width; lane++)
            report->inverse_error = max_or_nan(
                report->inverse_error,
                write_inverse_column(s, &x[0][0] + lane, s->row_at[first + lane], inverse, problem));
    }
    report->scaled_rcond = reciprocal_condition(s->scaled_col_norm, scaled_norm);
    report->rcond = reciprocal_condition(s->col_norm.value, given_norm);
}

static void blank(void *output, const struct small_system *s, int64_t cols, int64_t problem) {
    if (output)
        matrix_blank(
            matrix_rows(matrix_dense(output, s->type, (problem + 1) * s->n, cols), problem * s->n, s->n));
}

static void solve_one(struct small_system *s, const struct small_solve_call *call, int64_t problem) {
    struct solve_report report = {0};
    small_load_and_scale(s, call->a, problem);
    if (small_factor(s, &report)) {
        solve_sides(s, call, problem, &report);
        invert(s, call->inverse, problem, &report);
    } else {
        blank(call->x, s, call->sides, problem);
        blank(call->inverse, s, s->n, problem);
    }
    report.has_grown = small_has_grown(s);
    solve_conclude_or_defer(report, s->type, s->n, call->scalars, problem);
}

void cpu_small_solve(struct backend *backend, const struct small_solve_call *call) {
    struct allocation *mark = backend_mark(backend);
    int64_t each = (call->order * call->order + 16) * (call->order + call->sides);
    int threads = (int)min_size(threads_for(backend, call->count * each), call->count);
    int padded = (int)round_up(call->order, BUNDLE);
    int stride = padded + BUNDLE / 2; // a power of two would crowd a row into a few sets of the cache
    int64_t square = call->order * stride;
    double *scratch = backend_alloc(backend, 3 * square * threads, sizeof(double));
    if (scratch) {
#pragma omp parallel num_threads(threads)
        {
            struct small_system s = {
                .n = (int)call->order, .padded = padded, .stride = stride, .type = call->a.type};
            s.given =
                memset(scratch + 3 * square * omp_get_thread_num(), 0, 3 * (size_t)square * sizeof(double));
            s.factors = s.given + square;
            s.rows = s.factors + square;
            for (struct thread_loop loop = thread_loop(backend, call->count, each + 100); loop_next(&loop);)
                solve_one(&s, call, loop.at);
        }
        backend_heed_stop(backend);
    }
    backend_release(backend, mark);
}
