// Benchmark rows of the kind `solve`: uniform random matrices, checked by their float64 residuals.
#include "core/kernels/accuracy.h"
#include "jobs/common/tools/bench_case.h"
#include "linalg/solve.h"
#include "util/draws.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>

enum { ONE_SIDE, INVERSE };
enum { PROBES = 2 };

static const struct bench_row rows[] = {{"solve-f64-1024", LIST_BOTH, 1, 1024, 1024, DTYPE_F64},
                                        {"solve-f32-1024", LIST_BOTH, 1, 1024, 1024, DTYPE_F32},
                                        {"solve-f64-4096", LIST_BOTH, 1, 4096, 4096, DTYPE_F64},
                                        {"solve-f64-16384", LIST_GPU, 1, 16384, 16384, DTYPE_F64},
                                        {"solve-f64-32768", LIST_GPU, 1, 32768, 32768, DTYPE_F64},
                                        {"solve-f64-65536", LIST_HUGE, 1, 65536, 65536, DTYPE_F64},
                                        {"inverse-f64-2048", LIST_CPU, 1, 2048, 2048, DTYPE_F64, INVERSE},
                                        {"inverse-f64-16384", LIST_GPU, 1, 16384, 16384, DTYPE_F64, INVERSE},
                                        {"batch-f64-100000x8", LIST_CPU, 100000, 8, 8, DTYPE_F64},
                                        {"batch-f64-10000x32", LIST_CPU, 10000, 32, 32, DTYPE_F64},
                                        {"batch-f64-1000x128", LIST_CPU, 1000, 128, 128, DTYPE_F64},
                                        {"batch-f64-64x512", LIST_CPU, 64, 512, 512, DTYPE_F64},
                                        {"batch-f64-1000000x8", LIST_GPU, 1000000, 8, 8, DTYPE_F64},
                                        {"batch-f64-100000x32", LIST_GPU, 100000, 32, 32, DTYPE_F64},
                                        {"batch-f64-10000x128", LIST_GPU, 10000, 128, 128, DTYPE_F64},
                                        {"batch-f64-2000x256", LIST_GPU, 2000, 256, 256, DTYPE_F64},
                                        {"batch-f64-500x512", LIST_GPU, 500, 512, 512, DTYPE_F64},
                                        {"batch-f64-64x1024", LIST_GPU, 64, 1024, 1024, DTYPE_F64},
                                        {"batch-f64-16x2000", LIST_GPU, 16, 2000, 2000, DTYPE_F64},
                                        {0}};

static void describe(const struct bench_row *row, struct job_record *record) {
    record->sources[SOLVE_A] = bench_source(row, row->type, 2);
    if (row->variant == INVERSE)
        return;
    // With its last axis spelt out, b cannot be taken for one matrix that the batch shares.
    struct bench_row column = *row;
    column.cols = 1;
    record->sources[SOLVE_B] = bench_source(&column, row->type, 2);
}

static struct bench_work work(const struct bench_row *row, bool on_gpu) {
    (void)on_gpu;
    double n = (double)row->rows;
    return (struct bench_work){2 * n * n * (row->variant == INVERSE ? n : n / 3 + 1),
                               row->type == DTYPE_F32 ? PEAK_F32 : PEAK_F64, 1};
}

// Sequence SOLVE_A is the matrix. Those from SOLVE_B on are right-hand sides.
static inline double entry(enum dtype type, int sequence, int64_t index) {
    double value = draw_real(draw_word(0, sequence), index);
    return type == DTYPE_F32 ? (double)(float)value : value;
}

static void generate(const struct bench_row *row, int input, int64_t line, void *data) {
    enum dtype type = row->type;
    int64_t cols = input == SOLVE_A ? row->cols : 1;
    for (int64_t j = 0; j < cols; j++)
        store_real(data, type, j, entry(type, input, line * cols + j));
}

// The solutions for one sequence of right-hand sides: x as it is, or the inverse times them.
static void read_solutions(const struct bench_case *bench, int side, double *x) {
    bool inverts = bench->row.variant == INVERSE;
    int64_t n = bench->row.rows;
    for (int64_t line = 0; line < bench->count * n;) {
        struct matrix host =
            bench_case_output_lines(bench, inverts ? SOLVE_INVERSE : SOLVE_X, line, bench->count * n - line);
#pragma omp parallel for num_threads(bench->backend->threads)
        for (int64_t i = 0; i < host.rows; i++) {
            int64_t first = (bench->first + (line + i) / n) * n;
            double sum = 0;
            for (int64_t j = 0; j < host.cols; j++)
                sum += load_real(matrix_row(host, i), host.type, j) *
                       (inverts ? entry(host.type, side, first + j) : 1);
            x[line + i] = sum;
        }
        line += host.rows;
    }
}

