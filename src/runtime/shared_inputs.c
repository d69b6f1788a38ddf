#include "runtime/shared_inputs.h"

#include "runtime/task.h"

static bool is_worth_keeping(const struct job *job, int input) {
    return input_is_shared(job, input) && array_elements(&job->inputs[input]) > 0 &&
           !kind_of(job)->schema.inputs[input].parameter;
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
    int64_t working = kind_of(job)->spanning_bytes ? kind_of(job)->spanning_bytes(job, ranks) : 0;
    return (double)size_add(kept_bytes(job, ranks), working) <=
           RESIDENT_SHARE * (double)backend->memory_limit;
}

static void drop_on_fault(struct residents *residents, struct backend *backend) {
    if (backend_take_fault(backend).status != STATUS_OK)
        residents_drop(residents, backend);
}

void residents_upload(struct residents *residents, struct backend *backend, const struct batch *batch) {
    const struct job *job = batch->job;
    if (!backend->is_gpu || backend_failed(backend) || kept_bytes(job, 1) == 0 || !has_room(backend, job, 1))
        return;
    *residents = (struct residents){.held = true, .mark = backend_mark(backend)};
    for (int input = 0; input < MAX_INPUTS; input++) {
        const struct job_array *array = &job->inputs[input];
        if (is_worth_keeping(job, input))
            residents->inputs[input] =
                matrix_dense((void *)backend_input(backend, batch->inputs[input], array_bytes(array)),
                             array->type, array->rows, array->cols);
    }
    drop_on_fault(residents, backend);
}

void residents_stream_in(struct residents *residents, const struct team *team, const struct job *job) {
    int ranks = team->comm->size;
    if (kept_bytes(job, ranks) == 0 || comm_first_rank(team->comm, !has_room(team->backend, job, ranks)) >= 0)
        return;
    *residents = (struct residents){.held = true, .mark = backend_mark(team->backend)};
    for (int input = 0; input < MAX_INPUTS; input++) {
        const struct job_array *array = &job->inputs[input];
        if (is_worth_keeping(job, input))
            residents->inputs[input] = team_load_input(
                team, (struct input_columns){input, array->type, array->rows, 0, array->cols});
    }
    if (!team_agree(team))
        drop_on_fault(residents, team->backend);
}

void residents_drop(struct residents *residents, struct backend *backend) {
    if (residents->held)
        backend_release(backend, residents->mark);
    *residents = (struct residents){0};
}
