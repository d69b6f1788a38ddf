// What rank 0 knows of each rank's load, and which rank a task should go to.
#pragma once

#include "run/queue.h"

struct hand {
    struct queue tasks; // away at this rank, oldest first
    int load;           // tasks
    double weight;      // of those
    int64_t shared_of;  // one more than the job whose shared inputs it has
    bool is_lost, was_short;
};

struct hands {
    struct hand *of_rank;
    int ranks, live; // those that are not lost
    int last_rank;   // to have been given a task
    int away;        // tasks
    double undealt_weight;
};

// The least loaded rank that should take the task now, in rotation; or -1.
int hands_choose(const struct hands *hands, const struct task *task);

void hands_give(struct hands *hands, int rank, const struct task *task);
void hands_take_back(struct hands *hands, int rank, const struct task *task);
