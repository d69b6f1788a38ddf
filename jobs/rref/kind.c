// The kind `rref`: elimination over GF(p), and in integers/ over the rationals.
#include "core/big.h"
#include "core/kernels/bits.h"
#include "jobs/common/batch.h"
#include "jobs/common/fold.h"
#include "jobs/common/moduli.h"
#include "jobs/common/rings.h"
#include "jobs/common/shapes.h"
#include "jobs/rref/fields.h"
#include "linalg/elimination.h"
#include "linalg/rref.h"

#include <inttypes.h>
#include <math.h>

// Gives the absent input `a` its shape.
static bool shape_bits(struct job_record *record) {
    struct job *job = &record->job;
    const struct source *source = &record->sources[RREF_A_BITS];
    bool valid = shape_input(record, RREF_A_BITS, 2, DTYPE_U8);
    struct job_array *bits = &job->inputs[RREF_A_BITS];
    int64_t cols = job->options[RREF_COLS];
    if (record->sources[RREF_A].present)
        valid = job_error(record, "a_bits", "stands in place of a, which is given too; keep one");
    if (!record->option_given[RREF_COLS])
        return !option_is_unknown(record, RREF_COLS) &&
               job_error(record, "cols", "is missing; a_bits needs this option, the number of columns");
    if (bits->present && (cols < 0 || ceil_div(cols, 8) != bits->cols))
        return job_error(
            record, "cols",
            "is %" PRId64 ", but a_bits has shape %s, and rows of %s hold %" PRId64 " to %" PRId64 " columns",
            cols, strbuf_shape(source->axes, source->shape).text, strbuf_count(bits->cols, "byte").text,
            max_size(8 * bits->cols - 7, 0), 8 * bits->cols);
    bits->spare_bits = spare_bits(cols);
    job->inputs[RREF_A] = (struct job_array){.type = DTYPE_U8, .axes = 2, .rows = bits->rows, .cols = cols};
    return valid;
}

// Its packed form and its denominator ask for it too.
static bool is_wanted(const struct job_record *record, int output, bool by_default) {
    return output_is_wanted(record, output, by_default) ||
           output_is_wanted(record, rref_packed_output(output), by_default) ||
           output_is_wanted(record, rref_denominator_of(output), by_default);
}

static void shape_matrix(struct job_record *record, int output, bool by_default, int64_t rows) {
    struct job *job = &record->job;
    int64_t cols = job->inputs[RREF_A].cols;
    int written = rref_output(job, output);
    if (is_wanted(record, output, by_default))
        shape_matrix_output(job, written,
                            written == output ? (enum dtype)job->derived[RREF_RESIDUE_TYPE] : DTYPE_U8, rows,
                            written == output ? cols : ceil_div(cols, 8));
}

// Every number is a minor of a; or in x, one with a column from b.
static bool size_exact_outputs(struct job_record *record) {
    struct job *job = &record->job;
    int64_t bits = job->derived[DERIVED_EXACT_BITS] = record->sources[RREF_A].magnitudes.minor_bits;
    int64_t side_bits =
        record->sources[RREF_B].magnitudes.bits + bit_length((uint64_t)job->inputs[RREF_A].rows);
    for (int output = RREF_DET; output < RREF_UNPACKED_OUTPUTS; output++) {
        if (!job->outputs[output].present)
            continue;
        if (!exact_type(record, output, bits + (output == RREF_X ? side_bits : 0),
                        &job->outputs[output].type))
            return false;
        if (output != RREF_DET)
            shape_scalar_output(job, rref_denominator_of(output), text_for_bits(bits));
    }
    return true;
}

