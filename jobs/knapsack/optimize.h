// Finding optimal item sets. The search runs on the rank's cores first, for about as long as the back end
// would take. What resists goes there, to lists of states for about as long as dense rows would take, and
// then to those. These choices depend on the job and the kind of back end alone, so unless memory is short,
// the chosen set is the same on any number of ranks.
#pragma once

#include "jobs/common/kind.h"

// Problems with `items` items each. Steps are in elements; 0 shares an input.
struct knapsack_group {
    int64_t count, items;
    struct operand weights, values, capacities; // int64, on the host; open problems have none negative
    uint8_t *taken;                             // count × items
    struct statuses *statuses;
    int64_t job_count;     // problems in the whole job
    const int64_t *copies; // NULL, or count × items: how many equal items each one stands for

    struct patience patience;

    // Each is 0 for none. A problem that ends by these keeps its best set, and gets in `shortfalls` how much
    // more an optimum could be worth.
    double time_limit, gap;
    int64_t *shortfalls;

    // For a job with one list of items: each problem's share, in steps, of the cost of one dense row for all
    // of them. Those that would cost more are marked in `swept`, and left unsolved. Otherwise NULL.
    double sweep_share;
    bool *swept;
};

void knapsack_optimize(struct backend *backend, const struct knapsack_group *group);