struct line_check {
    double residual, norm;
};

static struct line_check check_line(const struct bench_row *row, int side, int64_t line, const double *x) {
    struct line_check check = {entry(row->type, side, line), 0};
    for (int64_t j = 0; j < row->cols; j++) {
        double a = entry(row->type, SOLVE_A, line * row->cols + j);
        check.residual -= a * x[j];
        check.norm += fabs(a);
    }
    return check;
}

// ‖b - A·x‖ / (‖A‖·‖x‖ + ‖b‖) of one problem, or NaN.
static double error_of(const struct bench_row *row, int side, int64_t first_line, const double *x,
                       const struct line_check *checks) {
    double residual = 0;
    double a_norm = 0;
    double x_norm = 0;
    double b_norm = 0;
    for (int64_t i = 0; i < row->rows; i++) {
        residual = max_or_nan(residual, fabs(checks[i].residual));
        a_norm = max_or_nan(a_norm, checks[i].norm);
        x_norm = max_or_nan(x_norm, fabs(x[i]));
        b_norm = max_or_nan(b_norm, fabs(entry(row->type, side, first_line + i)));
    }
    return residual / (a_norm * x_norm + b_norm);
}

static void verify_side(struct bench_case *bench, int side, double *x, struct line_check *checks) {
    const struct bench_row *row = &bench->row;
    int64_t n = row->rows;
    read_solutions(bench, side, x);
#pragma omp parallel for num_threads(bench->backend->threads)
    for (int64_t line = 0; line < bench->count * n; line++)
        checks[line] = check_line(row, side, bench->first * n + line, x + line / n * n);
    double promise = promised_error(row->type, n);
    for (int64_t i = 0; i < bench->count; i++) {
        double error = error_of(row, side, (bench->first + i) * n, x + i * n, checks + i * n);
        if (!(error <= promise)) {
            bench_case_fail(bench,
                            strbuf_format("problem %" PRId64 " has a backward error of %.1e, above %.1e",
                                          bench->first + i, error, promise));
            return;
        }
    }
}

static void verify_scalar_is_written(struct bench_case *bench, int output) {
    bool finite = true;
    for (int64_t line = 0; line < bench->count;) {
        struct matrix host = bench_case_output_lines(bench, output, line, bench->count - line);
        for (int64_t i = 0; i < host.rows; i++)
            finite &= isfinite(load_real(host.data, host.type, i)) != 0;
        line += host.rows;
    }
    if (!finite)
        bench_case_fail(bench,
                        strbuf_format("%s is not finite", kind_of(&bench->job)->schema.outputs[output].name));
}

static void verify(struct bench_case *bench) {
    // A random matrix can be ill-conditioned by the standards of float32.
    for (int64_t i = 0; i < bench->count; i++)
        if (bench->status_codes[i] != STATUS_OK &&
            (bench->status_codes[i] != STATUS_ILL_CONDITIONED || bench->row.type != DTYPE_F32))
            bench_case_fail(bench, strbuf_format("problem %" PRId64 " has the status %s", bench->first + i,
                                                 status_name(bench->status_codes[i])));
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (bench->job.outputs[output].present && bench->job.outputs[output].axes == 0)
            verify_scalar_is_written(bench, output);
    int64_t lines = bench->count * bench->row.rows;
    double *x = backend_host_alloc(bench->backend, lines, sizeof *x);
    struct line_check *checks = backend_host_alloc(bench->backend, lines, sizeof *checks);
    for (int probe = 0; probe < (bench->row.variant == INVERSE ? PROBES : 1) && x && checks; probe++)
        verify_side(bench, SOLVE_B + probe, x, checks);
}

const struct bench_table solve_bench = {.rows = rows,
                                        .resident_outputs = {[SOLVE_X] = true, [SOLVE_INVERSE] = true},
                                        .resident_batch_outputs = ~0U,
                                        .describe = describe,
                                        .work = work,
                                        .generate = generate,
                                        .verify = verify};