static bool shape_outputs(struct job_record *record) {
    struct job *job = &record->job;
    int64_t rows = job->inputs[RREF_A].rows;
    int64_t cols = job->inputs[RREF_A].cols;
    enum dtype type = residue_type(&record->sources[RREF_MODULUS]);
    job->derived[RREF_RESIDUE_TYPE] = type;
    job->derived[RREF_IS_BINARY] =
        job->inputs[RREF_A_BITS].present || record->sources[RREF_MODULUS].largest == 2;
    shape_scalar_output(job, RREF_RANK, DTYPE_I64);
    shape_vector_output(job, RREF_PIVOT_COLS, DTYPE_I64, min_size(rows, cols));
    shape_vector_output(job, RREF_PIVOT_ROWS, DTYPE_I64, min_size(rows, cols));
    if (rows == cols)
        shape_scalar_output(job, RREF_DET, type);
    if (is_wanted(record, RREF_X, job->inputs[RREF_B].present))
        shape_solution_output(job, RREF_X, type, cols, RREF_B);
    shape_matrix(record, RREF_RREF, job->variant != VARIANT_INTEGERS, rows);
    shape_matrix(record, RREF_INVERSE, false, rows);
    shape_matrix(record, RREF_NULLSPACE, false, job->options[RREF_MAX_NULLITY]);
    return job->variant != VARIANT_INTEGERS || size_exact_outputs(record);
}

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    const struct source *sources = record->sources;
    bool is_packed = sources[RREF_A_BITS].present;
    bool valid =
        is_packed ? shape_bits(record) : shape_input(record, RREF_A, 2, integer_type(&sources[RREF_A]));
    if (!is_packed && record->option_given[RREF_COLS])
        valid = job_error(record, "cols", "is an option only beside a_bits");
    valid &= shape_sides(record, is_packed ? RREF_A_BITS : RREF_A, RREF_B, RREF_RHS,
                         integer_type(&sources[RREF_B]));
    valid &= shape_ring(record, RREF_RING, RREF_MODULUS, is_packed);
    bool is_exact = job->variant == VARIANT_INTEGERS;
    if (is_packed && is_exact)
        valid = job_error(record, "a_bits", "is a matrix modulo 2; under ring = \"integers\", give it as a");
    bool square = job->inputs[RREF_A].rows == job->inputs[RREF_A].cols;
    valid &= output_is_possible(record, RREF_X, sources[RREF_B].present, "the input b");
    valid &= output_is_possible(record, RREF_DET, square, "a square matrix");
    valid &= output_is_possible(record, RREF_INVERSE, square, "a square matrix");
    valid &= output_is_possible(record, RREF_INVERSE_BITS, square, "a square matrix");
    for (int output = RREF_RREF_BITS; output <= RREF_NULLSPACE_BITS; output++)
        valid &= output_is_possible(record, output, is_packed, "the input a_bits");
    for (int output = RREF_RREF_DEN; output <= RREF_NULLSPACE_DEN; output++)
        valid &= output_is_possible(record, output, is_exact, "ring = \"integers\"");
    valid &= output_is_possible(record, RREF_X_DEN, sources[RREF_B].present, "the input b");
    valid &= output_is_possible(record, RREF_INVERSE_DEN, square, "a square matrix");
    if (!record->option_given[RREF_MAX_NULLITY])
        job->options[RREF_MAX_NULLITY] = job->inputs[RREF_A].cols;
    if (job->options[RREF_MAX_NULLITY] < 0)
        return job_error(record, "max_nullity", "is %" PRId64 "; it must be at least 0",
                         job->options[RREF_MAX_NULLITY]);
    return valid && shape_outputs(record);
}

struct rref_problem rref_problem_of(const struct job *job) {
    struct rref_problem problem = {.type = (enum dtype)job->derived[RREF_RESIDUE_TYPE],
                                   .a_type = job->inputs[RREF_A].type,
                                   .b_type = job->inputs[RREF_B].type,
                                   .rows = job->inputs[RREF_A].rows,
                                   .cols = job->inputs[RREF_A].cols,
                                   .sides = job->inputs[RREF_B].cols,
                                   .nullspace_rows = job->options[RREF_MAX_NULLITY]};
    for (int output = 0; output < RREF_UNPACKED_OUTPUTS; output++)
        problem.wanted[output] = job->outputs[rref_output(job, output)].present;
    return problem;
}

// One that takes as much as any of the job's.
static struct field dearest_field(const struct job *job) {
    return prime_field((enum dtype)job->derived[RREF_RESIDUE_TYPE],
                       (struct modulus){job->derived[RREF_IS_BINARY] ? 2 : 0});
}

