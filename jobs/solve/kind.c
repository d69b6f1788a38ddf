// The kind `solve`: real linear systems and inverses.
#include "linalg/solve.h"

#include "core/kernels/accuracy.h"
#include "jobs/common/batch.h"
#include "jobs/common/moduli.h"
#include "jobs/common/shapes.h"
#include "jobs/solve/fields.h"
#include "linalg/elimination.h"

enum { OPTION_RHS };

static bool is_float32(const struct source *source) {
    return source->type == DTYPE_F32 && !source->half_precision;
}

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    const struct job_array *a = &job->inputs[SOLVE_A];
    bool has_b = record->sources[SOLVE_B].present;
    bool single = is_float32(&record->sources[SOLVE_A]) && (!has_b || is_float32(&record->sources[SOLVE_B]));
    enum dtype type = single ? DTYPE_F32 : DTYPE_F64;
    bool valid = shape_input(record, SOLVE_A, 2, type);
    if (a->rows != a->cols)
        valid = job_error(record, "a", "has shape %s; solve needs a square matrix",
                          strbuf_shape(record->sources[SOLVE_A].axes, record->sources[SOLVE_A].shape).text);
    bool wants_x = output_is_wanted(record, SOLVE_X, has_b);
    valid &= shape_sides(record, SOLVE_A, SOLVE_B, OPTION_RHS, type);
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
    shape_scalar_output(job, SOLVE_DET_SIGN, DTYPE_F64);
    shape_scalar_output(job, SOLVE_LOG_ABS_DET, DTYPE_F64);
    shape_scalar_output(job, SOLVE_RCOND, DTYPE_F64);
    return true;
}

static struct solve_problem problem_of(const struct job *job) {
    return (struct solve_problem){.type = job->inputs[SOLVE_A].type,
                                  .order = job->inputs[SOLVE_A].rows,
                                  .sides = job->inputs[SOLVE_B].cols,
                                  .wants_x = job->outputs[SOLVE_X].present,
                                  .wants_inverse = job->outputs[SOLVE_INVERSE].present};
}

static double cost(const struct job *job) {
    struct solve_problem problem = problem_of(job);
    double n = (double)problem.order;
    return n * n * (n * (problem.wants_inverse ? 3 : 1) + 4 * (double)problem.sides + 50);
}

static struct memory_use memory(struct workload workload) {
    return elimination_memory(workload, elim_solve_bytes(problem_of(workload.job), workload.ranks));
}

static struct cost_model cost_model(const struct job *job, bool on_gpu) {
    struct solve_problem problem = problem_of(job);
    double n = (double)problem.order;
    double panel =
        (double)elimination_panel_width(on_gpu, real_field(problem.type), problem.order, SEVERAL_RANKS);
    double size = (double)dtype_size(problem.type);
    double sides = (problem.wants_x ? (double)problem.sides : 0) + (problem.wants_inverse ? n : 0);
    return (struct cost_model){.flops = n * n * (2 * n / 3 + 2 * sides),
                               .pivots = n,
                               .panels = ceil(n / panel),
                               .repeated_flops = n * (n / 2 + 2 * sides) * panel,
                               .pivot_row_bytes = n * (n / 2 + 2 * sides) * size,
                               .nominee_bytes = n * panel * size};
}

