// Answering a double-precision problem from single-precision factors.
//
// Those are the factors of a nearby matrix, whose condition can be far better. So two probes are solved for
// beside b. The unit vector at the estimator's peak gives a true bound for rcond. A random vector has a share
// in every direction, and so shows any in which the matrix is nearer to singular than its factors are.
#include "linalg/krylov.h"
#include "util/draws.h"

enum { RANDOM_PROBE, PEAK_PROBE, PROBES };

// A probe's true norm may be this many times what the factors give, and the random one's ratio this many
// times the other's. Beyond that, the peak may well be in the wrong place.
static const double MOST_SURPRISE = 256;
static const double MOST_DISCORD = 8;
// Of the random probe's share in a direction, that its residual may hide.
static const double MOST_BLUR = 0x1p-16;

int64_t mixed_bytes(struct solve_problem problem) {
    int64_t cols = problem.sides + PROBES;
    return size_add(krylov_bytes(problem.type, problem.order, cols),
                    size_mul(problem.order, 5 * cols * dtype_size(problem.type)));
}

static void upload_probes(const struct elimination *e, int64_t peak_row, struct matrix probes) {
    struct matrix host = group_staging(e->group, STAGING_ROWS, probes.type, probes.rows, PROBES);
    matrix_zero(host);
    for (int64_t i = 0; i < host.rows; i++) {
        int64_t row = group_global_row(e->group, i);
        double *entries = matrix_row(host, i);
        entries[RANDOM_PROBE] = draw_real(0, row);
        entries[dtype_parts(host.type)] = row == peak_row;
    }
    backend_transfer(e->backend, probes, host);
}

// Scales b's rows as the matrix's are, and then each column to unit size, by `exponents`.
static void normalize(const struct real_system *system, struct matrix to, struct matrix b, double *norms,
                      int32_t *exponents) {
    const struct elimination *e = &system->e;
    e->kernels->measure(e->backend, b,
                        (struct norms){.of_columns = true,
                                       .row_exponents = system->local_row_exponents,
                                       .largest = norms,
                                       .sums = norms + b.cols});
    e->backend->ops->finish(e->backend);
    comm_max(e->group->comm, norms, b.cols);
    for (int64_t j = 0; j < b.cols; j++)
        exponents[j] = normalizing_exponent(norms[j]);
    e->kernels->rescale(e->backend, to, b, (struct scaling){system->local_row_exponents, exponents});
}

struct probe_norms {
    double largest[PROBES], sums[PROBES]; // of the solution for S
    double given_sums[PROBES];            // and for A, but for the row's scale
};

static struct probe_norms measure_probes(const struct real_system *system, struct matrix y) {
    const struct elimination *e = &system->e;
    struct matrix probes = matrix_cols(y, y.cols - PROBES, PROBES);
    struct probe_norms norms = {0};
    double unused[PROBES];
    e->kernels->measure(e->backend, probes, (struct norms){true, NULL, norms.largest, norms.sums});
    e->kernels->measure(e->backend, probes,
                        (struct norms){true, system->col_exponents, unused, norms.given_sums});
    e->backend->ops->finish(e->backend);
    return norms;
}

// Returns whether the probes bear the estimates out, and corrects rcond.
static bool confirm_condition(const struct real_system *system, int64_t peak_row, struct probe_norms found,
                              struct probe_norms rough, struct solve_report *report) {
    double residual = krylov_error(system->e.rows) * system->scaled_col_norm * found.largest[RANDOM_PROBE];
    int exponent = system->row_exponents[peak_row] - system->col_norm.exponent;
    double estimate = report->rcond;
    report->rcond = reciprocal_condition(system->col_norm.value,
                                         times_power_of_two(found.given_sums[PEAK_PROBE], exponent));
    double surprise = found.sums[RANDOM_PROBE] / rough.sums[RANDOM_PROBE];
    report->scaled_rcond /= fmax(surprise, 1);
    return surprise <= MOST_SURPRISE && surprise * report->rcond <= MOST_DISCORD * estimate &&
           report->rcond > 0 && residual * sqrt((double)system->e.rows) <= MOST_BLUR &&
           report->scaled_rcond >= MOST_SURPRISE * DBL_EPSILON;
}

bool mixed_write(const struct real_system *system, struct solve_problem problem,
                 struct solve_report *report) {
    const struct elimination *e = &system->e;
    struct backend *backend = e->backend;
    int64_t sides = problem.sides;
    struct matrix b = backend_matrix(backend, problem.type, e->a.rows, sides);
    struct matrix scaled = backend_matrix(backend, problem.type, e->a.rows, sides + PROBES);
    struct matrix y = backend_matrix(backend, problem.type, e->rows, sides + PROBES);
    struct matrix rough = backend_matrix(backend, problem.type, e->rows, sides + PROBES);
    struct matrix x = backend_matrix(backend, problem.type, e->rows, sides);
    double *norms = backend_host_alloc(backend, 2 * sides, sizeof *norms);
    int32_t *exponents = backend_host_alloc(backend, sides, sizeof *exponents);
    struct estimator estimator;
    if (!estimator_start(&estimator, system))
        return false;
    estimator_finish(&estimator, report);
    group_scatter(e->group, (struct input_columns){SOLVE_B, problem.type, e->rows, 0, sides}, b);
    if (!group_agree(e->group))
        return false;
    normalize(system, matrix_cols(scaled, 0, sides), b, norms, exponents);
    int64_t peak_row = estimator_peak_row(&estimator);
    upload_probes(e, peak_row, matrix_cols(scaled, sides, PROBES));
    if (!group_all(e->group, krylov_solve(system, scaled, y, rough)) ||
        !group_all(e->group, confirm_condition(system, peak_row, measure_probes(system, y),
                                               measure_probes(system, rough), report)))
        return false;

    for (int64_t j = 0; j < sides; j++)
        exponents[j] = -exponents[j];
    e->kernels->rescale(backend, x, matrix_cols(y, 0, sides),
                        (struct scaling){system->col_exponents, exponents});
    report->backward_error = real_system_check(system, b, x, problem.side_errors);
    if (!group_all(e->group, report->backward_error <= promised_error(problem.type, e->rows) / 4))
        return false;
    group_deliver(e->group, SOLVE_X, 0, 0, x);
    return true;
}
