// The kind `rref`: elimination over GF(p).
#include "jobs/common/batch.h"
#include "jobs/common/fold.h"
#include "jobs/common/moduli.h"
#include "jobs/common/shapes.h"
#include "jobs/rref/fields.h"
#include "linalg/elimination.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { OPTION_RHS, OPTION_MAX_NULLITY };

static void shape_outputs(struct job_record *record) {
    struct job *job = &record->job;
    int64_t rows = job->inputs[RREF_A].rows;
    int64_t cols = job->inputs[RREF_A].cols;
    enum dtype type = residue_type(&record->sources[RREF_MODULUS]);
    job->derived[0] = type;
    shape_scalar_output(job, RREF_RANK, DTYPE_I64);
    shape_vector_output(job, RREF_PIVOT_COLS, DTYPE_I64, min_size(rows, cols));
    shape_vector_output(job, RREF_PIVOT_ROWS, DTYPE_I64, min_size(rows, cols));
    if (rows == cols)
        shape_scalar_output(job, RREF_DET, type);
    if (output_is_wanted(record, RREF_RREF, true))
        shape_matrix_output(job, RREF_RREF, type, rows, cols);
    if (output_is_wanted(record, RREF_X, job->inputs[RREF_B].present))
        shape_solution_output(job, RREF_X, type, cols, RREF_B);
    if (output_is_wanted(record, RREF_INVERSE, false))
        shape_matrix_output(job, RREF_INVERSE, type, rows, cols);
    if (output_is_wanted(record, RREF_NULLSPACE, false))
        shape_matrix_output(job, RREF_NULLSPACE, type, job->options[OPTION_MAX_NULLITY], cols);
}

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    const struct source *sources = record->sources;
    bool valid = shape_input(record, RREF_A, 2, integer_type(&sources[RREF_A]));
    valid &= shape_sides(record, RREF_A, RREF_B, OPTION_RHS, integer_type(&sources[RREF_B]));
    valid &= shape_input(record, RREF_MODULUS, 0, integer_type(&sources[RREF_MODULUS]));
    bool square = job->inputs[RREF_A].rows == job->inputs[RREF_A].cols;
    valid &= output_is_possible(record, RREF_X, sources[RREF_B].present, "the input b");
    valid &= output_is_possible(record, RREF_DET, square, "a square matrix");
    valid &= output_is_possible(record, RREF_INVERSE, square, "a square matrix");
    if (!record->option_given[OPTION_MAX_NULLITY])
        job->options[OPTION_MAX_NULLITY] = job->inputs[RREF_A].cols;
    if (job->options[OPTION_MAX_NULLITY] < 0)
        return job_error(record, "max_nullity", "is %" PRId64 "; it must be at least 0",
                         job->options[OPTION_MAX_NULLITY]);
    if (valid)
        shape_outputs(record);
    return valid;
}

// Without its prime.
static struct rref_problem problem_of(const struct job *job) {
    struct rref_problem problem = {.field = prime_field((enum dtype)job->derived[0], (struct modulus){0}),
                                   .a_type = job->inputs[RREF_A].type,
                                   .b_type = job->inputs[RREF_B].type,
                                   .rows = job->inputs[RREF_A].rows,
                                   .cols = job->inputs[RREF_A].cols,
                                   .sides = job->inputs[RREF_B].cols,
                                   .nullspace_rows = job->options[OPTION_MAX_NULLITY]};
    for (int output = 0; output < RREF_OUTPUTS; output++)
        problem.wanted[output] = job->outputs[output].present;
    return problem;
}

static double cost(const struct job *job) {
    struct rref_problem problem = problem_of(job);
    double pivots = (double)min_size(problem.rows, problem.cols);
    double sides = (double)rref_used_sides(&problem);
    double sharers = (double)clamp_size(job->count, 1, job_fold(job));
    return (double)problem.rows * (((double)rref_width(&problem) - sides) / sharers + sides) * (pivots + 10) *
           (problem.field.type == DTYPE_U64 ? 16 : 4);
}

static struct memory_use memory(struct workload workload) {
    struct rref_problem problem = problem_of(workload.job);
    problem.sides = size_mul(problem.sides, folded_count(workload));
    return elimination_memory(workload, elim_rref_bytes(&problem, workload.ranks));
}

static void screen(const struct job *job, struct stretch stretch, struct statuses *statuses,
                   int64_t problem) {
    if (stretch.input == RREF_MODULUS)
        modulus_check(job, RREF_MODULUS, stretch.values, true, statuses, problem);
}

