// Rank 0's side of the batches: the tasks in the order in which they are dealt, and the threads that read and
// write them.
#pragma once

#include "runtime/queue.h"
#include "runtime/run_state.h"
#include "runtime/task.h"

struct work_queue {
    struct run_state *state;
    struct turn {
        int64_t job;
        double urgency;
        int64_t leader; // see job_plan
    } * turns;
    int64_t turn_count, turn;
    int64_t next;                           // problem or piece of the current job
    int64_t least_chunk, chunk;             // for a job whose chunks are sized by trial
    double weight;                          // of all tasks
    int64_t problems;                       // likewise
    struct segment segments[MOST_SEGMENTS]; // of the last order
    int segment_count;

    // Problems that resisted, in the order in which they came back. Those before `retried` have had their
    // turn.
    struct put_off {
        int64_t job, problem;
        double patience;
    } * put_off;
    int64_t put_off_count, put_off_room, retried;
    int64_t first_tries, second_tries; // tasks that are out, and may put off more
};

// False if memory is short.
bool work_queue_start(struct work_queue *work, struct run_state *state, int ranks, int threads);
void work_queue_end(struct work_queue *work);

// Returns whether there is one now. More may follow while work_queue_is_waiting.
bool work_queue_next(struct work_queue *work, struct task_order *order);

static inline bool work_queue_is_waiting(const struct work_queue *work) {
    return work->first_tries + work->second_tries > 0;
}

// Starts a task for the order that it has just given.
void work_queue_start_task(struct work_queue *work, const struct task_order *order, struct task *task);

// Hears how long a task took, and what it has put off.
void work_queue_learn(struct work_queue *work, const struct task *task);

// Rank 0's reading thread, the only one in HDF5. It fills tasks ahead, as far as its ring of buffers allows.

// The inputs that the problems being read share.
struct shared_buffer {
    struct scope scope;
    struct buffer *buffer;
    uint8_t status;
    struct problem_error error;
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
    struct error_list errors; // of the segment being read
    struct hash *digests;     // likewise
    pthread_t thread;
};

// The problem file and the pool are the reader's until it stops.
bool reader_start(struct reader *reader, struct run_state *state, const struct backend *backend,
                  struct buffer_pool *pool, int ranks, struct condition *condition);
void reader_stop(struct reader *reader);

// Once no other thread has a task.
void reader_free(struct reader *reader);

// Rank 0's writing thread. It puts finished tasks into the result file, and counts them.

struct writer {
    struct run_state *state;
    struct queue finished;
    struct queue *spent;
    int64_t *pieces_done;     // per job
    struct error_list errors; // of the run being settled
    pthread_t thread;
};

// The counts and the jobs' times are the writer's until it stops.
bool writer_start(struct writer *writer, struct run_state *state, struct queue *spent);

// Waits for the tasks that it has been given.
void writer_stop(struct writer *writer);
