// The kind `solve`: real or complex linear systems and inverses.
#include "linalg/solve.h"

#include "core/kernels/accuracy.h"
#include "jobs/common/batch.h"
#include "jobs/common/fold.h"
#include "jobs/common/moduli.h"
#include "jobs/common/shapes.h"
#include "jobs/solve/family.h"
#include "linalg/elimination.h"

static const char *const precisions[] = {"full", "mixed", NULL};

// Complex if any input is, and in single precision if all are.
static enum dtype working_type(const struct source *sources) {
    bool is_complex = false;
    bool is_single = true;
    for (const struct source *source = sources; source < sources + MAX_INPUTS; source++) {
        is_complex |= source->present && dtype_is_complex(source->type);
        is_single &=
            !source->present || (dtype_of_part(source->type) == DTYPE_F32 && !source->half_precision);
    }
    return is_complex ? (is_single ? DTYPE_C64 : DTYPE_C128) : is_single ? DTYPE_F32 : DTYPE_F64;
}

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    const struct job_array *a = &job->inputs[SOLVE_A];
    bool has_b = record->sources[SOLVE_B].present;
    enum dtype type = working_type(record->sources);
    bool has_terms = record->sources[SOLVE_TERMS].present || record->sources[SOLVE_COEFFICIENTS].present;
    bool valid = has_terms ? family_validate(record, type) : shape_input(record, SOLVE_A, 2, type);
    if (a->rows != a->cols)
        valid = job_error(record, "a", "has shape %s; solve needs a square matrix",
                          strbuf_shape(record->sources[SOLVE_A].axes, record->sources[SOLVE_A].shape).text);
    bool wants_x = output_is_wanted(record, SOLVE_X, has_b);
    valid &= shape_sides(record, has_terms ? SOLVE_TERMS : SOLVE_A, SOLVE_B, SOLVE_RHS, type);
    valid &= output_is_possible(record, SOLVE_X, has_b, "the input b");
    valid &= output_is_possible(record, SOLVE_BACKWARD_ERROR, wants_x, "the output x");
    if (!valid)
        return false;

    if (wants_x) {
        shape_solution_output(job, SOLVE_X, type, a->rows, SOLVE_B);
        shape_scalar_output(job, SOLVE_BACKWARD_ERROR, DTYPE_F64);
    }
    if (output_is_wanted(record, SOLVE_INVERSE, !has_b))
        shape_matrix_output(job, SOLVE_INVERSE, type, a->rows, a->rows);
    shape_scalar_output(job, SOLVE_DET_SIGN, dtype_in_double(type));
    shape_scalar_output(job, SOLVE_LOG_ABS_DET, DTYPE_F64);
    shape_scalar_output(job, SOLVE_RCOND, DTYPE_F64);
    return true;
}

static struct solve_problem problem_of(const struct job *job) {
    const struct job_array *a = &job->inputs[SOLVE_A];
    int64_t sides = job->inputs[SOLVE_B].cols;
    return (struct solve_problem){.type = a->type,
                                  .order = a->rows,
                                  .sides = sides,
                                  .is_mixed = job->options[SOLVE_PRECISION] == PRECISION_MIXED,
                                  .enough = sufficient_error(a->type, a->rows, sides),
                                  .wants_x = job->outputs[SOLVE_X].present,
                                  .wants_inverse = job->outputs[SOLVE_INVERSE].present};
}

static double cost(const struct job *job) {
    struct solve_problem problem = problem_of(job);
    double n = (double)problem.order;
    double of_matrix = n * (problem.wants_inverse ? 3 : 1) + 2 * (double)job->inputs[SOLVE_TERMS].depth + 50;
    double sharers = (double)clamp_size(job->count, 1, job_fold(job));
    return n * n * (of_matrix / sharers + 4 * (double)problem.sides) * real_multiplications(problem.type);
}

static struct memory_use memory(struct workload workload) {
    struct solve_problem problem = problem_of(workload.job);
    problem.sides = size_mul(problem.sides, folded_count(workload));
    int64_t each = elim_solve_bytes(problem, workload.ranks);
    if (!workload.on_gpu && workload.ranks == 1 &&
        problem.order <= CPU_LANES_ORDER) // two copies in each lane
        each = max_size(each, problem.order * (problem.order + 9) * 2 * CPU_LANES *
                                  dtype_size(dtype_in_double(problem.type)));
    struct memory_use use = elimination_memory(workload, each);
    use.backend = size_add(use.backend, family_bytes(workload));
    return use;
}

