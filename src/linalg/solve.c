#include "linalg/solve.h"

#include "linalg/real_system.h"
#include "util/permutation.h"

#include <complex.h>

static bool may_factor_in_single(struct solve_problem problem) {
    return problem.is_mixed && dtype_of_part(problem.type) == DTYPE_F64 && problem.wants_x &&
           !problem.wants_inverse && problem.sides > 0 && problem.sides <= MIXED_SIDES;
}

int64_t elim_solve_bytes(struct solve_problem problem, int ranks) {
    int64_t matrices =
        size_mul(2, elimination_bytes(real_field(problem.type), problem.order, problem.order, ranks));
    int64_t of_sides = real_system_side_bytes(problem, ranks);
    return size_add(matrices, size_add(of_sides, may_factor_in_single(problem) ? mixed_bytes(problem) : 0));
}

static void measure(const struct real_system *system, struct norms norms) {
    const struct elimination *e = &system->e;
    e->kernels->measure(e->backend, system->given, norms);
    e->backend->ops->finish(e->backend);
    if (norms.of_columns) {
        comm_sum(e->group->comm, norms.plain_sums, e->cols);
        comm_max(e->group->comm, norms.largest, e->cols);
        comm_sum(e->group->comm, norms.sums, e->cols);
    }
}

// One entry per row of A in each.
struct scratch {
    double *largest, *sums, *more;
    int32_t *exponents;
};

static double largest_of(const double *values, int64_t count) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = values[i] > largest ? values[i] : largest;
    return largest;
}

// Needs the row sums of A as given, and sums again only if those overflowed.
static void find_row_norm(struct real_system *system, struct scratch scratch) {
    int64_t local_rows = system->given.rows;
    struct scaled_norm *norm = &system->row_norm;
    norm->value = times_power_of_two(largest_of(scratch.sums, local_rows), norm->exponent);
    if (isinf(norm->value)) {
        for (int64_t i = 0; i < local_rows; i++)
            scratch.exponents[i] = norm->exponent;
        measure(system, (struct norms){.row_exponents = scratch.exponents,
                                       .largest = scratch.largest,
                                       .sums = scratch.sums});
        norm->value = largest_of(scratch.sums, local_rows);
    }
    comm_max(system->e.group->comm, &norm->value, 1);
}

static void choose_row_scales(struct real_system *system, struct scratch scratch) {
    const struct elimination *e = &system->e;
    double *of_all_rows = scratch.more;
    measure(system, (struct norms){.largest = scratch.largest, .sums = scratch.sums});
    for (int64_t i = 0; i < system->given.rows; i++) {
        of_all_rows[e->row_at[i]] = scratch.largest[i];
        system->local_row_exponents[i] = normalizing_exponent(scratch.largest[i]);
    }
    comm_max(e->group->comm, of_all_rows, e->rows);
    for (int64_t i = 0; i < e->rows; i++)
        system->row_exponents[i] = normalizing_exponent(of_all_rows[i]);
    system->row_norm.exponent = system->col_norm.exponent =
        normalizing_exponent(largest_of(of_all_rows, e->rows));
    find_row_norm(system, scratch);
}

static void choose_col_scales(struct real_system *system, struct scratch scratch) {
    for (int64_t i = 0; i < system->given.rows; i++)
        scratch.exponents[i] = system->local_row_exponents[i] + COLUMN_BIAS;
    measure(system, (struct norms){.of_columns = true,
                                   .row_exponents = scratch.exponents,
                                   .largest = scratch.largest,
                                   .sums = scratch.sums,
                                   .plain_sums = scratch.more,
                                   .plain_exponent = system->col_norm.exponent});
    for (int64_t j = 0; j < system->given.cols; j++) {
        int exponent = normalizing_exponent(scratch.largest[j]);
        system->col_exponents[j] = exponent + COLUMN_BIAS;
        scratch.sums[j] = times_power_of_two(scratch.sums[j], exponent);
    }
    system->scaled_col_norm = largest_of(scratch.sums, system->given.cols);
    system->col_norm.value = largest_of(scratch.more, system->given.cols);
}

