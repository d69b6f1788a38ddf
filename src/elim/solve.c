#include "elim/solve.h"

#include "base/permutation.h"
#include "elim/real_system.h"

int64_t elim_solve_bytes(struct solve_problem problem, int ranks) {
    int64_t matrices = size_mul(2, elimination_bytes(problem.type, problem.order, problem.order, ranks));
    return size_add(matrices, real_system_side_bytes(problem, ranks));
}

static void measure(const struct real_system *system, struct norms norms) {
    const struct elimination *e = &system->e;
    e->kernels->measure(e->backend, system->given, norms);
    if (norms.of_columns) {
        comm_max(e->team->comm, norms.largest, e->cols);
        comm_sum(e->team->comm, norms.sums, e->cols);
    }
}

// `largest` and `sums` are scratch, of one double per row of A.
static void choose_row_scales(struct real_system *system, double *largest, double *sums) {
    const struct elimination *e = &system->e;
    int64_t local_rows = system->given.rows;
    measure(system, (struct norms){.largest = largest, .sums = sums});
    for (int64_t i = 0; i < e->rows; i++)
        sums[i] = 0;
    for (int64_t i = 0; i < local_rows; i++)
        sums[team_global_row(e->team, i)] = largest[i];
    comm_max(e->team->comm, sums, e->rows);
    double largest_entry = 0;
    for (int64_t i = 0; i < e->rows; i++) {
        system->row_exponents[i] = normalizing_exponent(sums[i]);
        largest_entry = fmax(largest_entry, sums[i]);
    }
    for (int64_t i = 0; i < local_rows; i++)
        system->local_row_exponents[i] = system->row_exponents[team_global_row(e->team, i)];
    system->row_norm.exponent = system->col_norm.exponent = normalizing_exponent(largest_entry);
}

static void measure_given(struct real_system *system, int32_t *exponents, double *largest, double *sums) {
    for (int64_t i = 0; i < system->given.rows; i++)
        exponents[i] = system->row_norm.exponent;
    measure(system, (struct norms){.row_exponents = exponents, .largest = largest, .sums = sums});
    for (int64_t i = 0; i < system->given.rows; i++)
        system->row_norm.value = fmax(system->row_norm.value, sums[i]);
    comm_max(system->e.team->comm, &system->row_norm.value, 1);
    measure(system,
            (struct norms){.of_columns = true, .row_exponents = exponents, .largest = largest, .sums = sums});
    for (int64_t j = 0; j < system->given.cols; j++)
        system->col_norm.value = fmax(system->col_norm.value, sums[j]);
}

static void choose_col_scales(struct real_system *system, int32_t *exponents, double *largest, double *sums) {
    for (int64_t i = 0; i < system->given.rows; i++)
        exponents[i] = system->local_row_exponents[i] + COLUMN_BIAS;
    measure(system,
            (struct norms){.of_columns = true, .row_exponents = exponents, .largest = largest, .sums = sums});
    for (int64_t j = 0; j < system->given.cols; j++) {
        int exponent = normalizing_exponent(largest[j]);
        system->col_exponents[j] = exponent + COLUMN_BIAS;
        system->scaled_col_norm = fmax(system->scaled_col_norm, times_power_of_two(sums[j], exponent));
    }
}

static bool load_and_factor(struct real_system *system, const struct team *team,
                            struct solve_problem problem) {
    struct backend *backend = team->backend;
    int64_t n = problem.order;
    int64_t sweep_width = max_size(real_system_side_block(problem, team->comm->size), CONDITION_VECTORS);
    system->e = elimination_start(team, (struct field){.type = problem.type}, n, n, n, sweep_width);
    system->local_row_exponents = backend_host_alloc(backend, n, sizeof(int32_t));
    system->row_exponents = backend_host_alloc(backend, n, sizeof(int32_t));
    system->col_exponents = backend_host_alloc(backend, n, sizeof(int32_t));
    int32_t *exponents = backend_host_alloc(backend, n, sizeof(int32_t));
    double *largest = backend_host_alloc(backend, n, sizeof(double));
    double *sums = backend_host_alloc(backend, n, sizeof(double));
    system->given = team_load_input(team, (struct input_columns){SOLVE_A, problem.type, n, 0, n});
    if (!team_agree(team))
        return false;

    choose_row_scales(system, largest, sums);
    measure_given(system, exponents, largest, sums);
    choose_col_scales(system, exponents, largest, sums);
    system->e.kernels->rescale(
        backend, system->e.a, system->given,
        (struct scaling){.rows = system->local_row_exponents, .cols = system->col_exponents});
    return elimination_forward(&system->e);
}

static void find_determinant(const struct real_system *system, struct solve_report *report) {
    const struct elimination *e = &system->e;
    bool negative = permutation_is_odd(e->pivot_rows, e->rank);
    int64_t exponents = 0;
    for (int64_t i = 0; i < e->rank; i++)
        exponents += system->row_exponents[i] + system->col_exponents[i];
    double log_sum = 0;
    for (const struct panel *panel = e->panels; panel < e->panels + e->panel_count; panel++) {
        struct matrix diagonal = matrix_cols(elimination_factors(e, panel), 0, 1);
        diagonal.stride++;
        struct matrix host = team_staging(e->team, STAGING_ROWS, diagonal.type, diagonal.rows, 1);
        backend_transfer(e->backend, host, diagonal);
        for (int64_t i = 0; i < host.rows; i++) {
            double pivot = load_real(host.data, host.type, i);
            negative ^= pivot < 0;
            log_sum += log(fabs(pivot));
        }
    }
    report->det_sign = negative ? -1 : 1;
    report->log_abs_det = log_sum - (double)exponents * LOG_OF_TWO;
}

void real_system_solve(const struct real_system *system, struct matrix b, struct matrix x) {
    const struct elimination *e = &system->e;
    for (int64_t i = 0; i < e->panel_count; i++)
        elimination_clear_below(e, &e->panels[i], b);
    for (int64_t i = e->panel_count - 1; i >= 0; i--) {
        const struct panel *panel = &e->panels[i];
        elimination_copy(e, matrix_rows(x, panel->col, panel->cols), elimination_clear_above(e, panel, b));
    }
}

static void write_solutions(const struct real_system *system, struct solve_problem problem,
                            struct solve_report *report) {
    find_determinant(system, report);
    real_system_estimate_condition(system, report);
    if (problem.wants_x)
        report->backward_error = real_system_write(system, problem, SOLVE_X);
    if (problem.wants_inverse)
        report->inverse_error = real_system_write(system, problem, SOLVE_INVERSE);
}

static void write_blanks(const struct team *team, struct solve_problem problem) {
    team_write_blank(team, SOLVE_X, problem.type, problem.order, problem.wants_x ? problem.sides : 0);
    team_write_blank(team, SOLVE_INVERSE, problem.type, problem.order,
                     problem.wants_inverse ? problem.order : 0);
}

struct solve_report elim_solve(const struct team *team, struct solve_problem problem) {
    struct allocation *mark = backend_mark(team->backend);
    struct real_system system = {0};
    struct solve_report report = {0};
    if (load_and_factor(&system, team, problem)) {
        bool singular = system.e.rank < problem.order;
        if (singular || !problem.wants_x)
            team_check_input(team,
                             (struct input_columns){SOLVE_B, problem.type, problem.order, 0, problem.sides});
        if (singular)
            write_blanks(team, problem);
        else
            write_solutions(&system, problem, &report);
        team_agree(team);
    }
    backend_release(team->backend, mark);
    return report;
}
