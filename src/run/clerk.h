// Rank 0's I/O thread. It reads tasks ahead, as far as its ring of buffers allows, and writes finished ones.
#pragma once

#include "run/books.h"
#include "run/queue.h"

// The inputs that the problems of the job being read share.
struct shared_inputs {
    struct buffer *buffer;
    uint8_t status;
    struct cause_list causes;
};

// A problem that comes in pieces is settled with the last of them.
struct assembly {
    int64_t pieces_done;
    uint8_t status;
    struct phrase cause;
};

struct clerk {
    struct books *books;
    int ranks;
    struct queue ready, finished; // the clerk closes `ready`, and stops once every task is back
    struct buffer_pool pool;
    struct task *tasks, *idle;
    struct assembly *assemblies; // per job
    int64_t job, next_task;
    struct shared_inputs shared;
    int64_t tasks_out, bytes_out;
    pthread_t thread;
};

// The books are the clerk's until it stops.
bool clerk_start(struct clerk *clerk, struct books *books, const struct backend *backend, int ranks,
                 struct board *board);
void clerk_stop(struct clerk *clerk);