// At full rank.
static struct cost_model cost_model(const struct job *job, bool on_gpu) {
    struct rref_problem problem = problem_of(job);
    double rows = (double)problem.rows;
    double width = (double)rref_width(&problem);
    double rank = (double)min_size(problem.rows, problem.cols);
    double forward = rank * (rows * width - (rows + width) * rank / 2 + rank * rank / 3);
    double backward = rank * rank * (width - rank) / 2;
    bool wide = problem.field.type == DTYPE_U64;
    double flops_each = on_gpu ? (wide ? GPU_WIDE_RESIDUE_FLOPS : GPU_RESIDUE_FLOPS)
                               : (wide ? CPU_WIDE_RESIDUE_FLOPS : CPU_RESIDUE_FLOPS);
    double panel = (double)elimination_panel_width(on_gpu, problem.field, problem.cols, SEVERAL_RANKS);
    double size = (double)dtype_size(problem.field.type);
    return (struct cost_model){.flops = (forward + backward) * flops_each,
                               .pivots = rank,
                               .panels = ceil(rank / panel),
                               .repeated_flops = rank * (width - rank / 2) * panel * flops_each,
                               .pivot_row_bytes = rank * (2 * width - 1.5 * rank) * size,
                               .nominee_bytes = rank * panel * size};
}

static void run_collective(const struct process_group *group, const struct job *job,
                           struct statuses *statuses) {
    struct rref_problem problem = problem_of(job);
    problem.sides *= statuses->count;
    uint64_t stored = 0;
    bool is_read = group_is_root(group) &&
                   group->io->read(group->io->context, RREF_MODULUS, (struct tile){0, 0, 1, 1}, &stored);
    struct error_list errors = {0};
    struct statuses of_modulus = {statuses->first, 1, &(uint8_t){STATUS_OK}, &errors};
    if (is_read)
        problem.field.prime = modulus_check(job, RREF_MODULUS, &stored, true, &of_modulus, 0);
    for (int64_t i = 0; i < statuses->count && errors.count > 0; i++)
        statuses_reject_like(statuses, i, STATUS_INVALID, errors.errors[0]);
    if (comm_first_rank(group->comm, group_is_root(group) && (!is_read || errors.count > 0)) >= 0)
        return;
    comm_broadcast(group->comm, ROOT, &problem.field.prime, sizeof problem.field.prime);
    elim_rref(group, &problem, statuses);
}

// A small matrix as its kernel leaves it.
struct reduced {
    struct matrix augmented;
    const struct echelon *echelon;
};

static void fetch_from_reduced(const void *context, struct tile tile, struct matrix host) {
    const struct reduced *reduced = context;
    for (int64_t i = 0; i < tile.rows; i++) {
        const void *row = matrix_row(reduced->augmented, reduced->echelon->pivot_rows[tile.row + i]);
        for (int64_t j = 0; j < tile.cols; j++)
            store_integer(host.data, host.type, i * host.cols + j,
                          load_integer(row, host.type, reduced->echelon->remainder_cols[tile.col + j]));
    }
}

static void write_small(const struct process_group *group, struct echelon *echelon, struct matrix augmented,
                        const int64_t *row_of_col, struct statuses statuses) {
    const struct rref_problem *problem = echelon->problem;
    struct reduced reduced = {augmented, echelon};
    bool has_pivot[SMALL_RREF_ELEMENTS];
    memset(has_pivot, 0, (size_t)problem->rows);
    memset(echelon->unsolvable, 0, (size_t)rref_used_sides(problem) * sizeof *echelon->unsolvable);
    echelon->rank = 0;
    echelon->context = &reduced;
    for (int64_t col = 0; col < problem->cols; col++) {
        if (row_of_col[col] < 0)
            continue;
        has_pivot[row_of_col[col]] = true;
        echelon->pivot_rows[echelon->rank] = row_of_col[col];
        echelon->pivot_cols[echelon->rank++] = col;
    }
    for (int64_t row = 0; row < problem->rows; row++)
        if (!has_pivot[row])
            echelon_mark_unsolvable(echelon, 0,
                                    matrix_block(augmented, row, problem->cols, 1, rref_used_sides(problem)));
    echelon_list_remainder(echelon);
    echelon_write(group, echelon, &statuses);
    echelon->context = NULL;
}

