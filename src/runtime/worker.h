// The thread that runs a rank's tasks on its back end, in the order in which they come.
#pragma once

#include "runtime/queue.h"

enum { TASKS_PER_RANK = 2 }; // one running, one arriving

struct worker {
    struct backend *backend;
    const struct buffer_pool *pool; // the host memory that this does not hold is the back end's
    struct executor executor;
    struct queue inbox, outbox;
    char *upload_buffers; // on a GPU: room for the inputs of TASKS_PER_RANK tasks, used in turn
    int64_t given;        // tasks
    struct scope scope;   // of the latest task
    _Atomic double grace; // see struct patience
    pthread_t thread;
};

// The back end is the worker's until it stops.
bool worker_start(struct worker *worker, struct backend *backend, const struct buffer_pool *pool,
                  const struct comm *world, struct condition *condition);

// The caller copies the task's inputs to a GPU, while the worker is at the task before it. No more than
// TASKS_PER_RANK may be with the worker at once.
void worker_give(struct worker *worker, struct task *task);

// Waits for the tasks in its inbox, which a stop cuts short.
void worker_stop(struct worker *worker);
