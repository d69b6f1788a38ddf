// A knapsack's best packing among those that are worth at least some target, by a plain list of states.
#pragma once

#include "jobs/common/tools/verify_context.h"

struct item_list {
    int64_t count, capacity;
    const int64_t *weights, *values;
    bool must_fill; // only sets that weigh just the capacity count
};

struct optimum {
    enum { OPTIMUM_UNKNOWN, OPTIMUM_BELOW_TARGET, OPTIMUM_FOUND } outcome;
    int128 value;   // at least this much fits, even if the outcome is unknown
    int64_t weight; // of the lightest optimal set, if it is found
};

// It gives up after about that many steps, or when memory is short.
struct optimum optimum_from(struct verify_context *ctx, const struct item_list *items, int128 target,
                            double steps);
