// A knapsack's optima, by a plain list of states or a plain row.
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

// The best packing among those that are worth at least the target. It gives up after about that many steps,
// or when memory is short.
struct optimum optimum_from(struct verify_context *ctx, const struct item_list *items, int128 target,
                            double steps);

// Fills in the optimum of each capacity below `cells`, unless so many differ that a plain row is faster.
bool sparse_profile(struct verify_context *ctx, const struct item_list *items, uint64_t *row, int64_t cells);

// Lets the optima of a row take one more item.
void plain_row_add(uint64_t *row, int64_t cells, int64_t weight, int64_t value);
