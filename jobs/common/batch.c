#include "jobs/common/batch.h"

const void *batch_input(const struct batch *batch, int input, int64_t problem) {
    const struct job_array *array = &batch->job->inputs[input];
    const char *first = batch->inputs[input];
    return first && array->batched ? first + problem * array_bytes(array) : first;
}

void *batch_output(const struct batch *batch, int output, int64_t problem) {
    const struct job_array *array = &batch->job->outputs[output];
    return array->present ? (char *)batch->outputs[output] + problem * array_bytes(array) : NULL;
}

static const void *resident_input(const struct batch *batch, int input, int64_t problem) {
    const struct job_array *array = &batch->job->inputs[input];
    const char *first = batch->resident_inputs[input];
    return first && array->batched ? first + problem * array_bytes(array) : first;
}

struct operand batch_operand(struct backend *backend, const struct batch *batch, int input, int64_t first,
                             int64_t count) {
    const struct job_array *array = &batch->job->inputs[input];
    int64_t bytes = (array->batched ? count : 1) * array_bytes(array);
    const void *resident = resident_input(batch, input, first);
    return (struct operand){
        .data = resident ? resident : backend_input(backend, batch_input(batch, input, first), bytes),
        .type = array->type,
        .step = array->batched ? array_elements(array) : 0};
}

void *batch_result(struct backend *backend, const struct batch *batch, int output) {
    if (batch->resident_outputs[output])
        return batch->outputs[output];
    return backend_output(backend, batch->outputs[output],
                          batch->count * array_bytes(&batch->job->outputs[output]));
}

void batch_fetch_result(struct backend *backend, const struct batch *batch, int output, const void *result) {
    if (!batch->resident_outputs[output])
        backend_fetch(backend, batch->outputs[output], result,
                      batch->count * array_bytes(&batch->job->outputs[output]));
}

bool batch_writes_all_on_backend(const struct job *job, int output) {
    (void)job;
    (void)output;
    return true;
}

struct batch batch_part(const struct batch *batch, struct statuses *statuses) {
    int64_t first = statuses->first - batch->statuses->first;
    struct batch part = *batch;
    part.count = statuses->count;
    part.statuses = statuses;
    for (int input = 0; input < MAX_INPUTS; input++) {
        part.inputs[input] = batch_input(batch, input, first);
        part.resident_inputs[input] = resident_input(batch, input, first);
    }
    for (int output = 0; output < MAX_OUTPUTS; output++)
        part.outputs[output] = batch_output(batch, output, first);
    return part;
}

void batch_run_in_parts(struct backend *backend, const struct batch *batch, int64_t most,
                        void run(struct backend *backend, const struct batch *part)) {
    for (int64_t first = 0; first < batch->count && !backend_failed(backend); first += most) {
        backend_heed_stop(backend);
        struct allocation *mark = backend_mark(backend);
        struct statuses statuses =
            statuses_slice(batch->statuses, first, min_size(most, batch->count - first));
        struct batch part = batch_part(batch, &statuses);
        run(backend, &part);
        backend_release(backend, mark);
    }
}

static struct matrix as_matrix(const void *data, const struct job_array *array) {
    return matrix_dense((void *)data, array->type, array->rows, array->cols);
}

static bool read_from_batch(void *context, int input, struct tile tile, void *data) {
    const struct lone_problem *lone = context;
    struct matrix whole =
        as_matrix(batch_input(lone->batch, input, lone->problem), &lone->batch->job->inputs[input]);
    matrix_copy(matrix_dense(data, whole.type, tile.rows, tile.cols), matrix_tile(whole, tile));
    return true;
}

static bool write_to_batch(void *context, int output, struct tile tile, const void *data) {
    const struct lone_problem *lone = context;
    struct matrix whole =
        as_matrix(batch_output(lone->batch, output, lone->problem), &lone->batch->job->outputs[output]);
    struct matrix from = matrix_dense((void *)data, whole.type, tile.rows, tile.cols);
    if (lone->batch->resident_outputs[output])
        backend_transfer(lone->group.backend, matrix_tile(whole, tile), from);
    else
        matrix_copy(matrix_tile(whole, tile), from);
    return true;
}

static void advance(void *context, double share) {
    struct progress_hook hook = ((const struct lone_problem *)context)->batch->progress;
    if (hook.report)
        hook.report(hook.user, share);
}

void lone_problem_start(struct lone_problem *lone, struct backend *backend, const struct batch *batch) {
    *lone = (struct lone_problem){
        .batch = batch,
        .comm = comm_alone(),
        .io = {.read = read_from_batch, .write = write_to_batch, .context = lone, .advance = advance},
        .group = {.backend = backend, .comm = &lone->comm, .io = &lone->io}};
}

void lone_problem_bypass_io(struct lone_problem *lone, int64_t problem, bool copies_inputs) {
    const struct batch *batch = lone->batch;
    const struct job *job = batch->job;
    lone->problem = problem;
    for (int i = 0; i < MAX_INPUTS; i++) {
        bool whole = job->inputs[i].present && job->inputs[i].axes > 0 &&
                     (copies_inputs || batch->resident_inputs[i] || !lone->group.backend->is_gpu);
        if (whole)
            lone->io.resident_inputs[i] =
                as_matrix(batch_operand(lone->group.backend, batch, i, problem, 1).data, &job->inputs[i]);
    }
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        lone->io.resident_outputs[i] = as_matrix(batch_output(batch, i, problem), &job->outputs[i]);
        lone->io.is_on_backend[i] = batch->resident_outputs[i] || !lone->group.backend->is_gpu;
    }
}

void reject_on_fault(struct backend *backend, struct statuses *statuses) {
    struct fault fault = backend_take_fault(backend);
    if (fault.status != STATUS_OK)
        statuses_reject_all(statuses, fault.status, strbuf_format("%s", fault.text));
}
