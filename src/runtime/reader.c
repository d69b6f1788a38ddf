#include "runtime/pipeline.h"

#include "util/stop.h"

#include <stdlib.h>

// The host memory that rank 0's own worker must find free, should the task go there.
static int64_t working_bytes(const struct reader *reader, const struct task_order *order) {
    struct memory_use work = reader->state->plans[order->scope.job].least.work;
    return max_size(reader->pool->limit / 2,
                    reader->backend->is_gpu || work.is_open_ended ? 0 : work.backend);
}

// Problems larger than the ring still go out, one for each rank while memory lasts.
static bool has_room(const struct reader *reader, const struct task_order *order) {
    struct task_layout layout = task_layout_of(order);
    int64_t bytes = size_add(layout.bytes, layout.shared_bytes);
    int64_t reserved = working_bytes(reader, order);
    int out = 0;
    for (const struct task *task = reader->tasks; task < reader->tasks + reader->task_count; task++) {
        if (!task->is_out)
            continue;
        out++;
        bool shares = scopes_are_equal(task->order.scope, order->scope);
        bytes = size_add(bytes, size_add(task->layout.bytes, shares ? 0 : task->layout.shared_bytes));
        reserved = max_size(reserved, shares ? 0 : working_bytes(reader, &task->order));
    }
    bool fits_ring = out < reader->ranks || bytes - layout.shared_bytes <= ring_bytes(reader->pool->limit);
    return out == 0 || (reader->idle && fits_ring && bytes <= reader->pool->limit - reserved);
}

static void read_shared(struct reader *reader, const struct task *task) {
    const struct job_record *record = &reader->state->problems.jobs[task->order.scope.job];
    const struct task_layout *layout = &task->layout;
    struct shared_buffer *shared = &reader->shared;
    buffer_release(reader->pool, shared->buffer);
    shared->buffer = layout->shared_bytes ? buffer_acquire(reader->pool, layout->shared_bytes) : NULL;
    shared->status = STATUS_OK;
    shared->scope = task->order.scope;
    struct statuses statuses = {task->order.first, 1, &shared->status,
                                &(struct error_list){&shared->error, 0, 1, 1}};
    for (int input = 0; input < MAX_INPUTS && shared->buffer; input++)
        if (input_is_shared(&record->job, input))
            problem_file_read(&reader->state->problems, record, input, &statuses,
                              shared->buffer->data + layout->inputs[input]);
}

static void read_piece(struct reader *reader, const struct job_record *record, struct task *task) {
    struct statuses statuses = task_statuses(task);
    for (int input = 0; input < MAX_INPUTS; input++) {
        const struct job_array *array = &record->job.inputs[input];
        struct piece piece = piece_of_array(task->order.piece, array);
        int64_t run_bytes = piece.run_length * dtype_size(array->type);
        for (int64_t run = 0; array->present && run < piece.runs; run++)
            problem_file_read_tile(&reader->state->problems, record, input, piece_tile(&piece, run),
                                   &statuses, task->own->data + task->layout.inputs[input] + run * run_bytes);
    }
    if (task->order.piece.index == 0)
        result_file_record_digests(reader->state->results, record, (struct range){0, 1});
}

// `index` is the place of its first problem in the task.
static void read_segment(struct reader *reader, struct task *task, struct segment segment, int64_t index) {
    struct problem_file *problems = &reader->state->problems;
    const struct job_record *record = &problems->jobs[segment.job];
    struct statuses statuses = {segment.problems.first, segment.problems.count, task->status_codes + index,
                                &reader->errors};
    reader->errors.count = 0;
    if (!status_is_answer(reader->shared.status))
        statuses_reject_all_like(&statuses, reader->shared.status, reader->shared.error);
    const void *inputs[MAX_INPUTS] = {0};
    for (int input = 0; input < MAX_INPUTS; input++) {
        int64_t bytes = array_bytes(&record->job.inputs[input]);
        if (bytes > 0 && input_is_shared(&record->job, input)) {
            inputs[input] = task->shared->data + task->layout.inputs[input];
        } else if (bytes > 0) {
            char *own = task->own->data + task->layout.inputs[input] + index * bytes;
            problem_file_read(problems, record, input, &statuses, own);
            inputs[input] = own;
        }
    }
    digests_of_problems(problems, record, &statuses, inputs, reader->digests);
    result_file_write_digests(reader->state->results, record, segment.problems, reader->digests);
    for (int i = 0; i < reader->errors.count && error_list_reserve(&task->errors, task->errors.count + 1);
         i++) {
        struct problem_error *error = &task->errors.errors[task->errors.count++];
        *error = reader->errors.errors[i];
        error->problem += task->order.first + index - segment.problems.first;
    }
}

