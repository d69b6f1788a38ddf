// Dense dynamic programming for knapsacks: a row holds the optimum at every capacity, item after item.
#pragma once

#include "base/sizes.h"

// Cells stop growing here, one past the largest optimum that a result can hold.
#define KNAPSACK_OVERFLOW ((uint64_t)1 << 63)

// The value is 0 for an item that must not be taken.
struct knapsack_item {
    int64_t weight, value;
};

struct knapsack_instance {
    int64_t first_item, items;
    int64_t capacity;
    int64_t first_word; // of its decision bits, among those of the call
};

// There is at least one instance. All pointers are to back-end memory, but for the instances.
struct knapsack_call {
    int64_t count;
    const struct knapsack_instance *instances;
    const struct knapsack_item *items;
    bool narrow; // no instance's values add up to 2^32

    // Outputs; each may be NULL. The last two need instances of one size.
    uint8_t *taken;    // per item. An item is taken only if it gains over the items before it.
    uint64_t *optimum; // per instance
    uint64_t *profile; // per instance, capacity + 1
    uint64_t *table;   // per instance, (items + 1) × (capacity + 1)
};

// Recovering the items takes one bit per cell, in 32-bit words.
SHARED_INLINE int64_t knapsack_row_words(int64_t capacity) {
    return capacity / 32 + 1;
}

SHARED_INLINE int64_t knapsack_words(const struct knapsack_instance *instance) {
    return size_mul(instance->items, knapsack_row_words(instance->capacity));
}

// `bits` are this instance's own.
SHARED_INLINE void knapsack_trace(const struct knapsack_call *call, const struct knapsack_instance *instance,
                                  const uint32_t *bits) {
    int64_t room = instance->capacity;
    int64_t row_words = knapsack_row_words(room);
    for (int64_t i = instance->items - 1; i >= 0; i--) {
        bool taken = bits[i * row_words + room / 32] >> (room % 32) & 1;
        call->taken[instance->first_item + i] = taken;
        if (taken)
            room -= call->items[instance->first_item + i].weight;
    }
}

struct knapsack_extent {
    int64_t cells; // of the longest row
    int64_t words; // of all decision bits; 0 if no items are to be recovered
};

static inline struct knapsack_extent knapsack_extent_of(const struct knapsack_call *call) {
    struct knapsack_extent extent = {0, 0};
    for (int64_t i = 0; i < call->count; i++) {
        const struct knapsack_instance *instance = &call->instances[i];
        extent.cells = max_size(extent.cells, size_add(instance->capacity, 1));
        if (call->taken)
            extent.words = max_size(extent.words, size_add(instance->first_word, knapsack_words(instance)));
    }
    return extent;
}
