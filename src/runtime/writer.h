// Rank 0's writing thread. It puts finished tasks into the result file, and counts them.
#pragma once

#include "runtime/queue.h"
#include "runtime/run_state.h"

struct writer {
    struct run_state *state;
    struct queue finished;
    struct queue *spent;
    int64_t *pieces_done; // per job
    pthread_t thread;
};

// The counts and the jobs' times are the writer's until it stops.
bool writer_start(struct writer *writer, struct run_state *state, struct queue *spent);

// Waits for the tasks that it has been given.
void writer_stop(struct writer *writer);
