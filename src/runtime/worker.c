#include "runtime/worker.h"

#include "jobs/common/batch.h"
#include "util/clock.h"
#include "util/stop.h"

#include <string.h>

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

// Gives the batch what outlasts a task: the job's shared inputs and its cache.
static void lend_kept_memory(struct worker *worker, const struct task_order *order, struct batch *batch) {
    struct backend *backend = worker->backend;
    if (order->job_index != worker->job_index) {
        shared_inputs_drop(&worker->shared_inputs, backend);
        backend_release(backend, worker->floor);
        worker->job_index = order->job_index;
        shared_inputs_upload(&worker->shared_inputs, backend, batch);
        worker->job_cache = make_job_cache(backend, batch->job);
    }
    batch->job_cache = worker->job_cache.memory ? &worker->job_cache : NULL;
    for (int input = 0; input < MAX_INPUTS; input++)
        batch->resident_inputs[input] = worker->shared_inputs.inputs[input].data;
}

static struct fault run_part(struct worker *worker, const struct batch *whole, struct statuses *statuses) {
    struct backend *backend = worker->backend;
    struct batch part = batch_part(whole, statuses);
    struct allocation *mark = backend_mark(backend);
    if (!backend_failed(backend))
        kind_of(part.job)->run_batch(backend, &part);
    backend_release(backend, mark);
    struct fault fault = backend_take_fault(backend);
    if (fault.status != STATUS_OK)
        worker->job_cache.filled = 0;
    return fault;
}

static struct strbuf place_fault(const struct worker *worker, const char *text) {
    return worker->ranks > 1 ? strbuf_format("on rank %d: %s", worker->rank, text)
                             : strbuf_format("%s", text);
}

// Problems that do not fit the memory together may do so in smaller parts.
static void run_in_parts(struct worker *worker, const struct batch *batch) {
    int64_t most = batch->count;
    for (int64_t first = 0; first < batch->count && !worker->backend->is_lost;) {
        struct statuses part = statuses_slice(batch->statuses, first, min_size(most, batch->count - first));
        struct error_list errors_before = *part.errors;
        memcpy(worker->codes_before, part.status_codes, (size_t)part.count);
        struct fault fault = run_part(worker, batch, &part);
        if (fault.status == STATUS_TOO_LARGE && part.count > 1) {
            *part.errors = errors_before;
            memcpy(part.status_codes, worker->codes_before, (size_t)part.count);
            most = ceil_div(part.count, 2);
            continue;
        }
        if (fault.status != STATUS_OK)
            statuses_reject_all(&part, fault.status, place_fault(worker, fault.text));
        first += part.count;
    }
}

// Whatever its later calls said, one message stands for the whole task.
static void report_loss(const struct worker *worker, struct statuses *statuses) {
    const struct problem_error *first = statuses_find_error(statuses, STATUS_FAILED);
    struct strbuf text = strbuf_format("%s; rank %d's device is lost, and gets no more work",
                                       first ? first->text.text : "a fault", worker->rank);
    statuses_reopen(statuses, STATUS_FAILED);
    statuses_reopen(statuses, STATUS_TOO_LARGE);
    statuses_reject_all(statuses, STATUS_FAILED, text);
}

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
    struct batch batch = task_batch(task, &statuses);
    lend_kept_memory(worker, &task->order, &batch);
    for (int input = 0; input < MAX_INPUTS && task->upload_buffer; input++)
        if (batch.inputs[input] && !input_is_shared(batch.job, input))
            batch.resident_inputs[input] = task->upload_buffer + task->layout.inputs[input];
    backend->is_lost = false; // so that a loss in the steps above shows again, with its cause
    run_in_parts(worker, &batch);
    if (backend->is_lost) {
        task->outcome = TASK_LOST_DEVICE;
        report_loss(worker, &statuses);
    }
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
    *worker = (struct worker){
        backend,        pool, world->rank, world->size, .inbox = {condition}, .outbox = {condition},
        .job_index = -1};
    make_upload_buffers(worker);
    worker->floor = backend_mark(backend);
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

static bool await_end(struct worker *worker) {
    if (!stop_is_requested())
        return pthread_join(worker->thread, NULL) == 0;
    struct timespec until = clock_after(0.1);
    return pthread_timedjoin_np(worker->thread, NULL, &until) == 0;
}

bool worker_stop(struct worker *worker) {
    queue_close(&worker->inbox);
    if (!await_end(worker))
        return false;
    backend_release(worker->backend, NULL);
    set_host_memory(worker->backend, worker->pool->limit);
    return true;
}