// Reduces `count` matrices from `first` on. The call that it returns has its results in host memory.
static struct small_rref_call reduce_small(struct backend *backend, const struct batch *batch,
                                           const struct modulus *primes, int64_t first, int64_t count) {
    struct rref_problem problem = problem_of(batch->job);
    struct small_rref_call host = {.count = count,
                                   .rows = problem.rows,
                                   .cols = problem.cols,
                                   .sides = rref_used_sides(&problem),
                                   .width = rref_width(&problem),
                                   .type = problem.field.type};
    int64_t reduced_bytes = count * host.rows * host.width * dtype_size(host.type);
    host.reduced = backend_host_alloc(backend, reduced_bytes, 1);
    host.row_of_col = backend_host_alloc(backend, count * host.cols, 8);
    host.pivot_products = backend_host_alloc(backend, count, 8);

    struct small_rref_call call = host;
    call.a = batch_operand(backend, batch, RREF_A, first, count);
    call.b = batch_operand(backend, batch, RREF_B, first, count);
    call.primes = backend_input(backend, primes + first, count * (int64_t)sizeof *primes);
    call.reduced = backend_output(backend, host.reduced, reduced_bytes);
    call.row_of_col = backend_output(backend, host.row_of_col, count * host.cols * 8);
    call.pivot_products = backend_output(backend, host.pivot_products, count * 8);
    backend->ops->elim->small_rref(backend, &call);
    backend_fetch(backend, host.reduced, call.reduced, reduced_bytes);
    backend_fetch(backend, host.row_of_col, call.row_of_col, count * host.cols * 8);
    backend_fetch(backend, host.pivot_products, call.pivot_products, count * 8);
    return host;
}

static void run_small(struct backend *backend, const struct batch *batch, struct rref_problem *problem) {
    int64_t width = rref_width(problem);
    struct modulus *primes = moduli_of_batch(backend, batch, RREF_MODULUS, true);
    struct echelon echelon = {.problem = problem, .fetch = fetch_from_reduced};
    echelon.pivot_rows = backend_host_alloc(backend, problem->cols, sizeof(int64_t));
    echelon.pivot_cols = backend_host_alloc(backend, problem->cols, sizeof(int64_t));
    echelon.remainder_cols = backend_host_alloc(backend, width, sizeof(int64_t));
    echelon.unsolvable = backend_host_alloc(backend, width, sizeof(double));
    struct lone_problem lone;
    lone_problem_start(&lone, backend, batch);

    int64_t group = CHUNK_BYTES / 8 / ((problem->rows + 1) * width + 1);
    for (int64_t first = 0; first < batch->count && group_agree(&lone.group); first += group) {
        struct allocation *mark = backend_mark(backend);
        struct small_rref_call done =
            reduce_small(backend, batch, primes, first, min_size(group, batch->count - first));
        struct matrix all = matrix_dense(done.reduced, done.type, done.count * done.rows, width);
        for (int64_t i = 0; i < done.count && backend_goes_on(backend, first + i, 100 + done.rows * width);
             i++) {
            lone.problem = first + i;
            problem->field.prime = primes[lone.problem];
            echelon.pivot_product = done.pivot_products[i];
            write_small(&lone.group, &echelon, matrix_rows(all, i * done.rows, done.rows),
                        done.row_of_col + i * done.cols, statuses_slice(batch->statuses, lone.problem, 1));
        }
        backend_release(backend, mark);
    }
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    struct rref_problem problem = problem_of(batch->job);
    int64_t width = rref_width(&problem);
    if (job_is_foldable(batch->job))
        batch_run_folded(backend, batch);
    else if (size_mul(max_size(problem.rows, 1), max_size(width, 1)) <= SMALL_RREF_ELEMENTS &&
             problem.rows * (width + 2) * dtype_size(problem.field.type) <=
                 backend->ops->elim->small_bytes(backend))
        run_small(backend, batch, &problem);
    else
        batch_run_one_by_one(backend, batch);
}

// Small ones are put together on the host, and go up in one piece.
static bool writes_on_backend(const struct job *job, int output) {
    return array_elements(&job->outputs[output]) > SMALL_RREF_ELEMENTS;
}

const struct kind rref_kind = {
    .schema =
        {.kind = "rref",
         .inputs = {[RREF_A] = {"a", "matrix"},
                    [RREF_B] = {"b", "", .optional = true},
                    [RREF_MODULUS] = MODULUS_FIELD},
         .options =
             {[OPTION_RHS] = RHS_FIELD, [OPTION_MAX_NULLITY] = {"max_nullity", "nullity", OPTION_INTEGER}},
         .outputs = {[RREF_RANK] = {"rank"},
                     [RREF_PIVOT_COLS] = {"pivot_cols"},
                     [RREF_PIVOT_ROWS] = {"pivot_rows"},
                     [RREF_DET] = {"det"},
                     [RREF_RREF] = {"rref"},
                     [RREF_X] = {"x"},
                     [RREF_INVERSE] = {"inverse"},
                     [RREF_NULLSPACE] = {"nullspace"}},
         .foreign_keywords = SYSTEM_KEYWORDS "irreducible_poly ring a_bits"},
    .validate = validate,
    .cost = cost,
    .run_batch = run_batch,
    .writes_on_backend = writes_on_backend,
    .run_collective = run_collective,
    .outputs_of_sides = 1U << RREF_X,
    .memory = memory,
    .cost_model = cost_model,
    .screen = screen,
};
