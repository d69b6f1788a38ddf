#include "runtime/worker.h"

#include "util/stop.h"

static void set_host_memory(struct backend *backend, int64_t bytes) {
    backend->host_memory_limit = max_size(bytes, 0);
    if (!backend->is_gpu)
        backend->memory_limit = backend->host_memory_limit;
}

static void run_task(struct worker *worker, struct task *task) {
    struct backend *backend = worker->backend;
    struct statuses statuses = task_statuses(task);
    task->has_outputs = false;
    task->outcome = backend->is_lost || stop_is_requested() ? TASK_NOT_RUN : TASK_RAN;
    if (task->outcome == TASK_NOT_RUN || !task_check_buffers(task))
        return;
    timeline_set_subject(task_subject(task));
    struct span span = span_begin(PHASE_COMPUTE);
    backend->transfer_seconds = 0;
    set_host_memory(backend, worker->pool->limit - worker->pool->bytes);
    if (!scopes_are_equal(task->order.scope, worker->scope))
        executor_forget_job(&worker->executor);
    worker->scope = task->order.scope;
    struct call call = task_call(task, &statuses);
    call.patience.grace = &worker->grace;
    executor_run(&worker->executor, &call);
    if (backend->is_lost)
        task->outcome = TASK_LOST_DEVICE;
    task->has_outputs = true;
    task->seconds.move += backend->transfer_seconds;
    task->seconds.compute += span_end(span) - backend->transfer_seconds;
}

static void *work(void *context) {
    struct worker *worker = context;
    timeline_join(TRACK_WORKER);
    worker->backend->ops->bind_thread(worker->backend);
    for (struct task *task; (task = queue_await(&worker->inbox));) {
        run_task(worker, task);
        queue_push(&worker->outbox, task);
    }
    return NULL;
}

// They only save time, so a GPU with little memory goes without.
static void make_upload_buffers(struct worker *worker) {
    struct backend *backend = worker->backend;
    if (!backend->ops->upload_aside || backend_free_bytes(backend) < 32 * UPLOAD_BUFFER_BYTES)
        return;
    char *upload_buffers = backend_alloc(backend, TASKS_PER_RANK, UPLOAD_BUFFER_BYTES);
    if (backend_take_fault(backend).status == STATUS_OK)
        worker->upload_buffers = upload_buffers;
}

bool worker_start(struct worker *worker, struct backend *backend, const struct buffer_pool *pool,
                  const struct comm *world, struct condition *condition) {
    *worker = (struct worker){backend,
                              pool,
                              .executor = {backend, world->size > 1 ? world->rank : NO_RANK},
                              .inbox = {condition},
                              .outbox = {condition},
                              .grace = GRACE_SECONDS};
    make_upload_buffers(worker);
    return pthread_create(&worker->thread, NULL, work, worker) == 0;
}

// A failure here shows again when the worker makes the copy itself.
static const char *upload(struct worker *worker, struct task *task) {
    int64_t bytes = task->layout.carry; // the inputs come before it
    if (!worker->upload_buffers || !task->own || kind_of(&task->order.job)->works_on_host_inputs ||
        bytes < LEAST_UPLOAD_BYTES || bytes > UPLOAD_BUFFER_BYTES)
        return NULL;
    char *upload_buffer = worker->upload_buffers + worker->given % TASKS_PER_RANK * UPLOAD_BUFFER_BYTES;
    struct span span = span_begin(PHASE_COPY);
    bool copied = worker->backend->ops->upload_aside(upload_buffer, task->own->data, bytes);
    task->seconds.move += span_end(span);
    return copied ? upload_buffer : NULL;
}

void worker_give(struct worker *worker, struct task *task) {
    task->upload_buffer = upload(worker, task);
    worker->given++;
    queue_push(&worker->inbox, task);
}

void worker_stop(struct worker *worker) {
    queue_close(&worker->inbox);
    pthread_join(worker->thread, NULL);
    backend_release(worker->backend, NULL);
    set_host_memory(worker->backend, worker->pool->limit);
}
