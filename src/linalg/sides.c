// Right-hand sides, a block of columns at a time: solve, check with double-precision residuals, refine,
// write.
#include "linalg/real_system.h"

enum { PROBES = NARROW_COLS, MOST_SIDES = 65536, FEWEST_SIDES = 64, WIDENED_ROWS = 1024 };

// Buffers for the widest block. `local` ones have this rank's rows; the others are whole on every rank.
struct sides {
    const struct real_system *system;
    struct matrix local_b, local_scaled, local_placed, local_residual;
    struct matrix x, candidate, correction, wide_x;
    struct matrix wide_rows;
    double *norms, *errors; // the latter of each column, as last measured
    struct refinement *refinements;
    int64_t *accepted;
    int32_t *exponents;
    int64_t *diagonal;
};

static int64_t wide_size(struct solve_problem problem) {
    return dtype_size(dtype_in_double(problem.type));
}

int64_t real_system_side_block(struct solve_problem problem, int ranks) {
    int64_t widest = clamp_size(SIDE_BLOCK_BYTES / wide_size(problem) / max_size(problem.order, 1),
                                FEWEST_SIDES, MOST_SIDES);
    int64_t of_inverse = problem.wants_inverse ? ceil_div(problem.order, ranks) : 0;
    return clamp_size(max_size(problem.wants_x ? problem.sides : 0, of_inverse), PROBES, widest);
}

int64_t real_system_side_bytes(struct solve_problem problem, int ranks) {
    int64_t buffers = 4 * ceil_div(problem.order, ranks) + 4 * problem.order;
    return size_mul(size_mul(buffers, real_system_side_block(problem, ranks)), wide_size(problem));
}

static struct sides allocate_sides(const struct real_system *system, int64_t cols) {
    struct backend *backend = system->e.backend;
    enum dtype type = system->given.type;
    enum dtype factor_type = system->e.field.type;
    enum dtype wide_type = dtype_in_double(type);
    int64_t n = system->given.cols;
    int64_t local_rows = system->given.rows;
    struct sides sides = {.system = system};
    sides.local_b = backend_matrix(backend, type, local_rows, cols);
    sides.local_scaled = backend_matrix(backend, factor_type, local_rows, cols);
    sides.local_placed = backend_matrix(backend, factor_type, local_rows, cols);
    sides.local_residual = backend_matrix(backend, wide_type, local_rows, cols);
    sides.x = backend_matrix(backend, type, n, cols);
    sides.candidate = backend_matrix(backend, type, n, cols);
    sides.correction = backend_matrix(backend, factor_type, n, cols);
    sides.wide_x = backend_matrix(backend, wide_type, n, cols);
    sides.wide_rows = backend_matrix(
        backend, wide_type, type != wide_type && cols > NARROW_COLS ? min_size(WIDENED_ROWS, n) : 0, n);
    sides.norms = backend_host_alloc(backend, 4 * cols, sizeof(double));
    sides.errors = backend_host_alloc(backend, cols, sizeof(double));
    sides.refinements = backend_host_scratch(backend, cols, sizeof *sides.refinements);
    sides.accepted = backend_host_scratch(backend, cols, sizeof(int64_t));
    sides.exponents = backend_host_alloc(backend, cols, sizeof(int32_t));
    sides.diagonal = backend_host_alloc(backend, local_rows, sizeof(int64_t));
    return sides;
}

static struct matrix with_cols(struct matrix buffer, int64_t cols) {
    return matrix_dense(buffer.data, buffer.type, buffer.rows, cols);
}

static void convert(const struct sides *sides, struct matrix to, struct matrix from) {
    const struct elimination *e = &sides->system->e;
    e->kernels->rescale(e->backend, to, from, (struct scaling){0});
}

// c (-)= a·b in double precision, where a is of the working type and has at most n columns.
static void multiply_wide(const struct sides *sides, enum product product, struct matrix c, struct matrix a,
                          struct matrix b) {
    const struct elimination *e = &sides->system->e;
    if (a.type == c.type || c.cols <= NARROW_COLS) {
        e->kernels->multiply(e->backend, product, c, a, b);
        return;
    }
    for (int64_t row = 0; row < a.rows; row += WIDENED_ROWS) {
        int64_t rows = min_size(WIDENED_ROWS, a.rows - row);
        struct matrix wide = matrix_dense(sides->wide_rows.data, c.type, rows, a.cols);
        convert(sides, wide, matrix_rows(a, row, rows));
        e->kernels->multiply(e->backend, product, matrix_rows(c, row, rows), wide, b);
    }
}

