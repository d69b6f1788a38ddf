// The tasks of the batches, in the order in which they are dealt.
#pragma once

#include "runtime/run_state.h"
#include "runtime/task.h"

struct work_queue {
    struct run_state *state;
    struct turn {
        int64_t job;
        double urgency;
    } * turns;
    int64_t turn_count, turn;
    int64_t next;               // problem or piece of the current job
    int64_t least_chunk, chunk; // for a job whose chunks are sized by trial
    double weight;              // of all tasks
};

// False if memory is short.
bool work_queue_start(struct work_queue *work, struct run_state *state, int ranks, int threads);
void work_queue_end(struct work_queue *work);

// Returns whether there is one.
bool work_queue_next(struct work_queue *work, struct task_order *order);

// Hears how long a task took.
void work_queue_learn(struct work_queue *work, const struct task *task);
