// Finding optimal item sets: the search on the rank's cores first, then dense rows on the back end for the
// cores that resist. Where one gives way to the other depends on the instance and the kind of back end
// alone, so the chosen set is the same on any number of ranks.
#pragma once

#include "base/backend.h"
#include "base/verdicts.h"

// Problems with `items` items each. Steps are in elements; 0 shares an input.
struct knapsack_group {
    int64_t count, items;
    struct operand weights, values, capacities; // int64, on the host; open problems have none negative
    uint8_t *taken;                             // count × items
    struct verdicts *verdicts;
};

void knapsack_optimize(struct backend *backend, const struct knapsack_group *group);

// Whether 32-bit cells are enough.
bool knapsack_is_narrow(const struct knapsack_item *items, int64_t count);