static void run_collective(const struct process_group *group, const struct job *job,
                           struct statuses *statuses) {
    struct solve_report report = elim_solve(group, problem_of(job));
    double scalars[SOLVE_OUTPUTS];
    uint8_t status;
    solve_conclude(report, job->inputs[SOLVE_A].type, job->inputs[SOLVE_A].rows,
                   (struct solve_scalars){&scalars[SOLVE_DET_SIGN], &scalars[SOLVE_LOG_ABS_DET],
                                          &scalars[SOLVE_RCOND], &scalars[SOLVE_BACKWARD_ERROR], &status},
                   0);
    statuses_answer(statuses, 0, status);
    for (int output = SOLVE_DET_SIGN; output < SOLVE_OUTPUTS; output++)
        if (job->outputs[output].present)
            group_write(group, output, (struct tile){0, 0, 1, 1}, &scalars[output]);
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

static void run_small(struct backend *backend, const struct batch *batch, struct solve_problem problem) {
    uint8_t *status_codes = backend_staging(backend, STAGING_OUTPUT);
    void *results[SOLVE_OUTPUTS];
    for (int output = 0; output < SOLVE_OUTPUTS; output++)
        results[output] = batch_result(backend, batch, output);
    struct small_solve_call call = {.count = batch->count,
                                    .order = problem.order,
                                    .sides = problem.wants_x ? problem.sides : 0,
                                    .x = results[SOLVE_X],
                                    .inverse = results[SOLVE_INVERSE],
                                    .scalars = {results[SOLVE_DET_SIGN], results[SOLVE_LOG_ABS_DET],
                                                results[SOLVE_RCOND], results[SOLVE_BACKWARD_ERROR]}};
    call.a = batch_operand(backend, batch, SOLVE_A, 0, batch->count);
    call.b = batch_operand(backend, batch, SOLVE_B, 0, batch->count);
    call.scalars.status_codes = backend_output(backend, status_codes, batch->count);
    backend->ops->elim->small_solve(backend, &call);
    for (int output = 0; output < SOLVE_OUTPUTS; output++)
        batch_fetch_result(backend, batch, output, results[output]);
    backend_fetch(backend, status_codes, call.scalars.status_codes, batch->count);
    if (!backend_failed(backend))
        answer_small(backend, batch, &call, status_codes);
}

// A GPU's kernel cannot be cancelled, so each gets a limited share. Its statuses fit a staging buffer.
static void run_small_in_parts(struct backend *backend, const struct batch *batch,
                               struct solve_problem problem) {
    int64_t most = (int64_t)fmin(ceil(GPU_CHUNK_OPERATIONS / (cost(batch->job) + 1)), STAGING_BYTES);
    for (int64_t first = 0; first < batch->count && !backend_failed(backend); first += most) {
        backend_heed_stop(backend);
        struct allocation *mark = backend_mark(backend);
        struct statuses statuses =
            statuses_slice(batch->statuses, first, min_size(most, batch->count - first));
        struct batch part = batch_part(batch, &statuses);
        run_small(backend, &part, problem);
        backend_release(backend, mark);
    }
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    struct solve_problem problem = problem_of(batch->job);
    int64_t most =
        batch->count >= BLOCK_SOLVE_COUNT ? backend->ops->elim->small_solve_order : SMALL_SOLVE_ORDER;
    if (problem.order <= most && problem.sides <= SMALL_SOLVE_SIDES)
        run_small_in_parts(backend, batch, problem);
    else
        batch_run_one_by_one(backend, batch);
}

// They spoil the condition estimate, or the backward error.
static bool exposes_non_finite(const struct job *job, int input) {
    return input == SOLVE_A || job->outputs[SOLVE_X].present;
}

const struct kind solve_kind = {
    .schema = {.kind = "solve",
               .inputs = {[SOLVE_A] = {"a", "matrix", .finite = true},
                          [SOLVE_B] = {"b", "", .optional = true, .finite = true}},
               .options = {[OPTION_RHS] = RHS_FIELD},
               .outputs = {[SOLVE_X] = {"x"},
                           [SOLVE_INVERSE] = {"inverse"},
                           [SOLVE_DET_SIGN] = {"det_sign"},
                           [SOLVE_LOG_ABS_DET] = {"log_abs_det"},
                           [SOLVE_RCOND] = {"rcond"},
                           [SOLVE_BACKWARD_ERROR] = {"backward_error"}},
               .foreign_keywords = SYSTEM_KEYWORDS MODULUS_KEYWORDS
               "rcond damp bounds ring terms coefficients precision=mixed|single|half|float32|float16"},
    .validate = validate,
    .cost = cost,
    .run_batch = run_batch,
    .writes_on_backend = batch_writes_all_on_backend,
    .exposes_non_finite = exposes_non_finite,
    .run_collective = run_collective,
    .memory = memory,
    .cost_model = cost_model,
};
