// A prepared job: its outputs, its runs and its statuses.
#include "api/objects.h"
#include "cuda/gpu.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

_Static_assert((int)QUINTET_INVALID == (int)STATUS_INVALID && (int)QUINTET_FEASIBLE == FINAL_STATUSES - 1 &&
                   (int)QUINTET_PENDING == (int)STATUS_PENDING,
               "quintet.h lists every status");

int64_t quintet_count(const quintet_job *job) {
    return job->record.job.count;
}

int quintet_batch_shape(const quintet_job *job, const int64_t **shape) {
    *shape = job->record.grid.shape;
    return job->record.grid.axes;
}

const quintet_array *quintet_outputs(const quintet_job *job) {
    return job->outputs;
}

const quintet_array *quintet_output(const quintet_job *job, const char *name) {
    for (const quintet_array *output = job->outputs; name && output->name; output++)
        if (strcasecmp(output->name, name) == 0)
            return output;
    return NULL;
}

static struct array *array_at(quintet_job *job, int place) {
    return &job->call.outputs[job->details[place].field];
}

static int64_t bytes_of(const struct array *array) {
    return max_size(size_mul(array_count(array), array->type.bytes), 1);
}

static void release_output(quintet_job *job, int place) {
    struct backend *backend = &job->context->backend;
    struct array *array = array_at(job, place);
    if (job->details[place].is_allocated && array->on_gpu) {
        void *entered = context_enter(job->context);
        gpu_await_stream(backend, job->context->stream); // the host need not wait for this
        backend->ops->release(backend, array->data, bytes_of(array));
        backend->fault.status = STATUS_OK; // a lost device shows again in the next run
        context_leave(job->context, entered);
    } else if (job->details[place].is_allocated) {
        free(array->data);
    }
    job->details[place].is_allocated = false;
}

void quintet_free(quintet_job *job) {
    if (!job)
        return;
    for (int place = 0; job->outputs[place].name; place++)
        release_output(job, place);
    for (int input = 0; input < MAX_INPUTS; input++)
        free(job->parameters[input]);
    free(job->statuses.status_codes);
    error_list_free(&job->errors);
    free(job);
}

// The name of the one that it overlaps, or NULL.
static const char *find_overlap(quintet_job *job, int place, const struct array *array) {
    for (int input = 0; input < MAX_INPUTS; input++)
        if (arrays_overlap(array, &job->call.inputs[input]))
            return job->record.schema->inputs[input].name;
    for (int other = 0; job->outputs[other].name; other++)
        if ((other != place || job->details[place].is_allocated) &&
            arrays_overlap(array, array_at(job, other)))
            return job->outputs[other].name;
    for (int axis = 0; axis < array->axes; axis++)
        if (array->data && array->strides[axis] == 0 && array->shape[axis] > 1 && array_count(array) > 0)
            return "itself";
    return NULL;
}

static quintet_code set_output(quintet_job *job, int place, quintet_array given) {
    quintet_array *listed = &job->outputs[place];
    struct array array;
    given.strides = given.data ? given.strides : NULL;
    quintet_code code = array_import(job->context, &given, &array);
    if (code != QUINTET_SUCCESS)
        return code;
    if (given.type != listed->type || (given.type == QUINTET_TEXT && given.width != listed->width))
        return api_fail(QUINTET_BAD_ARGUMENT, "%s: has another type than quintet_output gives", given.name);
    if (given.axes != listed->axes ||
        memcmp(array.shape, listed->shape, (size_t)given.axes * sizeof(int64_t)) != 0)
        return api_fail(QUINTET_BAD_ARGUMENT, "%s: has shape %s; the job needs %s", given.name,
                        strbuf_shape(given.axes, given.shape).text,
                        strbuf_shape(listed->axes, listed->shape).text);
    const char *overlapped = find_overlap(job, place, &array);
    if (overlapped)
        return api_fail(QUINTET_BAD_ARGUMENT, "%s: overlaps %s; an output needs memory of its own",
                        given.name, overlapped);
    release_output(job, place);
    memcpy(job->details[place].strides, array.strides, sizeof array.strides);
    listed->data = given.data;
    listed->strides = given.strides ? job->details[place].strides : NULL;
    listed->device = given.device;
    array_follow_order(&array, &job->record.job, &job->record.job.outputs[job->details[place].field]);
    *array_at(job, place) = array;
    return QUINTET_SUCCESS;
}

quintet_code quintet_set_output(quintet_job *job, const quintet_array *output) {
    if (!job || !output || !output->name)
        return api_fail(QUINTET_BAD_ARGUMENT, "%s: is NULL", !job ? "job" : !output ? "output" : "name");
    const quintet_array *listed = quintet_output(job, output->name);
    if (!listed)
        return api_fail(QUINTET_BAD_ARGUMENT,
                        "%s: is not an output of this job; the option outputs chooses them", output->name);
    void *entered = context_enter(job->context);
    quintet_code code = set_output(job, (int)(listed - job->outputs), *output);
    context_leave(job->context, entered);
    return code;
}

