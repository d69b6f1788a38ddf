#include "runtime/task.h"

#include <string.h>

static int64_t take(int64_t *used, int64_t bytes) {
    int64_t offset = *used;
    *used = round_up(size_add(offset, bytes), 64);
    return offset;
}

static int64_t bytes_in_task(const struct task_order *order, const struct job_array *array) {
    if (order->is_piece && array->present)
        return piece_elements_of(order->piece, array) * dtype_size(array->type);
    return size_mul(order->count, array_bytes(array));
}

struct task_layout task_layout_of(const struct task_order *order) {
    const struct job *job = &order->job;
    struct task_layout layout = {0};
    for (int i = 0; i < MAX_INPUTS; i++)
        layout.inputs[i] = input_is_shared(job, i)
                               ? take(&layout.shared_bytes, array_bytes(&job->inputs[i]))
                               : take(&layout.bytes, bytes_in_task(order, &job->inputs[i]));
    layout.carry = take(&layout.bytes, order->piece.carry_bytes);
    layout.input_bytes = layout.bytes;
    for (int i = 0; i < MAX_OUTPUTS; i++)
        layout.outputs[i] = take(&layout.bytes, bytes_in_task(order, &job->outputs[i]));
    return layout;
}

void task_start(struct task *task, const struct task_order *order) {
    task->order = *order;
    task->layout = task_layout_of(order);
    task->own = task->shared = NULL;
    task->outcome = TASK_NOT_RUN;
    task->has_outputs = false;
    task->short_rank = -1;
    task->seconds = (struct job_seconds){0};
    task->errors.count = 0;
    memset(task->status_codes, STATUS_OK, (size_t)order->count);
}

bool task_check_buffers(struct task *task) {
    if (task_has_buffers(task))
        return true;
    struct statuses statuses = task_statuses(task);
    int64_t bytes = size_add(task->layout.bytes, task->layout.shared_bytes);
    statuses_reject_all(
        &statuses, STATUS_TOO_LARGE,
        strbuf_format("cannot get %s of host memory for inputs and outputs", strbuf_bytes(bytes).text));
    return false;
}

void task_release_buffers(struct task *task, struct buffer_pool *pool) {
    buffer_release(pool, task->own);
    buffer_release(pool, task->shared);
    task->own = task->shared = NULL;
    error_list_free(&task->errors);
}

static struct array array_in_task(const struct task *task, const struct job_array *array, const char *data,
                                  bool on_gpu) {
    int64_t bytes =
        array->batched || task->order.is_piece ? bytes_in_task(&task->order, array) : array_bytes(array);
    return array_dense(data, array->type, bytes / dtype_size(array->type), on_gpu);
}

struct call task_call(struct task *task, struct statuses *statuses) {
    const struct job *job = &task->order.job;
    struct call call = {job,
                        statuses,
                        .are_inputs_checked = true,
                        .blanks_if_cancelled = true,
                        .patience = {task->order.patience},
                        .piece = task->order.is_piece ? &task->order.piece : NULL,
                        .carry = task->order.piece.carry_bytes ? task->own->data + task->layout.carry : NULL};
    for (int i = 0; i < MAX_INPUTS; i++) {
        bool is_shared = input_is_shared(job, i) && task->shared; // if all are empty, they have no buffer
        bool is_uploaded =
            task->upload_buffer && !input_is_shared(job, i) && !input_is_wanted_on_host(job, i);
        const char *buffer = is_uploaded ? task->upload_buffer : (is_shared ? task->shared : task->own)->data;
        call.inputs[i] = array_in_task(task, &job->inputs[i], buffer + task->layout.inputs[i], is_uploaded);
    }
    for (int i = 0; i < MAX_OUTPUTS; i++)
        call.outputs[i] = array_in_task(task, &job->outputs[i], task_output(task, i), false);
    return call;
}