static struct cost_model cost_model(const struct job *job, bool on_gpu) {
    struct solve_problem problem = problem_of(job);
    double n = (double)problem.order;
    double panel =
        (double)elimination_panel_width(on_gpu, real_field(problem.type), problem.order, SEVERAL_RANKS);
    double size = (double)dtype_size(problem.type);
    double sides = (problem.wants_x ? (double)problem.sides : 0) + (problem.wants_inverse ? n : 0);
    return (struct cost_model){.flops = n * n * (2 * n / 3 + 2 * sides) * real_multiplications(problem.type),
                               .pivots = n,
                               .panels = ceil(n / panel),
                               .repeated_flops =
                                   n * (n / 2 + 2 * sides) * panel * real_multiplications(problem.type),
                               .pivot_row_bytes = n * (n / 2 + 2 * sides) * size,
                               .nominee_bytes = n * panel * size};
}

static void solve_and_report(const struct process_group *group, const struct job *job,
                             struct statuses *statuses) {
    struct backend *backend = group->backend;
    struct solve_problem problem = problem_of(job);
    int64_t each = problem.sides;
    problem.sides *= statuses->count;
    problem.side_errors = backend_host_alloc(backend, problem.wants_x ? problem.sides : 0, sizeof(double));
    double *errors = backend_host_alloc(backend, statuses->count, sizeof *errors);
    struct solve_report report = elim_solve(group, problem);
    double scalars[SOLVE_OUTPUTS][2];
    for (int64_t i = 0; i < statuses->count && !backend_failed(backend); i++) {
        report.backward_error = 0;
        for (int64_t side = i * each; side < (i + 1) * each && problem.wants_x; side++)
            report.backward_error = max_or_nan(report.backward_error, problem.side_errors[side]);
        uint8_t status;
        solve_conclude(report, problem.type, problem.order,
                       (struct solve_scalars){scalars[SOLVE_DET_SIGN], scalars[SOLVE_LOG_ABS_DET],
                                              scalars[SOLVE_RCOND], &errors[i], &status, problem.is_mixed},
                       0);
        statuses_answer(statuses, i, status);
    }
    for (int output = SOLVE_DET_SIGN; output <= SOLVE_RCOND; output++)
        group_write(group, output, (struct tile){0, 0, 1, 1}, scalars[output]);
    if (problem.wants_x)
        group_write(group, SOLVE_BACKWARD_ERROR, (struct tile){0, 0, 1, statuses->count}, errors);
}

static void run_collective(const struct process_group *group, const struct job *job,
                           struct statuses *statuses) {
    struct allocation *mark = backend_mark(group->backend);
    struct block_io io = *group->io;
    if (is_family(job))
        io.resident_inputs[SOLVE_A] = family_form_rows(group, job);
    if (group_agree(group))
        solve_and_report(&(struct process_group){group->backend, group->comm, &io}, job, statuses);
    backend_release(group->backend, mark);
}

// Further care would be lost on problems with a NaN or Inf, and there may be millions of them.
static void give_up_non_finite(struct backend *backend, const struct batch *batch, struct operand operand,
                               int64_t elements, uint8_t *status_codes) {
    int64_t runs = operand.step ? batch->count : 1;
    bool *fails = backend_host_alloc(backend, runs, sizeof *fails);
    backend->ops->arrays->cast(backend, cast_for(operand.type, operand.type, true), (void *)operand.data,
                               runs, elements, fails);
    for (int64_t i = 0; i < batch->count && !backend_failed(backend); i++)
        if (status_codes[i] == STATUS_PENDING && fails[i % runs])
            status_codes[i] = STATUS_ILL_CONDITIONED;
}

// Those that the kernel left pending go through the general elimination, in runs of neighbours.
static void answer_small(struct backend *backend, const struct batch *batch,
                         const struct small_solve_call *call, uint8_t *status_codes) {
    if (statuses_are_all(&(struct statuses){0, batch->count, status_codes}, STATUS_OK))
        return;
    bool *is_deferred = NULL;
    if (memchr(status_codes, STATUS_PENDING, (size_t)batch->count)) {
        give_up_non_finite(backend, batch, call->a, call->order * call->order, status_codes);
        give_up_non_finite(backend, batch, call->b, call->order * call->sides, status_codes);
        is_deferred = backend_host_alloc(backend, batch->count, sizeof *is_deferred);
    }
    if (backend_failed(backend))
        return;
    for (int64_t i = 0; is_deferred && i < batch->count; i++) {
        is_deferred[i] = status_codes[i] == STATUS_PENDING && statuses_is_open(batch->statuses, i);
        status_codes[i] = status_codes[i] == STATUS_PENDING ? STATUS_OK : status_codes[i];
    }
    statuses_answer_each(batch->statuses, status_codes);
    for (int64_t first = 0, end = 0; is_deferred && first < batch->count; first = ++end) {
        while (end < batch->count && is_deferred[end])
            end++;
        if (end == first)
            continue;
        struct statuses statuses = statuses_slice(batch->statuses, first, end - first);
        struct batch part = batch_part(batch, &statuses);
        batch_run_one_by_one(backend, &part);
    }
}

