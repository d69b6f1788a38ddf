#include "api/shared_inputs.h"

static bool is_worth_keeping(const struct job *job, int input) {
    return input_is_shared(job, input) && array_elements(&job->inputs[input]) > 0 &&
           !input_is_wanted_on_host(job, input);
}

// An upper bound on a rank's share.
static int64_t kept_bytes(const struct job *job, int ranks) {
    int64_t bytes = 0;
    for (int input = 0; input < MAX_INPUTS; input++) {
        struct job_array share = job->inputs[input];
        share.rows = min_size(share.rows, ceil_div(share.rows, ranks) + ROW_BLOCK);
        bytes = size_add(bytes, is_worth_keeping(job, input) ? array_bytes(&share) : 0);
    }
    return bytes;
}

static bool has_room(const struct backend *backend, const struct job *job, int ranks) {
    return (double)size_add(kept_bytes(job, ranks), spanning_bytes(job, ranks)) <=
           RESIDENT_SHARE * (double)backend->memory_limit;
}

static void drop_on_fault(struct shared_inputs *shared_inputs, struct backend *backend) {
    if (backend_take_fault(backend).status != STATUS_OK)
        shared_inputs_drop(shared_inputs, backend);
}

void shared_inputs_upload(struct shared_inputs *shared_inputs, struct backend *backend,
                          const struct batch *batch) {
    const struct job *job = batch->job;
    if (!backend->is_gpu || backend_failed(backend) || kept_bytes(job, 1) == 0 || !has_room(backend, job, 1))
        return;
    *shared_inputs = (struct shared_inputs){.held = true, .mark = backend_mark(backend)};
    for (int input = 0; input < MAX_INPUTS; input++) {
        const struct job_array *array = &job->inputs[input];
        if (is_worth_keeping(job, input) && !batch->resident_inputs[input])
            shared_inputs->inputs[input] =
                matrix_dense((void *)backend_input(backend, batch->inputs[input], array_bytes(array)),
                             array->type, array->rows, array->cols);
    }
    drop_on_fault(shared_inputs, backend);
}

void shared_inputs_stream_in(struct shared_inputs *shared_inputs, const struct process_group *group,
                             const struct job *job) {
    int ranks = group->comm->size;
    if (kept_bytes(job, ranks) == 0 ||
        comm_first_rank(group->comm, !has_room(group->backend, job, ranks)) >= 0)
        return;
    *shared_inputs = (struct shared_inputs){.held = true, .mark = backend_mark(group->backend)};
    for (int input = 0; input < MAX_INPUTS; input++) {
        const struct job_array *array = &job->inputs[input];
        if (is_worth_keeping(job, input))
            shared_inputs->inputs[input] = group_load_input(
                group, (struct input_columns){input, array->type, array->rows, 0, array->cols, array->depth});
    }
    if (!group_agree(group))
        drop_on_fault(shared_inputs, group->backend);
}

void shared_inputs_drop(struct shared_inputs *shared_inputs, struct backend *backend) {
    if (shared_inputs->held)
        backend_release(backend, shared_inputs->mark);
    *shared_inputs = (struct shared_inputs){0};
}
