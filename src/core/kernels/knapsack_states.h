// Lists of states: the sets of some items that no lighter set of them is worth as much as. Weights and values
// both rise along a list. A weight is below 2^63, and a value below 2^64.
#pragma once

#include "util/deadline.h"
#include "util/sizes.h"

// The value is 0 for an item that must not be taken.
struct __attribute__((aligned(16))) knapsack_item {
    int64_t weight, value;
};

struct __attribute__((aligned(16))) state {
    uint64_t weight, value;
};

enum { EPOCH = 32 }; // items whose decisions fit one word

// The decisions of one epoch, and where that epoch's trail has those of the one before.
struct __attribute__((aligned(8))) history {
    uint32_t takes, earlier;
};

struct state_list {
    struct state *states;
    struct history *histories;
    int64_t count;
};

// States on or above it may still lead to a better solution.
struct bound_line {
    uint64_t per_value, per_weight;
    int128 threshold;
};

// Merges a list with a copy in which every state takes one more item, and keeps those that may still win.
struct state_merge {
    struct state_list from, to; // `to` has room for its count
    struct knapsack_item item;
    uint32_t bit;          // of this item, in the histories
    struct history *trail; // if an epoch starts here, it gets the histories of `from` that are still needed
    uint64_t limit, bend;  // no state may pass the first weight; past the second, it needs the other line
    struct bound_line lines[2];
};

struct state_pair {
    bool found;
    uint64_t value;
    struct history few, many;
};

SHARED_INLINE struct state state_with(struct state state, struct knapsack_item item) {
    struct state sum = {state.weight + (uint64_t)item.weight, state.value + (uint64_t)item.value};
    return sum;
}

// The order of the merge. A state is then dominated exactly if the one before it from the other list is worth
// as much.
SHARED_INLINE bool state_goes_first(struct state plain, struct state taking) {
    return plain.weight < taking.weight || (plain.weight == taking.weight && plain.value >= taking.value);
}

SHARED_INLINE bool state_is_promising(const struct state_merge *merge, struct state state) {
    struct bound_line line = state.weight > merge->bend ? merge->lines[1] : merge->lines[0];
    int128 height = (int128)((uint128)state.value * line.per_value - (uint128)state.weight * line.per_weight);
    return state.weight <= merge->limit && height >= line.threshold;
}

// Of a survivor that came from state `index`.
SHARED_INLINE struct history state_history(const struct state_merge *merge, int64_t index, bool takes) {
    struct history history = merge->from.histories[index];
    if (merge->trail) {
        merge->trail[index] = history;
        history.takes = 0;
        history.earlier = (uint32_t)index;
    }
    history.takes |= takes ? merge->bit : 0;
    return history;
}

// How many of the merge's first `merged` states are plain ones.
SHARED_INLINE int64_t state_plain_count(const struct state_merge *merge, int64_t merged) {
    const struct state *states = merge->from.states;
    int64_t low = (merged + 1) / 2; // a state always precedes its own copy
    int64_t high = min_size(merged, merge->from.count);
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (state_goes_first(states[middle], state_with(states[merged - 1 - middle], merge->item)))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// How many states weigh at most `room`.
SHARED_INLINE int64_t state_count_within(struct state_list list, uint64_t room) {
    int64_t low = 0;
    for (int64_t high = list.count; low < high;) {
        int64_t middle = (low + high) / 2;
        low = list.states[middle].weight <= room ? middle + 1 : low;
        high = list.states[middle].weight <= room ? high : middle;
    }
    return low;
}

// The kernels on the host, by one thread. The first takes the merge's states [first, end), writes the
// survivors from `at` on while there is room, and returns how many there are, or -1 at the deadline.
C_LINKAGE int64_t state_merge_span(const struct state_merge *merge, int64_t first, int64_t end, int64_t at,
                                   struct deadline *deadline);
C_LINKAGE struct state_pair state_best_pair(struct state_list few, struct state_list many, uint64_t room);