static void run_small(struct backend *backend, const struct batch *batch) {
    struct solve_problem problem = problem_of(batch->job);
    uint8_t *status_codes = backend_staging(backend, STAGING_OUTPUT);
    void *results[SOLVE_OUTPUTS];
    for (int output = 0; output < SOLVE_OUTPUTS; output++)
        results[output] = batch_result(backend, batch, output);
    struct small_solve_call call = {.count = batch->count,
                                    .order = problem.order,
                                    .sides = problem.wants_x ? problem.sides : 0,
                                    .x = results[SOLVE_X],
                                    .enough = problem.enough,
                                    .inverse = results[SOLVE_INVERSE],
                                    .scalars = {results[SOLVE_DET_SIGN], results[SOLVE_LOG_ABS_DET],
                                                results[SOLVE_RCOND], results[SOLVE_BACKWARD_ERROR],
                                                .blanks_determinant = problem.is_mixed}};
    call.a = batch_operand(backend, batch, SOLVE_A, 0, batch->count);
    call.b = batch_operand(backend, batch, SOLVE_B, 0, batch->count);
    bool is_direct = batch->count <= DIRECT_STATUSES;
    call.scalars.status_codes =
        is_direct ? status_codes : backend_output(backend, status_codes, batch->count);
    backend->ops->elim->small_solve(backend, &call);
    for (int output = 0; output < SOLVE_OUTPUTS; output++)
        batch_fetch_result(backend, batch, output, results[output]);
    if (is_direct)
        backend->ops->finish(backend);
    else
        backend_fetch(backend, status_codes, call.scalars.status_codes, batch->count);
    if (!backend_failed(backend))
        answer_small(backend, batch, &call, status_codes);
}

// A GPU's kernel cannot be cancelled, so each gets a limited share. Its statuses fit a staging buffer.
static int64_t most_small(const struct job *job) {
    return (int64_t)fmin(ceil(GPU_CHUNK_OPERATIONS / (cost(job) + 1)), STAGING_BYTES);
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    struct solve_problem problem = problem_of(batch->job);
    int64_t most = backend->ops->elim->small_solve_order(problem.type, batch->count);
    if (is_family(batch->job))
        family_run_batch(backend, batch);
    else if (job_is_foldable(batch->job))
        batch_run_folded(backend, batch);
    else if (problem.order <= most && problem.sides <= SMALL_SOLVE_SIDES)
        batch_run_in_parts(backend, batch, most_small(batch->job), run_small);
    else
        batch_run_one_by_one(backend, batch);
}

// They spoil the condition estimate, or the backward error.
static bool exposes_non_finite(const struct job *job, int input) {
    return input == SOLVE_A || (input == SOLVE_B && job->outputs[SOLVE_X].present);
}

const struct kind solve_kind = {
    .schema =
        {.kind = "solve",
         .inputs = {[SOLVE_A] = {"a", "matrix", .finite = true, .takes_complex = true, .substitute = "terms"},
                    [SOLVE_B] = {"b", "", .optional = true, .finite = true, .takes_complex = true},
                    [SOLVE_TERMS] = {"terms", "", .optional = true, .finite = true, .takes_complex = true},
                    [SOLVE_COEFFICIENTS] = {"coefficients", "coefs coeffs", .optional = true, .finite = true,
                                            .takes_complex = true}},
         .options = {[SOLVE_RHS] = RHS_FIELD,
                     [SOLVE_PRECISION] = {"precision", "", OPTION_CHOICE, precisions, .may_be_label = true}},
         .outputs = {[SOLVE_X] = {"x"},
                     [SOLVE_INVERSE] = {"inverse"},
                     [SOLVE_DET_SIGN] = {"det_sign"},
                     [SOLVE_LOG_ABS_DET] = {"log_abs_det"},
                     [SOLVE_RCOND] = {"rcond"},
                     [SOLVE_BACKWARD_ERROR] = {"backward_error"}},
         .foreign_keywords =
             SYSTEM_KEYWORDS MODULUS_KEYWORDS "a_imag b_imag terms_imag coefficients_imag rcond damp bounds "
                                              "ring precision=single|half|float32|float16"},
    .validate = validate,
    .cost = cost,
    .run_batch = run_batch,
    .writes_on_backend = batch_writes_all_on_backend,
    .exposes_non_finite = exposes_non_finite,
    .run_collective = run_collective,
    .outputs_of_sides = 1U << SOLVE_X | 1U << SOLVE_BACKWARD_ERROR,
    .memory = memory,
    .cost_model = cost_model,
};
