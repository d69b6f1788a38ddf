#include "api/executor.h"

#include "api/staging.h"
#include "jobs/common/batch.h"
#include "util/clock.h"

static bool is_whole_job(const struct call *call) {
    return !call->piece && call->statuses->count == call->job->count;
}

static struct batch batch_of(const struct call *call, struct statuses *statuses) {
    return (struct batch){.job = call->job,
                          .count = statuses->count,
                          .statuses = statuses,
                          .piece = call->piece,
                          .carry = call->carry,
                          .patience = call->patience,
                          .progress = statuses->count == 1 ? call->progress : (struct progress_hook){0}};
}

static void reject_all(const struct executor *executor, struct statuses *statuses, struct fault fault) {
    statuses_reject_all(statuses, fault.status,
                        executor->rank == NO_RANK
                            ? strbuf_format("%s", fault.text)
                            : strbuf_format("on rank %d: %s", executor->rank, fault.text));
}

// A job cache only saves time, so the job goes without one where memory is tight.
static struct job_cache make_job_cache(struct backend *backend, const struct job *job) {
    const struct kind *kind = kind_of(job);
    int64_t bytes = kind->job_cache_bytes ? kind->job_cache_bytes(job, backend->is_gpu) : 0;
    if (bytes == 0 || backend_failed(backend) || bytes > backend_free_bytes(backend) / JOB_CACHE_PARTS)
        return (struct job_cache){0};
    struct job_cache job_cache = {backend_alloc(backend, bytes, 1)};
    backend_take_fault(backend);
    return job_cache;
}

// Gives the batch what all its parts share.
static void stage_shared(struct executor *executor, const struct call *call, struct batch *whole) {
    struct backend *backend = executor->backend;
    bool is_new = !executor->has_job;
    if (is_new)
        *executor = (struct executor){backend, executor->rank, true, backend_mark(backend)};
    for (int input = 0; input < MAX_INPUTS; input++)
        if (call->job->inputs[input].present && input_is_shared(call->job, input))
            stage_input(backend, call, whole, input);
    if (is_new)
        shared_inputs_upload(&executor->shared_inputs, backend, whole);
    if (is_new && (!is_whole_job(call) || call->progress.report))
        executor->job_cache = make_job_cache(backend, call->job);
    whole->job_cache = executor->job_cache.memory ? &executor->job_cache : NULL;
    for (int input = 0; input < MAX_INPUTS; input++)
        if (executor->shared_inputs.inputs[input].data)
            whole->resident_inputs[input] = executor->shared_inputs.inputs[input].data;
}

static struct fault run_part(struct executor *executor, const struct call *call, struct batch part,
                             struct statuses *statuses, bool *is_ok) {
    struct backend *backend = executor->backend;
    const struct job *job = call->job;
    struct allocation *mark = backend_mark(backend);
    part.count = statuses->count;
    part.statuses = statuses;
    backend_heed_stop(backend);
    for (int input = 0; input < MAX_INPUTS; input++)
        if (job->inputs[input].present && !input_is_shared(job, input))
            stage_input(backend, call, &part, input);
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (job->outputs[output].present)
            stage_output(backend, call, &part, output);
    struct allocation *staged = backend_mark(backend);
    if (!backend_failed(backend))
        kind_of(job)->run_batch(backend, &part);
    backend_release(backend, staged);
    *is_ok = statuses_are_all(statuses, STATUS_OK);
    for (int input = 0; input < MAX_INPUTS && !*is_ok && !call->are_inputs_checked; input++)
        if (job->inputs[input].present)
            stage_check_late(backend, call, &part, input);
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (job->outputs[output].present)
            stage_deliver(backend, call, &part, output);
    backend_release(backend, mark);
    struct fault fault = backend_take_fault(backend);
    if (fault.status != STATUS_OK)
        executor->job_cache.filled = 0;
    return fault;
}

// Problems that do not fit the memory together may do so in smaller parts. For reports of progress, parts
// start small, and grow until they take a moment. Returns whether all are surely `ok`, since another pass
// over a million statuses would show in their time.
static bool run_in_parts(struct executor *executor, const struct call *call, const struct batch *whole) {
    struct progress_hook progress = call->progress;
    int64_t most = whole->count;
    int64_t wanted = progress.report ? executor->backend->threads : most;
    bool are_ok = true;
    for (int64_t first = 0; first < whole->count && !executor->backend->is_lost;) {
        struct statuses part =
            statuses_slice(whole->statuses, first, min_size(min_size(most, wanted), whole->count - first));
        double start = clock_seconds();
        bool is_ok;
        struct fault fault = run_part(executor, call, *whole, &part, &is_ok);
        are_ok &= is_ok && fault.status == STATUS_OK;
        if (fault.status == STATUS_TOO_LARGE && part.count > 1) {
            statuses_start_over(&part);
            most = ceil_div(part.count, 2);
            continue;
        }
        if (fault.status == STATUS_PENDING)
            part.count = whole->count - first;
        if (fault.status != STATUS_OK)
            reject_all(executor, &part, fault);
        first += part.count;
        if (clock_seconds() - start < TRIAL_CHUNK_SECONDS / 2)
            wanted = size_mul(wanted, 4);
        if (progress.report && fault.status != STATUS_PENDING)
            progress.report(progress.user, (double)first / (double)whole->count);
    }
    return are_ok;
}

// Whatever the later steps said, one message stands for the whole call.
static void report_loss(const struct executor *executor, struct statuses *statuses) {
    const struct problem_error *first = statuses_find_error(statuses, STATUS_FAILED);
    struct strbuf text = strbuf_format("%s; rank %d's device is lost, and gets no more work",
                                       first ? first->text.text : "a fault", executor->rank);
    if (executor->rank == NO_RANK)
        text = strbuf_format("%s; the device is lost", first ? first->text.text : "a fault");
    statuses_reopen(statuses, STATUS_FAILED);
    statuses_reopen(statuses, STATUS_TOO_LARGE);
    statuses_reject_all(statuses, STATUS_FAILED, text);
}

bool executor_run(struct executor *executor, const struct call *call) {
    struct backend *backend = executor->backend;
    struct batch whole = batch_of(call, call->statuses);
    stage_shared(executor, call, &whole);
    backend->is_lost = false; // so that a loss in that step shows again, with its cause
    bool are_ok = false;
    if (backend_failed(backend))
        reject_all(executor, call->statuses, backend_take_fault(backend));
    else
        are_ok = run_in_parts(executor, call, &whole) && !backend->is_lost;
    if (backend->is_lost)
        report_loss(executor, call->statuses);
    if (is_whole_job(call))
        executor_forget_job(executor);
    if (are_ok || statuses_are_all(call->statuses, STATUS_PENDING) ||
        (!call->blanks_if_cancelled && deadline_has_passed(backend->deadline)))
        return are_ok;
    stage_blanks(backend, call);
    backend_take_fault(backend);
    return false;
}

void executor_forget_job(struct executor *executor) {
    if (executor->has_job)
        backend_release(executor->backend, executor->floor);
    executor->has_job = false;
}

void execute_collective(const struct process_group *group, const struct job *job, struct statuses *statuses) {
    kind_of(job)->run_collective(group, job, statuses);
    reject_on_fault(group->backend, statuses);
}
