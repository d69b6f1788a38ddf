// Rank 0's reading thread, the only one in HDF5. It fills tasks ahead, as far as its ring of buffers allows.
#pragma once

#include "runtime/queue.h"
#include "runtime/work_queue.h"

// The inputs that the problems of the job being read share.
struct shared_buffer {
    int64_t job_index;
    struct buffer *buffer;
    uint8_t status;
    struct error_list errors;
};

struct reader {
    struct run_state *state;
    const struct backend *backend;
    int ranks;
    struct work_queue work;
    struct queue ready; // it closes this at the end, or at a stop
    struct queue spent; // tasks that have been written
    struct buffer_pool *pool;
    struct task *tasks, *idle;
    int task_count;
    struct shared_buffer shared;
    pthread_t thread;
};

// The problem file and the pool are the reader's until it stops.
bool reader_start(struct reader *reader, struct run_state *state, const struct backend *backend,
                  struct buffer_pool *pool, int ranks, struct condition *condition);
void reader_stop(struct reader *reader);

// Once no other thread has a task.
void reader_free(struct reader *reader);