// x (+)= A⁻¹·b
static void solve_into(const struct sides *sides, struct matrix x, struct matrix local_b, bool add) {
    const struct real_system *system = sides->system;
    const struct elimination *e = &system->e;
    struct matrix scaled = with_cols(sides->local_scaled, x.cols);
    struct matrix placed = with_cols(sides->local_placed, x.cols);
    struct matrix correction = elimination_holds_factors(e) ? placed : with_cols(sides->correction, x.cols);
    e->kernels->rescale(e->backend, scaled, local_b, (struct scaling){.rows = system->local_row_exponents});
    e->kernels->select(e->backend, placed, scaled,
                       (struct selection){.rows = placed.rows, .to_rows = e->position_of});
    real_system_solve(system, placed, correction);
    e->kernels->rescale(e->backend, x, correction,
                        (struct scaling){.rows = system->col_exponents, .add = add});
}

// The largest backward error of the columns of x. Turns `residual` from b into b - A·x. Both are wide.
static double residual_error(const struct sides *sides, struct matrix residual, struct matrix x) {
    const struct real_system *system = sides->system;
    const struct elimination *e = &system->e;
    double *b_norms = sides->norms;
    double *x_norms = b_norms + x.cols;
    double *residual_norms = x_norms + x.cols;
    double *unused_sums = residual_norms + x.cols;
    e->kernels->measure(e->backend, residual,
                        (struct norms){.of_columns = true, .largest = b_norms, .sums = unused_sums});
    multiply_wide(sides, PRODUCT_SUBTRACT, residual, system->given, x);
    e->kernels->measure(e->backend, x,
                        (struct norms){.of_columns = true, .largest = x_norms, .sums = unused_sums});
    e->kernels->measure(e->backend, residual,
                        (struct norms){.of_columns = true, .largest = residual_norms, .sums = unused_sums});
    e->backend->ops->finish(e->backend);
    comm_max(e->group->comm, sides->norms, 3 * x.cols);
    for (int64_t j = 0; j < x.cols; j++)
        sides->errors[j] = backward_error(residual_norms[j], system->row_norm, x_norms[j], b_norms[j]);
    // A rank with a fault may have other norms.
    comm_broadcast(e->group->comm, ROOT, sides->errors, x.cols * (int64_t)sizeof *sides->errors);
    double error = 0;
    for (int64_t j = 0; j < x.cols; j++)
        error = max_or_nan(error, sides->errors[j]);
    return error;
}

// Leaves the residual in local_residual.
static double full_error(const struct sides *sides, struct matrix local_b, struct matrix x) {
    struct matrix residual = with_cols(sides->local_residual, x.cols);
    convert(sides, residual, local_b);
    struct matrix wide_x = with_cols(sides->wide_x, x.cols);
    if (x.type != wide_x.type)
        convert(sides, wide_x, x);
    double error = residual_error(sides, residual, x.type == wide_x.type ? x : wide_x);
    if (!isnan(error))
        return error;

    // Near the ends of the range, it is that of a multiple of x and b.
    const struct elimination *e = &sides->system->e;
    const double *x_norms = sides->norms + x.cols;
    struct scaling scaling = {.cols = sides->exponents};
    for (int64_t j = 0; j < x.cols; j++)
        sides->exponents[j] = measurable_exponent(sides->system->row_norm, x_norms[j]);
    e->kernels->rescale(e->backend, residual, local_b, scaling);
    e->kernels->rescale(e->backend, wide_x, x, scaling);
    error = residual_error(sides, residual, wide_x);
    for (int64_t j = 0; j < x.cols; j++)
        sides->exponents[j] = -sides->exponents[j];
    e->kernels->rescale(e->backend, residual, residual, scaling);
    return error;
}

double real_system_check(const struct real_system *system, struct matrix local_b, struct matrix x,
                         double *errors) {
    struct allocation *mark = backend_mark(system->e.backend);
    struct sides sides = allocate_sides(system, x.cols);
    sides.errors = errors ? errors : sides.errors;
    double error = group_agree(system->e.group) ? full_error(&sides, local_b, x) : (double)NAN;
    backend_release(system->e.backend, mark);
    return error;
}

