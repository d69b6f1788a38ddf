// The thread that runs a rank's tasks on its back end, in the order in which they come.
#pragma once

#include "run/queue.h"
#include "run/residents.h"

struct worker {
    struct backend *backend;
    struct queue inbox, outbox;
    int64_t job_index;          // of the latest task
    struct residents residents; // of that job
    struct keepsake keepsake;   // likewise
    pthread_t thread;
};

// The back end is the worker's until it stops.
bool worker_start(struct worker *worker, struct backend *backend, struct board *board);

// Waits for the tasks in its inbox.
void worker_stop(struct worker *worker);