static bool load_and_factor(struct real_system *system, const struct process_group *group,
                            struct solve_problem problem, enum dtype factor_type, bool mixes) {
    struct backend *backend = group->backend;
    int64_t n = problem.order;
    int64_t side_width = max_size(real_system_side_block(problem, group->comm->size), CONDITION_VECTORS);
    system->e = elimination_start(group, real_field(factor_type), n, n, n, side_width);
    if (dtype_size(factor_type) < dtype_size(problem.type))
        system->e.update = PRODUCT_ROUGH_UPDATE;
    if (mixes)
        system->mixing = mixing_start(backend, system->e.field.type, n);
    system->local_row_exponents = backend_host_alloc(backend, n, sizeof(int32_t));
    system->row_exponents = backend_host_alloc(backend, n, sizeof(int32_t));
    system->col_exponents = backend_host_alloc(backend, n, sizeof(int32_t));
    struct scratch scratch = {
        backend_host_alloc(backend, n, sizeof(double)), backend_host_alloc(backend, n, sizeof(double)),
        backend_host_alloc(backend, n, sizeof(double)), backend_host_alloc(backend, n, sizeof(int32_t))};
    system->given = group_load_input(group, (struct input_columns){SOLVE_A, problem.type, n, 0, n});
    if (!group_agree(group))
        return false;

    choose_row_scales(system, scratch);
    choose_col_scales(system, scratch);
    system->e.kernels->rescale(
        backend, system->e.a, system->given,
        (struct scaling){.rows = system->local_row_exponents, .cols = system->col_exponents});
    if (mixes)
        mix_columns(&system->mixing, system->e.a);
    return elimination_forward(&system->e);
}

static void find_determinant(const struct real_system *system, struct solve_report *report) {
    const struct elimination *e = &system->e;
    double complex sign = permutation_is_odd(e->pivot_rows, e->rank) ? -1 : 1;
    int64_t exponents = 0;
    for (int64_t i = 0; i < e->rank; i++)
        exponents += system->row_exponents[i] + system->col_exponents[i];
    double log_sum = 0;
    bool whole = elimination_holds_factors(e);
    for (int64_t block = 0; block < (whole ? 1 : e->panel_count); block++) {
        struct matrix diagonal = matrix_cols(whole ? e->a : elimination_factors(e, &e->panels[block]), 0, 1);
        diagonal.stride++;
        struct matrix host = group_staging(e->group, STAGING_ROWS, diagonal.type, diagonal.rows, 1);
        backend_transfer(e->backend, host, diagonal);
        for (int64_t i = 0; i < host.rows; i++) {
            enum dtype part = dtype_of_part(host.type);
            double real = load_real(matrix_row(host, i), part, 0);
            double imag = dtype_is_complex(host.type) ? load_real(matrix_row(host, i), part, 1) : 0;
            double magnitude = imag == 0 ? fabs(real) : hypot(real, imag);
            sign *= imag == 0 ? (real < 0 ? -1 : 1) : (real + imag * I) / magnitude;
            log_sum += log(magnitude);
        }
    }
    report->det_sign = creal(sign) / cabs(sign);
    report->det_sign_imag = cimag(sign) / cabs(sign) + 0.0; // and not -0
    report->log_abs_det = log_sum - (double)exponents * LOG_OF_TWO;
}

static void solve_with_factors(const struct elimination *e, struct matrix b, struct matrix x) {
    if (elimination_holds_factors(e)) {
        e->kernels->solve_triangle(e->backend, TRIANGLE_LOWER, e->a, b);
        e->kernels->solve_triangle(e->backend, TRIANGLE_UPPER, e->a, b);
        if (x.data != b.data)
            backend_copy(e->backend, x, b);
        return;
    }
    for (const struct panel *panel = e->panels; panel < e->panels + e->panel_count; panel++)
        elimination_subtract_below(e, PRODUCT_SUBTRACT, panel, b,
                                   elimination_reduce_pivot_rows(e, panel, b, 0));
    for (int64_t i = e->panel_count - 1; i >= 0; i--) {
        const struct panel *panel = &e->panels[i];
        backend_copy(e->backend, matrix_rows(x, panel->col, panel->cols),
                     elimination_clear_above(e, panel, b));
    }
}

