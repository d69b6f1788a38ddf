// One list of items at many capacities: a single dense row, whose decision bits answer them all.
#pragma once

#include "jobs/knapsack/core.h"
#include "jobs/knapsack/fields.h"

// It points into itself, and so cannot be copied.
struct capacity_sweep {
    struct knapsack knapsack; // at the job's largest capacity
    struct knapsack_instance instance;
    struct knapsack_call call;
    bool is_possible;
    double share; // of its cost, in steps, for each problem of the job
};

// These allocate on the back end's stack.
void sweep_plan(struct backend *backend, const struct batch *batch, struct capacity_sweep *sweep);
void sweep_run(struct backend *backend, const struct batch *batch, struct capacity_sweep *sweep);

// Sets the flags of those among `count` problems from `first` on that are marked. Both arrays start at
// `first`.
void sweep_trace(struct backend *backend, const struct batch *batch, const struct capacity_sweep *sweep,
                 int64_t first, int64_t count, const bool *marked, uint8_t *taken);