static enum modulus_need modulus_need(const struct job *job) {
    return job->inputs[RREF_A_BITS].present ? MODULUS_TWO : MODULUS_PRIME;
}

static double cost(const struct job *job) {
    struct rref_problem problem = rref_problem_of(job);
    enum dtype type = dearest_field(job).type;
    double pivots = (double)min_size(problem.rows, problem.cols);
    double sides = (double)rref_used_sides(&problem);
    double others = (double)rref_layout_of(&problem, type).width - sides;
    double sharers = (double)clamp_size(job->count, 1, job_fold(job));
    return (double)problem.rows * (others / sharers + sides) *
           (type == DTYPE_BIT ? pivots / 64 + 2 : (pivots + 10) * (type == DTYPE_U64 ? 16 : 4));
}

static struct memory_use memory(struct workload workload) {
    struct rref_problem problem = rref_problem_of(workload.job);
    problem.sides = size_mul(problem.sides, folded_count(workload));
    return elimination_memory(workload,
                              elim_rref_bytes(&problem, dearest_field(workload.job), workload.ranks));
}

static void screen(const struct job *job, struct stretch stretch, struct statuses *statuses,
                   int64_t problem) {
    if (stretch.input == RREF_MODULUS)
        modulus_check(job, RREF_MODULUS, stretch.values, modulus_need(job), statuses, problem);
}

// At full rank.
static struct cost_model cost_model(const struct job *job, bool on_gpu) {
    struct rref_problem problem = rref_problem_of(job);
    struct field field = dearest_field(job);
    double rows = (double)problem.rows;
    double width = (double)rref_layout_of(&problem, field.type).width;
    double rank = (double)min_size(problem.rows, problem.cols);
    double forward = rank * (rows * width - (rows + width) * rank / 2 + rank * rank / 3);
    double backward = rank * rank * (width - rank) / 2;
    double flops_each = field.type == DTYPE_BIT   ? (on_gpu ? GPU_BIT_FLOPS : CPU_BIT_FLOPS)
                        : field.type == DTYPE_U64 ? (on_gpu ? GPU_WIDE_RESIDUE_FLOPS : CPU_WIDE_RESIDUE_FLOPS)
                                                  : (on_gpu ? GPU_RESIDUE_FLOPS : CPU_RESIDUE_FLOPS);
    double panel = (double)elimination_panel_width(on_gpu, field, problem.cols, SEVERAL_RANKS);
    double size = (double)dtype_size(field.type) / (double)dtype_unit(field.type);
    return (struct cost_model){.flops = (forward + backward) * flops_each,
                               .pivots = field.type == DTYPE_BIT ? rank / 8 : rank, // which come faster
                               .panels = ceil(rank / panel),
                               .repeated_flops = rank * (width - rank / 2) * panel * flops_each,
                               .pivot_row_bytes = rank * (2 * width - 1.5 * rank) * size,
                               .nominee_bytes = rank * panel * size};
}

static void run_collective(const struct process_group *group, const struct job *job,
                           struct statuses *statuses) {
    struct rref_problem problem = rref_problem_of(job);
    problem.sides *= statuses->count;
    uint64_t stored = 0;
    bool is_read = group_is_root(group) &&
                   (!job->inputs[RREF_MODULUS].present ||
                    group->io->read(group->io->context, RREF_MODULUS, (struct tile){0, 0, 1, 1}, &stored));
    struct error_list errors = FIRST_ERROR_ONLY;
    struct statuses of_modulus = {statuses->first, 1, &(uint8_t){STATUS_OK}, &errors};
    struct modulus prime = {0};
    if (is_read)
        prime = modulus_check(job, RREF_MODULUS, &stored, modulus_need(job), &of_modulus, 0);
    if (errors.count > 0)
        statuses_reject_all_like(statuses, STATUS_INVALID, errors.errors[0]);
    if (comm_first_rank(group->comm, group_is_root(group) && (!is_read || errors.count > 0)) >= 0)
        return;
    comm_broadcast(group->comm, ROOT, &prime, sizeof prime);
    elim_rref(group, &problem, prime_field(problem.type, prime), statuses);
}

