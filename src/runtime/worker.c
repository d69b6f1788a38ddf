#include "runtime/worker.h"

#include "jobs/common/batch.h"
#include "util/clock.h"
#include "util/stop.h"

#include <string.h>

// A keepsake only saves time, so the job goes without one where memory is tight.
static struct keepsake make_keepsake(struct backend *backend, const struct job *job) {
    const struct kind *kind = kind_of(job);
    int64_t bytes = kind->keepsake_bytes ? kind->keepsake_bytes(job, backend->is_gpu) : 0;
    if (bytes == 0 || backend_failed(backend) || bytes > backend_free_bytes(backend) / KEEPSAKE_PARTS)
        return (struct keepsake){0};
    struct keepsake keepsake = {backend_alloc(backend, bytes, 1)};
    backend_take_fault(backend);
    return keepsake;
}

// Gives the batch what outlasts a task: the job's shared inputs and its keepsake.
static void lend_kept_memory(struct worker *worker, const struct task_order *order, struct batch *batch) {
    struct backend *backend = worker->backend;
    if (order->job_index != worker->job_index) {
        residents_drop(&worker->residents, backend);
        backend_release(backend, worker->floor);
        worker->job_index = order->job_index;
        residents_upload(&worker->residents, backend, batch);
        worker->keepsake = make_keepsake(backend, batch->job);
    }
    batch->keepsake = worker->keepsake.memory ? &worker->keepsake : NULL;
    for (int input = 0; input < MAX_INPUTS; input++)
        batch->resident_inputs[input] = worker->residents.inputs[input].data;
}

static struct fault run_part(struct worker *worker, const struct batch *whole, struct verdicts *verdicts) {
    struct backend *backend = worker->backend;
    struct batch part = batch_part(whole, verdicts);
    struct allocation *mark = backend_mark(backend);
    if (!backend_failed(backend))
        kind_of(part.job)->run_batch(backend, &part);
    backend_release(backend, mark);
    struct fault fault = backend_take_fault(backend);
    if (fault.status != STATUS_OK)
        worker->keepsake.filled = 0;
    return fault;
}

static struct phrase place_fault(const struct worker *worker, const char *text) {
    return worker->ranks > 1 ? phrase_format("on rank %d: %s", worker->rank, text)
                             : phrase_format("%s", text);
}

// Problems that do not fit the memory together may do so in smaller parts.
static void run_in_parts(struct worker *worker, const struct batch *batch) {
    int64_t most = batch->count;
    for (int64_t first = 0; first < batch->count && !worker->backend->is_lost;) {
        struct verdicts part = verdicts_slice(batch->verdicts, first, min_size(most, batch->count - first));
        struct cause_list causes_before = *part.causes;
        memcpy(worker->statuses_before, part.statuses, (size_t)part.count);
        struct fault fault = run_part(worker, batch, &part);
        if (fault.status == STATUS_TOO_LARGE && part.count > 1) {
            *part.causes = causes_before;
            memcpy(part.statuses, worker->statuses_before, (size_t)part.count);
            most = ceil_div(part.count, 2);
            continue;
        }
        if (fault.status != STATUS_OK)
            verdicts_reject_all(&part, fault.status, place_fault(worker, fault.text));
        first += part.count;
    }
}

// Whatever its later calls said, one message stands for the whole task.
static void report_loss(const struct worker *worker, struct verdicts *verdicts) {
    const struct cause *first = verdicts_find_cause(verdicts, STATUS_FAILED);
    struct phrase text = phrase_format("%s; rank %d's device is lost, and gets no more work",
                                       first ? first->text.text : "a fault", worker->rank);
    verdicts_reopen(verdicts, STATUS_FAILED);
    verdicts_reopen(verdicts, STATUS_TOO_LARGE);
    verdicts_reject_all(verdicts, STATUS_FAILED, text);
}

static void set_host_memory(struct backend *backend, int64_t bytes) {
    backend->host_memory_limit = max_size(bytes, 0);
    if (!backend->is_gpu)
        backend->memory_limit = backend->host_memory_limit;
}

static void run_task(struct worker *worker, struct task *task) {
    struct backend *backend = worker->backend;
    struct verdicts verdicts = task_verdicts(task);
    task->has_outputs = false;
    task->outcome = backend->is_lost || stop_is_requested() ? TASK_NOT_RUN : TASK_RAN;
    if (task->outcome == TASK_NOT_RUN || !task_check_buffers(task))
        return;
    timeline_set_subject(task_subject(task));
    struct span span = span_begin(PHASE_COMPUTE);
    backend->transfer_seconds = 0;
    set_host_memory(backend, worker->pool->limit - worker->pool->bytes);
    struct batch batch = task_batch(task, &verdicts);
    lend_kept_memory(worker, &task->order, &batch);
    for (int input = 0; input < MAX_INPUTS && task->landing; input++)
        if (batch.inputs[input] && !input_is_shared(batch.job, input))
            batch.resident_inputs[input] = task->landing + task->layout.inputs[input];
    backend->is_lost = false; // so that a loss in the steps above shows again, with its cause
    run_in_parts(worker, &batch);
    if (backend->is_lost) {
        task->outcome = TASK_LOST_DEVICE;
        report_loss(worker, &verdicts);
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
static void make_landings(struct worker *worker) {
    struct backend *backend = worker->backend;
    if (!backend->ops->upload_aside || backend_free_bytes(backend) < 32 * LANDING_BYTES)
        return;
    char *landings = backend_alloc(backend, TASKS_PER_RANK, LANDING_BYTES);
    if (backend_take_fault(backend).status == STATUS_OK)
        worker->landings = landings;
}

bool worker_start(struct worker *worker, struct backend *backend, const struct buffer_pool *pool,
                  const struct comm *world, struct board *board) {
    *worker = (struct worker){backend,           pool,           world->rank, world->size, .inbox = {board},
                              .outbox = {board}, .job_index = -1};
    make_landings(worker);
    worker->floor = backend_mark(backend);
    return pthread_create(&worker->thread, NULL, work, worker) == 0;
}

// A failure here shows again when the worker makes the copy itself.
static const char *land(struct worker *worker, struct task *task) {
    int64_t bytes = task->layout.carry; // the inputs come before it
    if (!worker->landings || !task->own || kind_of(&task->order.job)->works_on_host_inputs ||
        bytes < LEAST_LANDING_BYTES || bytes > LANDING_BYTES)
        return NULL;
    char *landing = worker->landings + worker->given % TASKS_PER_RANK * LANDING_BYTES;
    struct span span = span_begin(PHASE_COPY);
    bool copied = worker->backend->ops->upload_aside(landing, task->own->data, bytes);
    task->seconds.move += span_end(span);
    return copied ? landing : NULL;
}

void worker_give(struct worker *worker, struct task *task) {
    task->landing = land(worker, task);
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
