// One knapsack, sorted and bounded. Only items near the point where a greedy packing breaks off are in
// doubt: they are its core.
#pragma once

#include "base/knapsack_kernels.h"

struct candidate {
    int64_t weight, value;
    int64_t index; // among the problem's items
};

struct knapsack {
    // The items that weigh something, fit and are worth something, most valuable per weight first.
    // Their weights, and the capacity, are divided by the weights' greatest common divisor.
    struct candidate *candidates;
    int64_t count, capacity;

    // The break solution takes the first `packed` candidates; the next does not fit.
    int64_t packed, packed_weight;
    int128 packed_value;

    // The best solution so far. Its value leaves out the weightless items, which are always taken.
    uint8_t *taken;
    int128 best;
};

// Sorts, and packs greedily. `candidates` and `taken` have room for `items`; weights are not negative.
struct knapsack knapsack_prepare(const int64_t *weights, const int64_t *values, int64_t items,
                                 int64_t capacity, struct candidate *candidates, uint8_t *taken);

// Nothing is left to decide, because everything fits or the optimum is already past int64.
static inline bool knapsack_is_settled(const struct knapsack *k) {
    return k->packed == k->count || k->best > INT64_MAX;
}

// Whether a solution better than the best so far could differ from the break solution in this candidate,
// by Dembo and Hammer's bound. Not for a settled knapsack.
bool knapsack_may_flip(const struct knapsack *k, int64_t candidate);

// The candidates that may flip, as a knapsack of their own. Lists them in `core` unless that is NULL.
struct knapsack_instance knapsack_core(const struct knapsack *k, struct knapsack_item *core);

// Adopts an optimum of that core, if it beats the best so far.
void knapsack_adopt_core(struct knapsack *k, const uint8_t *core_taken);

enum search_end { SEARCH_OPTIMAL, SEARCH_OUT_OF_STEPS, SEARCH_OUT_OF_MEMORY };

// Improves the best solution by a state-list search, which expands from the break solution.
enum search_end knapsack_search(struct knapsack *k, double step_limit, int64_t byte_limit);
