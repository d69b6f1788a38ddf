// The tasks of the batches, in the order in which they are dealt.
#pragma once

#include "runtime/run_state.h"
#include "runtime/task.h"

struct agenda {
    struct books *books;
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
bool agenda_start(struct agenda *agenda, struct books *books, int ranks, int threads);
void agenda_end(struct agenda *agenda);

// Returns whether there is one.
bool agenda_next(struct agenda *agenda, struct task_order *order);

// Hears how long a task took.
void agenda_learn(struct agenda *agenda, const struct task *task);