// The backward error of x·v as a solution for b·v, over a few vectors v of random signs. NULL is b = I.
static double probed_error(const struct sides *sides, const struct matrix *local_b, struct matrix x) {
    const struct elimination *e = &sides->system->e;
    struct allocation *mark = backend_mark(e->backend);
    struct matrix probes = backend_matrix(e->backend, sides->wide_x.type, x.cols, PROBES);
    struct matrix host = group_staging(e->group, STAGING_ROWS, probes.type, x.cols, PROBES);
    matrix_zero(host);
    uint64_t state = 1;
    for (int64_t i = 0; i < x.cols * PROBES; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        ((double *)host.data)[i * dtype_parts(host.type)] = state >> 63 ? -1 : 1;
    }
    backend_transfer(e->backend, probes, host);
    struct matrix probed_b = with_cols(sides->local_residual, PROBES);
    struct matrix probed_x = with_cols(sides->wide_x, PROBES);
    if (local_b)
        multiply_wide(sides, PRODUCT_SET, probed_b, *local_b, probes);
    else
        backend_copy(e->backend, probed_b, probes);
    multiply_wide(sides, PRODUCT_SET, probed_x, x, probes);
    backend_release(e->backend, mark);
    return residual_error(sides, probed_b, probed_x);
}

static bool any_continues(const struct refinement *refinements, int64_t count) {
    for (int64_t j = 0; j < count; j++)
        if (refinement_continues(&refinements[j]))
            return true;
    return false;
}

// Copies the columns of `candidate` that are wanted and better.
static void keep_improved(const struct sides *sides, struct matrix x, struct matrix candidate) {
    const struct elimination *e = &sides->system->e;
    int64_t count = 0;
    for (int64_t j = 0; j < x.cols; j++)
        if (refinement_continues(&sides->refinements[j]) &&
            refinement_accepts(&sides->refinements[j], sides->errors[j]))
            sides->accepted[count++] = j;
    if (count == x.cols) {
        backend_copy(e->backend, x, candidate);
        return;
    }
    struct matrix packed = matrix_dense(sides->wide_x.data, x.type, x.rows, count);
    e->kernels->select(e->backend, packed, candidate,
                       (struct selection){x.rows, .from_cols = sides->accepted});
    e->kernels->select(e->backend, x, packed, (struct selection){x.rows, .to_cols = sides->accepted});
}

// Each column by its own rule, since they may be different problems'. Returns the largest error.
static double refine(const struct sides *sides, struct matrix local_b, struct matrix x, double enough) {
    struct matrix candidate = with_cols(sides->candidate, x.cols);
    full_error(sides, local_b, x);
    for (int64_t j = 0; j < x.cols; j++)
        sides->refinements[j] = (struct refinement){x.type, x.rows, enough, .error = sides->errors[j]};
    while (any_continues(sides->refinements, x.cols)) {
        backend_copy(sides->system->e.backend, candidate, x);
        solve_into(sides, candidate, with_cols(sides->local_residual, x.cols), true);
        full_error(sides, local_b, candidate);
        keep_improved(sides, x, candidate);
    }
    double error = 0;
    for (int64_t j = 0; j < x.cols; j++)
        error = max_or_nan(error, sides->refinements[j].error);
    return error;
}

static double write_block(const struct sides *sides, int output, int64_t first_col, int64_t cols,
                          double enough) {
    const struct elimination *e = &sides->system->e;
    struct matrix local_b = with_cols(sides->local_b, cols);
    struct matrix x = with_cols(sides->x, cols);
    if (output == SOLVE_X) {
        group_scatter(e->group, (struct input_columns){SOLVE_B, x.type, x.rows, first_col, cols}, local_b);
    } else {
        for (int64_t i = 0; i < local_b.rows; i++)
            sides->diagonal[i] = group_global_row(e->group, i) - first_col;
        e->kernels->indicator(e->backend, local_b, sides->diagonal);
    }
    solve_into(sides, x, local_b, false);
    double error = output == SOLVE_INVERSE ? probed_error(sides, &local_b, x) : (double)NAN;
    if (!(error <= promised_error(x.type, x.rows)))
        error = refine(sides, local_b, x, enough);
    group_deliver(e->group, output, 0, first_col, x);
    return error;
}