static void run_small(struct backend *backend, const struct batch *batch) {
    const struct job *job = batch->job;
    struct moduli primes = moduli_of_batch(backend, batch, RREF_MODULUS, modulus_need(job));
    struct small_rref_call call = {.problem = rref_problem_of(job),
                                   .count = batch->count,
                                   .a =
                                       batch_operand(backend, batch, rref_matrix_input(job), 0, batch->count),
                                   .primes = moduli_on_backend(backend, primes, batch->count),
                                   .prime_step = primes.step,
                                   .smallest_prime = primes.smallest,
                                   .largest_prime = primes.largest};
    call.b = batch_operand(backend, batch, RREF_B, 0, batch->count);
    for (int output = 0; output < RREF_UNPACKED_OUTPUTS; output++)
        call.outputs[output] = batch_result(backend, batch, rref_output(job, output));
    bool has_statuses = call.problem.wanted[RREF_X] || call.problem.wanted[RREF_INVERSE];
    uint8_t *statuses = has_statuses ? backend_host_mirror(backend, batch->count, 1) : NULL;
    call.statuses = backend_output(backend, statuses, batch->count);
    backend->ops->elim->small_rref(backend, &call);
    for (int output = 0; output < RREF_UNPACKED_OUTPUTS; output++)
        batch_fetch_result(backend, batch, rref_output(job, output), call.outputs[output]);
    backend_fetch(backend, statuses, call.statuses, batch->count);
    if (statuses && !backend_failed(backend))
        statuses_answer_each(batch->statuses, statuses);
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    const struct job *job = batch->job;
    struct rref_problem problem = rref_problem_of(job);
    if (job_is_foldable(job))
        batch_run_folded(backend, batch);
    else if (backend->ops->elim->small_rref_pays(backend, &problem, dearest_field(job).type, batch->count))
        run_small(backend, batch);
    else
        batch_run_one_by_one(backend, batch);
}

const struct kind rref_kind = {
    .schema = {.kind = "rref",
               .inputs = {[RREF_A] = {"a", "matrix", .substitute = "a_bits", .big = BIG_MINORS},
                          [RREF_B] = {"b", "", .optional = true, .big = BIG_ENTRIES},
                          [RREF_MODULUS] = MODULUS_FIELD(.substitute = "a_bits"),
                          [RREF_A_BITS] = {"a_bits", "", .optional = true, .is_packed = true}},
               .options = {[RREF_RHS] = RHS_FIELD,
                           [RREF_MAX_NULLITY] = {"max_nullity", "nullity", OPTION_INTEGER},
                           [RREF_COLS] = {"cols", "", OPTION_INTEGER, .may_be_label = true,
                                          .beside = "a_bits"},
                           [RREF_RING] = RING_FIELD},
               .outputs = {[RREF_RANK] = {"rank"},
                           [RREF_PIVOT_COLS] = {"pivot_cols"},
                           [RREF_PIVOT_ROWS] = {"pivot_rows"},
                           [RREF_DET] = {"det"},
                           [RREF_RREF] = {"rref"},
                           [RREF_X] = {"x"},
                           [RREF_INVERSE] = {"inverse"},
                           [RREF_NULLSPACE] = {"nullspace"},
                           [RREF_RREF_BITS] = {"rref_bits"},
                           [RREF_INVERSE_BITS] = {"inverse_bits"},
                           [RREF_NULLSPACE_BITS] = {"nullspace_bits"},
                           [RREF_RREF_DEN] = {"rref_den"},
                           [RREF_X_DEN] = {"x_den"},
                           [RREF_INVERSE_DEN] = {"inverse_den"},
                           [RREF_NULLSPACE_DEN] = {"nullspace_den"}},
               .foreign_keywords = SYSTEM_KEYWORDS RING_KEYWORDS "irreducible_poly"},
    .validate = validate,
    .cost = cost,
    .run_batch = run_batch,
    .writes_on_backend = batch_writes_all_on_backend,
    .run_collective = run_collective,
    .outputs_of_sides = 1U << RREF_X,
    .memory = memory,
    .cost_model = cost_model,
    .screen = screen,
    .variants = {[VARIANT_BIG_ENTRIES] = &big_entries_variant, [VARIANT_INTEGERS] = &rref_over_integers},
};
