// The kind `solve`: real linear systems and inverses.
#include "elim/solve.h"

#include "base/accuracy.h"
#include "jobs/batch.h"
#include "jobs/shapes.h"

enum { OPTION_RHS };
enum { DET_SIGN = SOLVE_INVERSE + 1, LOG_ABS_DET, RCOND, BACKWARD_ERROR, OUTPUTS };

static bool is_float32(const struct source *source) {
    return source->type == DTYPE_F32 && !source->half_precision;
}

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    const struct job_array *a = &job->inputs[SOLVE_A];
    bool has_b = record->sources[SOLVE_B].present;
    bool single = is_float32(&record->sources[SOLVE_A]) && (!has_b || is_float32(&record->sources[SOLVE_B]));
    enum dtype type = single ? DTYPE_F32 : DTYPE_F64;
    if (!shape_input(record, SOLVE_A, 2, type))
        return false;
    if (a->rows != a->cols)
        return job_error(record, "a", "has shape %s; solve needs a square matrix",
                         phrase_shape(record->sources[SOLVE_A].axes, record->sources[SOLVE_A].shape).text);
    bool wants_x = output_is_wanted(record, SOLVE_X, has_b);
    if (!shape_sides(record, SOLVE_A, SOLVE_B, (enum rhs)job->options[OPTION_RHS], type) ||
        !output_is_possible(record, SOLVE_X, has_b, "the input b") ||
        !output_is_possible(record, BACKWARD_ERROR, wants_x, "the output x"))
        return false;

    if (wants_x) {
        shape_solution_output(job, SOLVE_X, type, a->rows, SOLVE_B);
        shape_scalar_output(job, BACKWARD_ERROR, DTYPE_F64);
    }
    if (output_is_wanted(record, SOLVE_INVERSE, !has_b))
        shape_matrix_output(job, SOLVE_INVERSE, type, a->rows, a->rows);
    shape_scalar_output(job, DET_SIGN, DTYPE_F64);
    shape_scalar_output(job, LOG_ABS_DET, DTYPE_F64);
    shape_scalar_output(job, RCOND, DTYPE_F64);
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

static int64_t spanning_bytes(const struct job *job, int ranks) {
    return elim_solve_bytes(problem_of(job), ranks);
}

// Fills in the scalar outputs, by their numbers.
static enum status judge(struct solve_problem problem, const struct solve_report *report, double *scalars) {
    bool singular = report->det_sign == 0;
    scalars[DET_SIGN] = report->det_sign;
    scalars[LOG_ABS_DET] = singular ? -(double)INFINITY : report->log_abs_det;
    scalars[RCOND] = singular ? 0 : report->rcond;
    scalars[BACKWARD_ERROR] = singular ? (double)NAN : report->backward_error;
    if (singular)
        return STATUS_SINGULAR;
    double promise = promised_error(problem.type, problem.order);
    bool trusted = report->scaled_rcond >= machine_epsilon(problem.type) && isfinite(report->log_abs_det) &&
                   report->backward_error <= promise && report->inverse_error <= promise;
    return trusted ? STATUS_OK : STATUS_ILL_CONDITIONED;
}

static void run_collective(const struct team *team, const struct job *job, struct verdicts *verdict) {
    struct solve_report report = elim_solve(team, problem_of(job));
    double scalars[OUTPUTS];
    verdicts_answer(verdict, 0, judge(problem_of(job), &report, scalars));
    for (int output = DET_SIGN; output < OUTPUTS; output++)
        if (job->outputs[output].present)
            team_write(team, output, (struct tile){0, 0, 1, 1}, &scalars[output]);
}

static void run_small(struct backend *backend, const struct batch *batch, struct solve_problem problem) {
    struct solve_report *reports = backend_host_alloc(backend, batch->count, sizeof *reports);
    int64_t report_bytes = batch->count * (int64_t)sizeof *reports;
    struct small_solve_call call = {
        .count = batch->count, .order = problem.order, .sides = problem.wants_x ? problem.sides : 0};
    call.a = batch_operand(backend, batch, SOLVE_A, 0, batch->count);
    call.b = batch_operand(backend, batch, SOLVE_B, 0, batch->count);
    call.x = batch_result(backend, batch, SOLVE_X);
    call.inverse = batch_result(backend, batch, SOLVE_INVERSE);
    call.reports = backend_output(backend, reports, report_bytes);
    backend->ops->elim->small_solve(backend, &call);
    batch_fetch_result(backend, batch, SOLVE_X, call.x);
    batch_fetch_result(backend, batch, SOLVE_INVERSE, call.inverse);
    backend_fetch(backend, reports, call.reports, report_bytes);

    for (int64_t i = 0; i < batch->count && !backend_failed(backend); i++) {
        double scalars[OUTPUTS];
        enum status status = judge(problem, &reports[i], scalars);
        verdicts_answer(batch->verdicts, i, status);
        for (int output = DET_SIGN; output < OUTPUTS; output++)
            if (batch->outputs[output])
                ((double *)batch->outputs[output])[i] = scalars[output];
        if (status == STATUS_SINGULAR) {
            batch_blank(batch, SOLVE_X, i);
            batch_blank(batch, SOLVE_INVERSE, i);
        }
    }
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    struct solve_problem problem = problem_of(batch->job);
    int64_t n = problem.order;
    if (n <= SMALL_SOLVE_ORDER && problem.sides <= SMALL_SOLVE_SIDES &&
        n * (n + 2) * dtype_size(problem.type) <= backend->ops->elim->small_bytes(backend))
        run_small(backend, batch, problem);
    else
        batch_run_one_by_one(backend, batch);
}

const struct kind solve_kind = {
    .schema = {.kind = "solve",
               .inputs = {[SOLVE_A] = {"a", "matrix", .finite = true},
                          [SOLVE_B] = {"b", "", .optional = true, .finite = true}},
               .options = {[OPTION_RHS] = {"rhs", "", OPTION_CHOICE, rhs_choices}},
               .outputs = {[SOLVE_X] = {"x"},
                           [SOLVE_INVERSE] = {"inverse"},
                           [DET_SIGN] = {"det_sign"},
                           [LOG_ABS_DET] = {"log_abs_det"},
                           [RCOND] = {"rcond"},
                           [BACKWARD_ERROR] = {"backward_error"}}},
    .validate = validate,
    .cost = cost,
    .run_batch = run_batch,
    .run_collective = run_collective,
    .spanning_bytes = spanning_bytes,
};
