// One knapsack, ordered and bounded. Only items near the point where a greedy packing breaks off are in
// doubt: they are its core.
#pragma once

#include "core/kernels/knapsack.h"
#include "jobs/knapsack/order.h"

struct knapsack {
    // The items that weigh something, fit and are worth something, roughly the most valuable per weight
    // first. Their weights, and the capacity, are divided by the weights' greatest common divisor, and their
    // values by the values' own.
    struct candidate *candidates;
    int64_t count, capacity, divisor, value_divisor;
    const int64_t *copies; // by index, of an item that each stands for; or NULL if that is always 1

    // The break solution takes the first `packed` candidates; the next does not fit.
    int64_t packed, packed_weight;
    int128 packed_value;

    // Those around the break are in their exact order, and stay in place. Those outside the open ones are as
    // in the break solution, in every solution that is sought.
    int64_t open_from, sorted_from, sorted_to, open_to;
    int64_t fixed_weight; // of those before the open ones

    // The best solution so far. Its value leaves out the weightless items, which are always taken.
    uint8_t *taken;
    int128 best;
    int128 upper_bound; // no solution is worth more

    // Only solutions worth more than `enough` are sought. That is the best, raised by the share `gap`.
    double gap;
    int128 enough;
    double stop_at; // by clock_seconds, when searches give up; or 0

    struct deadline *deadline; // of sorting and searching, or NULL; past it, no bound is to be trusted
};

// Finds the break, and packs greedily. `candidates` and `taken` have room for `items`; weights are not
// negative.
struct knapsack knapsack_prepare(const int64_t *weights, const int64_t *values, int64_t items,
                                 int64_t capacity, struct candidate *candidates, uint8_t *taken);

static inline void knapsack_set_best(struct knapsack *k, int128 value) {
    double margin = k->gap * (1 - 0x1p-50) * (double)value; // rounding must not widen it
    k->best = value;
    k->enough = value + (int128)(margin < 0x1p100 ? margin : 0x1p100);
}

static inline void knapsack_cap_bound(struct knapsack *k, int128 bound) {
    k->upper_bound = bound < k->upper_bound ? bound : k->upper_bound;
}

// Nothing is left to decide, because the best solution is good enough or already past int64.
static inline bool knapsack_is_settled(const struct knapsack *k) {
    return k->enough >= k->upper_bound || k->best > INT64_MAX;
}

// The rest are not for a settled knapsack.

// Whether a solution that is sought could differ from the break solution in this candidate, by
// Dembo and Hammer's bound.
static inline bool knapsack_may_flip(const struct knapsack *k, int64_t candidate) {
    const struct candidate *item = &k->candidates[candidate];
    const struct candidate *breaking = &k->candidates[k->packed];
    int128 advantage = (int128)item->value * breaking->weight - (int128)item->weight * breaking->value;
    int128 slack = (int128)(k->capacity - k->packed_weight) * breaking->value -
                   (int128)(uint64_t)(k->enough + 1 - k->packed_value) * breaking->weight;
    return (candidate < k->packed ? advantage : -advantage) <= slack;
}

// Sorts on until this place, which is next to the sorted ones or among them, is final. Returns false if it
// lies outside the open candidates.
bool knapsack_reach(struct knapsack *k, int64_t place);
void knapsack_sort_open(struct knapsack *k);

// Sets `taken` to the break solution, for a better one to be marked on.
void knapsack_take_break_solution(struct knapsack *k);

// Tries a bound that counts items too, which settles instances whose values are linear in their weights.
void knapsack_tighten_bound(struct knapsack *k);

// The candidates that may flip, as a knapsack of their own. Lists them in `core` unless that is NULL.
struct knapsack_instance knapsack_core(const struct knapsack *k, struct knapsack_item *core);

// Adopts an optimum of that core, if it beats the best so far.
void knapsack_adopt_core(struct knapsack *k, const uint8_t *core_taken);