void real_system_solve(const struct real_system *system, struct matrix b, struct matrix x) {
    solve_with_factors(&system->e, b, x);
    mix_rows(&system->mixing, x, false);
}

static void write_solutions(const struct real_system *system, struct solve_problem problem,
                            struct solve_report *report) {
    struct estimator estimator;
    if (!estimator_start(&estimator, system))
        return;
    find_determinant(system, report);
    if (problem.wants_x)
        report->backward_error = real_system_write(system, problem, SOLVE_X);
    if (problem.wants_inverse)
        report->inverse_error = real_system_write(system, problem, SOLVE_INVERSE);
    estimator_finish(&estimator, report);
}

static void write_blanks(const struct process_group *group, struct solve_problem problem) {
    group_write_blank(group, SOLVE_X, problem.type, problem.order, problem.wants_x ? problem.sides : 0);
    group_write_blank(group, SOLVE_INVERSE, problem.type, problem.order,
                      problem.wants_inverse ? problem.order : 0);
}

struct attempt {
    struct solve_report report;
    bool is_singular;
};

// Writes nothing if the pivots grow, unless it mixes the columns.
static struct attempt attempt_solve(const struct process_group *group, struct solve_problem problem,
                                    bool mixes) {
    const double mixed_slack = 16; // mixed columns grow as those of an orthogonal matrix do, near the limit
    struct allocation *mark = backend_mark(group->backend);
    struct real_system system = {0};
    struct attempt attempt = {0};
    if (load_and_factor(&system, group, problem, mixes ? dtype_in_double(problem.type) : problem.type,
                        mixes)) {
        attempt.is_singular = system.e.rank < problem.order;
        attempt.report.has_grown =
            !(elimination_growth(&system.e) <= growth_limit(problem.order) * (mixes ? mixed_slack : 1));
        bool writes = mixes || !attempt.report.has_grown;
        if (writes && (attempt.is_singular || !problem.wants_x))
            group_check_input(group,
                              (struct input_columns){SOLVE_B, problem.type, problem.order, 0, problem.sides});
        if (writes && attempt.is_singular)
            write_blanks(group, problem);
        else if (writes)
            write_solutions(&system, problem, &attempt.report);
        group_agree(group);
    }
    backend_release(group->backend, mark);
    return attempt;
}

static bool attempt_in_single(const struct process_group *group, struct solve_problem problem,
                              struct solve_report *report) {
    struct backend *backend = group->backend;
    if (!may_factor_in_single(problem) ||
        !group_all(group, problem.order >= backend->ops->elim->mixed_order(backend)))
        return false;
    struct allocation *mark = backend_mark(backend);
    struct real_system system = {0};
    bool is_solved = load_and_factor(&system, group, problem,
                                     dtype_is_complex(problem.type) ? DTYPE_C64 : DTYPE_F32, false) &&
                     system.e.rank == problem.order && mixed_write(&system, problem, report);
    is_solved &= group_agree(group);
    backend_release(backend, mark);
    return is_solved;
}

struct solve_report elim_solve(const struct process_group *group, struct solve_problem problem) {
    struct solve_report refined = {.det_sign = 1};
    if (attempt_in_single(group, problem, &refined))
        return refined;
    struct attempt plain = attempt_solve(group, problem, false);
    if (!plain.report.has_grown || backend_failed(group->backend))
        return plain.report;
    struct solve_report report = attempt_solve(group, problem, true).report;
    // Mixing rounds every entry, which can make a singular matrix seem this far from singular.
    if (report.scaled_rcond < promised_error(DTYPE_F64, problem.order))
        report.scaled_rcond = 0;
    if (!plain.is_singular || report.scaled_rcond > 0)
        return report;
    write_blanks(group, problem);
    group_agree(group);
    return (struct solve_report){0};
}
