#include "jobs/common/fold.h"

#include "jobs/common/batch.h"

#include <string.h>

bool job_is_foldable(const struct job *job) {
    for (int input = 0; input < MAX_INPUTS; input++)
        if (job->inputs[input].batched != (input == INPUT_SIDES))
            return false;
    return kind_of(job)->outputs_of_sides && job->inputs[INPUT_MATRIX].rows > UNFOLDED_ROWS;
}

int64_t job_fold(const struct job *job) {
    const struct job_array *a = &job->inputs[INPUT_MATRIX];
    int64_t sides = max_size(job->inputs[INPUT_SIDES].cols, 1);
    return job_is_foldable(job) ? clamp_size(ceil_div(min_size(a->rows, a->cols), sides), 2, MOST_FOLDED) : 1;
}

static int64_t bytes_each(const struct job *job) {
    int64_t bytes = array_bytes(&job->inputs[INPUT_SIDES]);
    for (int output = 0; output < MAX_OUTPUTS; output++)
        bytes = size_add(bytes, output_is_folded(job, output) ? array_bytes(&job->outputs[output]) : 0);
    return bytes;
}

int64_t folded_count(struct workload workload) {
    const struct job *job = workload.job;
    int64_t most = max_size(job_fold(job), SIDE_BLOCK_BYTES / max_size(bytes_each(job), 1));
    return job_is_foldable(job) ? clamp_size(workload.count, 1, most) : 1;
}

// A GPU holds them both ways.
int64_t folded_bytes(struct workload workload) {
    int64_t count = folded_count(workload);
    return count > 1 ? size_mul(size_mul(count, bytes_each(workload.job)), workload.on_gpu ? 2 : 1) : 0;
}

// A batch's array, whose elements are then counted in the order of the folded one.
static struct array as_folded(const struct backend *backend, const void *data, const struct job_array *each,
                              int64_t count) {
    return (struct array){(char *)data,
                          number_type_of(each->type),
                          backend->is_gpu,
                          3,
                          {each->rows, count, each->cols},
                          {each->cols, array_elements(each), 1}};
}

static void *widen(struct backend *backend, struct job_array *array, int64_t count) {
    array->cols *= count;
    return backend_alloc(backend, array_bytes(array), 1);
}

static void unfold(struct backend *backend, const struct batch *batch, int output, const void *folded) {
    const struct job_array *each = &batch->job->outputs[output];
    void *result = batch_result(backend, batch, output);
    struct array to = as_folded(backend, result, each, batch->count);
    if (!backend_failed(backend) && array_elements(each) > 0)
        backend->ops->arrays->scatter(backend, &to, 0, batch->count * array_elements(each), folded);
    batch_fetch_result(backend, batch, output, result);
}

// Gives the others the first problem's.
static void repeat(struct backend *backend, const struct batch *batch, int output) {
    char *first = batch->outputs[output];
    int64_t total = batch->count * array_bytes(&batch->job->outputs[output]);
    for (int64_t done = total / batch->count, bytes; done < total && backend_goes_on(backend, 0, done);
         done += bytes) {
        bytes = min_size(min_size(done, total - done), round_up(UNPOLLED_BYTES, total / batch->count));
        if (batch->resident_outputs[output])
            backend_transfer_bytes(backend, first + done, first, bytes);
        else
            memcpy(first + done, first, (size_t)bytes);
    }
}

static void run_as_one(struct backend *backend, const struct batch *batch) {
    const struct job *job = batch->job;
    struct job wide = *job;
    struct batch folded = *batch;
    folded.job = &wide;
    folded.count = 1;
    void *sides = widen(backend, &wide.inputs[INPUT_SIDES], batch->count);
    folded.resident_inputs[INPUT_SIDES] = sides;
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        if (!output_is_folded(job, output) || !job->outputs[output].present)
            continue;
        folded.outputs[output] = widen(backend, &wide.outputs[output], batch->count);
        folded.resident_outputs[output] = backend->is_gpu;
    }
    struct allocation *mark = backend_mark(backend);
    struct operand b = batch_operand(backend, batch, INPUT_SIDES, 0, batch->count);
    struct array from = as_folded(backend, b.data, &job->inputs[INPUT_SIDES], batch->count);
    if (!backend_failed(backend) && b.step > 0)
        backend->ops->arrays->gather(backend, sides, b.type, &from, 0, batch->count * b.step);
    backend_release(backend, mark);
    if (backend_failed(backend))
        return;

    struct lone_problem lone;
    lone_problem_start(&lone, backend, &folded);
    lone_problem_bypass_io(&lone, 0, false);
    kind_of(job)->run_collective(&lone.group, job, batch->statuses);
    for (int output = 0; output < MAX_OUTPUTS && !backend_failed(backend); output++) {
        if (job->outputs[output].present && output_is_folded(job, output))
            unfold(backend, batch, output, folded.outputs[output]);
        else if (job->outputs[output].present)
            repeat(backend, batch, output);
    }
}

void batch_run_folded(struct backend *backend, const struct batch *batch) {
    batch_run_in_parts(backend, batch, folded_count((struct workload){batch->job, batch->count}), run_as_one);
}