static void read_own(struct reader *reader, struct task *task) {
    if (task->order.is_piece) {
        read_piece(reader, &reader->state->problems.jobs[task->order.scope.job], task);
        return;
    }
    for (int64_t i = 0, index = 0; i < task->segment_count; index += task->segments[i++].problems.count)
        read_segment(reader, task, task->segments[i], index);
}

static void read_task(struct reader *reader, const struct task_order *order) {
    struct task *task = reader->idle;
    reader->idle = task->next;
    work_queue_start_task(&reader->work, order, task);
    task->is_out = true;
    timeline_set_subject(task_subject(task));
    struct span span = span_begin(PHASE_READ);
    if (!scopes_are_equal(reader->shared.scope, order->scope))
        read_shared(reader, task);
    task->shared = buffer_hold(reader->shared.buffer);
    task->own = buffer_acquire(reader->pool, task->layout.bytes);
    if (task_check_buffers(task))
        read_own(reader, task);
    task->seconds.read = span_end(span);
    queue_push(&reader->ready, task);
}

static void recycle(struct reader *reader) {
    for (struct task *task; (task = queue_pop(&reader->spent));) {
        work_queue_learn(&reader->work, task);
        task_release_buffers(task, reader->pool);
        task->is_out = false;
        task->next = reader->idle;
        reader->idle = task;
    }
}

// Returns false at a stop.
static bool await_room(struct reader *reader, const struct task_order *order) {
    while (!stop_is_requested()) {
        uint64_t seen = condition_changes(reader->spent.condition);
        recycle(reader);
        if (has_room(reader, order))
            return true;
        condition_wait(reader->spent.condition, seen, 0.05);
    }
    return false;
}

// Returns false at the end, or at a stop.
static bool await_order(struct reader *reader, struct task_order *order) {
    while (!stop_is_requested()) {
        uint64_t seen = condition_changes(reader->spent.condition);
        recycle(reader);
        if (work_queue_next(&reader->work, order))
            return true;
        if (!work_queue_is_waiting(&reader->work))
            return false;
        condition_wait(reader->spent.condition, seen, 0.05);
    }
    return false;
}

static void *keep_reading(void *context) {
    struct reader *reader = context;
    timeline_join(TRACK_READER);
    reader->backend->ops->bind_thread(reader->backend);
    for (struct task_order order; await_order(reader, &order) && await_room(reader, &order);)
        read_task(reader, &order);
    queue_close(&reader->ready);
    return NULL;
}

bool reader_start(struct reader *reader, struct run_state *state, const struct backend *backend,
                  struct buffer_pool *pool, int ranks, struct condition *condition) {
    *reader = (struct reader){state,
                              backend,
                              ranks,
                              .ready = {condition},
                              .spent = {condition},
                              .pool = pool,
                              .shared.scope = NO_SCOPE};
    reader->tasks = calloc((size_t)ring_tasks(ranks), sizeof *reader->tasks);
    for (; reader->tasks && reader->task_count < ring_tasks(ranks); reader->task_count++) {
        reader->tasks[reader->task_count].next = reader->idle;
        reader->idle = &reader->tasks[reader->task_count];
    }
    reader->digests =
        malloc(MOST_CHUNK_PROBLEMS * sizeof *reader->digests); // only the pages in use take memory
    return reader->tasks && reader->digests &&
           work_queue_start(&reader->work, state, ranks, backend->threads) &&
           pthread_create(&reader->thread, NULL, keep_reading, reader) == 0;
}

void reader_stop(struct reader *reader) {
    pthread_join(reader->thread, NULL);
}

void reader_free(struct reader *reader) {
    for (int i = 0; i < reader->task_count; i++)
        task_release_buffers(&reader->tasks[i], reader->pool);
    buffer_release(reader->pool, reader->shared.buffer);
    free(reader->tasks);
    free(reader->digests);
    error_list_free(&reader->errors);
    work_queue_end(&reader->work);
}
