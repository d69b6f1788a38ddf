#include "run/worker.h"

#include "base/clock.h"
#include "jobs/batch.h"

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
        backend_release(backend, NULL);
        worker->job_index = order->job_index;
        residents_upload(&worker->residents, backend, batch);
        worker->keepsake = make_keepsake(backend, batch->job);
    }
    batch->keepsake = worker->keepsake.memory ? &worker->keepsake : NULL;
    for (int input = 0; input < MAX_INPUTS; input++)
        batch->resident_inputs[input] = worker->residents.inputs[input].data;
}

static void run_task(struct worker *worker, struct task *task) {
    struct backend *backend = worker->backend;
    struct verdicts verdicts = task_verdicts(task);
    if (!task_check_buffers(task))
        return;
    double start = clock_seconds();
    backend->transfer_seconds = 0;
    struct batch batch = task_batch(task, &verdicts);
    lend_kept_memory(worker, &task->order, &batch);
    struct allocation *mark = backend_mark(backend);
    if (!backend_failed(backend))
        kind_of(batch.job)->run_batch(backend, &batch);
    backend_release(backend, mark);
    backend->ops->finish(backend);
    if (backend_failed(backend))
        worker->keepsake.filled = 0;
    reject_on_fault(backend, &verdicts);
    task->has_outputs = true;
    task->seconds.move += backend->transfer_seconds;
    task->seconds.compute += clock_seconds() - start - backend->transfer_seconds;
}

static void *work(void *context) {
    struct worker *worker = context;
    worker->backend->ops->bind_thread(worker->backend);
    for (;;) {
        uint64_t seen = board_changes(worker->inbox.board);
        struct task *task = queue_pop(&worker->inbox);
        if (task) {
            run_task(worker, task);
            queue_push(&worker->outbox, task);
        } else if (queue_is_drained(&worker->inbox)) {
            return NULL;
        } else {
            board_wait(worker->inbox.board, seen, 1);
        }
    }
}

bool worker_start(struct worker *worker, struct backend *backend, struct board *board) {
    *worker = (struct worker){
        .backend = backend, .inbox = {.board = board}, .outbox = {.board = board}, .job_index = -1};
    return pthread_create(&worker->thread, NULL, work, worker) == 0;
}

void worker_stop(struct worker *worker) {
    queue_close(&worker->inbox);
    pthread_join(worker->thread, NULL);
    backend_release(worker->backend, NULL);
}
