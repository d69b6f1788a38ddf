// The knapsack kernels. Dense rows hold the optimum at every capacity, item after item; lists of states hold
// only the points where it rises.
#pragma once

#include "core/kernels/knapsack_states.h"

// Cells stop growing here, one past the largest optimum that a result can hold.
#define KNAPSACK_OVERFLOW ((uint64_t)1 << 63)

struct knapsack_instance {
    int64_t first_item, items;
    int64_t capacity;
    int64_t first_word; // of its decision bits, which follow those of the instance before
};

// There is at least one instance. All pointers are to back-end memory, but for the instances. Stretches of a
// row that an item cannot change are passed over, so items in falling order of value per weight go fastest.
struct knapsack_call {
    int64_t count;
    const struct knapsack_instance *instances;
    const struct knapsack_item *items;
    bool narrow; // no optimum reaches 2^32

    // Outputs; each may be NULL.
    uint32_t *bits;    // the decisions, in the back end's own code
    uint64_t *profile; // per instance, capacity + 1; needs instances of one capacity
};

// An optimal set of an instance, at any capacity up to its own. An item is taken only if it gains over the
// items before it.
struct knapsack_query {
    int64_t instance, capacity;
    int64_t first_taken; // it has a flag per item
};

struct backend;

struct knapsack_kernels {
    void (*rows)(struct backend *backend, const struct knapsack_call *call);

    // From the bits that `rows` left for the same call. The queries are on the host.
    void (*trace)(struct backend *backend, const struct knapsack_call *call,
                  const struct knapsack_query *queries, int64_t count, uint8_t *taken);

    // For instances of one size, (items + 1) × (capacity + 1) cells each. It ignores the call's outputs.
    void (*table)(struct backend *backend, const struct knapsack_call *call, uint64_t *table);

    // Each state comes with a capacity as its weight, and leaves as the lightest optimum within that, by its
    // own profile. The profiles are `step` apart, and the states are on the host.
    void (*read_off)(struct backend *backend, const uint64_t *profiles, int64_t step, struct state *states,
                     int64_t count);

    // The first c below `cells` with the largest rising[c] + falling[cells - 1 - c], which stops at overflow.
    int64_t (*split)(struct backend *backend, const uint64_t *rising, const uint64_t *falling, int64_t cells);

    // Returns how many states survive. If that is more than `to` has room for, its contents are undefined.
    int64_t (*merge)(struct backend *backend, const struct state_merge *merge);

    // The most valuable pair of states, one from each list, that weighs at most `room`; the first such in
    // `few`.
    struct state_pair (*pair)(struct backend *backend, struct state_list few, struct state_list many,
                              uint64_t room);
};

SHARED_INLINE uint64_t knapsack_sum(uint64_t a, uint64_t b) {
    return b >= KNAPSACK_OVERFLOW - a ? KNAPSACK_OVERFLOW : a + b;
}

// Recovering the items takes one bit per cell, in 32-bit words.
SHARED_INLINE int64_t knapsack_row_words(int64_t capacity) {
    return capacity / 32 + 1;
}

SHARED_INLINE int64_t knapsack_words(const struct knapsack_instance *instance) {
    return size_mul(instance->items, knapsack_row_words(instance->capacity));
}

// Items were decided in groups of `group`, all of whose bits lie at the cell that the group led to.
SHARED_INLINE void knapsack_trace(const struct knapsack_call *call, struct knapsack_query query, int group,
                                  uint8_t *taken) {
    struct knapsack_instance instance = call->instances[query.instance];
    int64_t row_words = knapsack_row_words(instance.capacity);
    int64_t room = query.capacity;
    int64_t cell = room;
    for (int64_t i = instance.items - 1; i >= 0; i--) {
        bool takes = call->bits[instance.first_word + i * row_words + cell / 32] >> (cell % 32) & 1;
        taken[query.first_taken + i] = takes;
        room -= takes ? call->items[instance.first_item + i].weight : 0;
        cell = (i & (group - 1)) == 0 ? room : cell;
    }
}

SHARED_INLINE struct state knapsack_lightest_optimum(const uint64_t *profile, uint64_t capacity) {
    struct state best = {capacity, profile[capacity]};
    for (uint64_t low = 0; low < best.weight;) {
        uint64_t middle = (low + best.weight) / 2;
        low = profile[middle] < best.value ? middle + 1 : low;
        best.weight = profile[middle] < best.value ? best.weight : middle;
    }
    return best;
}

// One cell of the row that follows `row`.
SHARED_INLINE uint64_t knapsack_next_cell(const uint64_t *row, int64_t cell, struct knapsack_item item) {
    uint64_t with = cell >= item.weight ? knapsack_sum(row[cell - item.weight], (uint64_t)item.value) : 0;
    return with > row[cell] ? with : row[cell];
}