static quintet_code allocate_outputs(quintet_job *job) {
    struct backend *backend = &job->context->backend;
    for (int place = 0; job->outputs[place].name; place++) {
        struct array *array = array_at(job, place);
        if (array->data)
            continue;
        int64_t bytes = bytes_of(array);
        array->data = array->on_gpu ? backend->ops->allocate(backend, bytes) : malloc((size_t)bytes);
        job->outputs[place].data = array->data;
        job->details[place].is_allocated = array->data != NULL;
        if (!array->data && backend_failed(backend))
            return api_fail(QUINTET_NO_DEVICE, "%s", backend_take_fault(backend).text);
        if (!array->data)
            return api_fail(QUINTET_NO_MEMORY, "%s: cannot get %s of %s memory", job->outputs[place].name,
                            strbuf_bytes(bytes).text, array->on_gpu ? "GPU" : "host");
    }
    return QUINTET_SUCCESS;
}

static quintet_code conclude(quintet_job *job) {
    const struct statuses *statuses = &job->statuses;
    int64_t first = statuses_is_open(statuses, 0) ? statuses_run_end(statuses, 0) : 0;
    if (first == statuses->count)
        return QUINTET_SUCCESS;
    if (deadline_has_passed(&job->deadline))
        return api_fail(QUINTET_CANCELLED, "the job was cancelled");
    const char *cause = quintet_cause(job, first);
    return api_fail(QUINTET_UNANSWERED, "problem %" PRId64 " is %s%s%s", first,
                    status_name(statuses->status_codes[first]), cause[0] ? ": " : "", cause);
}

struct step {
    const quintet_job *job;
    struct range problems;
};

static void report_step(void *context, double share) {
    const struct step *step = context;
    struct progress_hook hook = step->job->call.progress;
    hook.report(hook.user, ((double)step->problems.first + share * (double)step->problems.count) /
                               (double)step->job->statuses.count);
}

// A grid goes by slices, and with few copies of its inputs at a time. Returns whether all are `ok`.
static bool run_in_steps(quintet_job *job) {
    const struct job_record *record = &job->record;
    struct executor executor = {&job->context->backend, NO_RANK};
    int64_t repeated_bytes = 0;
    for (int input = 0; input < MAX_INPUTS; input++)
        repeated_bytes += input_is_repeated(record, input) ? array_bytes(&record->job.inputs[input]) : 0;
    int64_t most = repeated_bytes ? ceil_div(REPEATED_BYTES, repeated_bytes) : record->slice;
    if (min_size(most, record->slice) >= record->job.count)
        return executor_run(&executor, &job->call);
    bool are_ok = true;
    struct call call = job->call;
    for (struct step step = {job}; step.problems.first < record->job.count;
         step.problems.first += step.problems.count) {
        step.problems = job_within_slice(record, (struct range){step.problems.first, most});
        struct statuses statuses = statuses_slice(&job->statuses, step.problems.first, step.problems.count);
        call.statuses = &statuses;
        call.skipped = statuses.first;
        call.progress = (struct progress_hook){call.progress.report ? report_step : NULL, &step};
        for (int input = 0; input < MAX_INPUTS; input++)
            call.shared_slabs[input] = input_slab(record, input, statuses.first);
        are_ok &= executor_run(&executor, &call);
        if ((statuses.first + statuses.count) % record->slice == 0)
            executor_forget_job(&executor);
    }
    return are_ok;
}

quintet_code quintet_run(quintet_job *job) {
    if (!job)
        return api_fail(QUINTET_BAD_ARGUMENT, "job: is NULL");
    struct backend *backend = &job->context->backend;
    void *entered = context_enter(job->context);
    context_await_caller(job->context);
    quintet_code code = allocate_outputs(job);
    job->errors.count = 0;
    memset(job->statuses.status_codes, code == QUINTET_SUCCESS ? STATUS_OK : STATUS_PENDING,
           (size_t)job->statuses.count);
    if (code == QUINTET_SUCCESS) {
        backend->deadline = &job->deadline;
        bool are_ok = run_in_steps(job);
        backend->deadline = NULL;
        code = are_ok ? QUINTET_SUCCESS : conclude(job);
    }
    context_leave(job->context, entered);
    return code;
}

void quintet_set_progress(quintet_job *job, void (*report)(void *user, double share), void *user) {
    job->call.progress = (struct progress_hook){report, user};
}

void quintet_cancel(quintet_job *job) {
    deadline_cancel(&job->deadline, 1);
}

const uint8_t *quintet_statuses(const quintet_job *job) {
    return job->statuses.status_codes;
}

const char *quintet_status_name(int status) {
    return (status >= 0 && status < FINAL_STATUSES) || status == STATUS_PENDING ? status_name(status)
                                                                                : "unknown";
}

const char *quintet_cause(quintet_job *job, int64_t problem) {
    for (int i = 0; i < job->errors.count; i++) {
        const struct problem_error *error = &job->errors.errors[i];
        if (problem < error->problem || problem - error->problem >= error->count)
            continue;
        job->cause = error_place(&job->record, error);
        strbuf_append(&job->cause, "%s%s", job->cause.text[0] ? ": " : "", error->text.text);
        return job->cause.text;
    }
    return "";
}