// With the unit vectors in pivot order, L⁻¹ is triangular, which saves a third of the work.
static void invert_lower(const struct elimination *e, struct matrix work) {
    for (int64_t i = 0; i < e->rows; i++)
        e->indices[i] = i;
    e->kernels->indicator(e->backend, work, e->indices);
    int64_t step = clamp_size(round_up(e->rows / 8, ROW_BLOCK), CPU_PANEL, INVERSE_STEP);
    for (int64_t first = 0; first < e->rows; first += step) {
        int64_t rows = min_size(step, e->rows - first);
        int64_t end = first + rows;
        backend_heed_stop(e->backend);
        struct matrix solved = matrix_block(work, first, 0, rows, end);
        e->kernels->solve_triangle(e->backend, TRIANGLE_LOWER, matrix_block(e->a, first, first, rows, rows),
                                   solved);
        elimination_multiply(e, PRODUCT_SUBTRACT, matrix_block(work, end, 0, e->rows - end, end),
                             matrix_block(e->a, end, first, e->rows - end, rows), solved);
    }
}

static bool can_invert_whole(const struct real_system *system) {
    const struct elimination *e = &system->e;
    return elimination_holds_factors(e) && system->mixing.steps == 0 &&
           backend_has_room(e->backend, size_add(size_mul(2, matrix_bytes(e->a)), SIDE_BLOCK_BYTES));
}

// The inverse in one piece, newly allocated and not yet checked: S⁻¹ = U⁻¹·L⁻¹·P.
static struct matrix invert_whole(const struct real_system *system) {
    const struct elimination *e = &system->e;
    struct matrix inverse = backend_matrix(e->backend, e->a.type, e->rows, e->rows);
    struct allocation *mark = backend_mark(e->backend);
    struct matrix work = backend_matrix(e->backend, e->a.type, e->rows, e->rows);
    if (!backend_failed(e->backend)) {
        invert_lower(e, work);
        e->kernels->solve_triangle(e->backend, TRIANGLE_UPPER, e->a, work);
        e->kernels->select(e->backend, inverse, work,
                           (struct selection){.rows = e->rows, .from_cols = e->position_of});
        e->kernels->rescale(e->backend, inverse, inverse,
                            (struct scaling){.rows = system->col_exponents, .cols = system->row_exponents});
    }
    backend_release(e->backend, mark);
    return inverse;
}

// Writes nothing if the inverse needs refining, and then returns an error above the promise.
static double write_whole_inverse(const struct real_system *system) {
    const struct process_group *group = system->e.group;
    struct allocation *mark = backend_mark(group->backend);
    struct matrix inverse = invert_whole(system);
    struct sides sides = allocate_sides(system, PROBES);
    double error = group_agree(group) ? probed_error(&sides, NULL, inverse) : 0;
    if (error <= promised_error(inverse.type, inverse.rows))
        group_deliver(group, SOLVE_INVERSE, 0, 0, inverse);
    backend_release(group->backend, mark);
    return error;
}

double real_system_write(const struct real_system *system, struct solve_problem problem, int output) {
    if (output == SOLVE_INVERSE && can_invert_whole(system)) {
        double error = write_whole_inverse(system);
        if (error <= promised_error(problem.type, problem.order))
            return error;
    }
    const struct process_group *group = system->e.group;
    struct allocation *mark = backend_mark(group->backend);
    int64_t total = output == SOLVE_X && problem.order > 0 ? problem.sides : problem.order;
    int64_t block = real_system_side_block(problem, group->comm->size);
    struct sides sides = allocate_sides(system, block);
    double error = 0;
    for (int64_t col = 0; col < total && group_agree(group); col += block) {
        int64_t cols = min_size(block, total - col);
        error =
            max_or_nan(error, write_block(&sides, output, col, cols, output == SOLVE_X ? problem.enough : 0));
        for (int64_t j = 0; j < cols && output == SOLVE_X && problem.side_errors; j++)
            problem.side_errors[col + j] = sides.refinements[j].error;
    }
    backend_release(group->backend, mark);
    return error;
}
