// A growing list of states, on the host or on a back end, and the way back from a state to its items.
#pragma once

#include "core/backend.h"

// Where lists live. They come and go in any order, and so stay off the back end's stack.
struct store {
    struct backend *backend; // NULL for the calling thread, in host memory
    int64_t spare_bytes;
};

struct epoch {
    struct epoch *earlier;
    struct history *trail; // of the states at this epoch's start; NULL in the first
    int64_t trail_bytes;
    int64_t items[EPOCH]; // by their numbers in the problem
};

// A moment in a list's life. It stays valid as long as the list does.
struct moment {
    const struct epoch *epoch;
    int items; // of that epoch
};

struct list {
    struct store *store;
    struct state_list now, spare; // the spare's count is its room
    int64_t room;                 // of `now`
    int64_t growth;               // with the latest item
    struct epoch *epoch;
    int epoch_items;
};

// These two return false if memory is short. The list starts with the empty set alone.
bool list_open(struct list *list, struct store *store);

// Fills in the rest of `merge` from the list. It also fails at the deadline, and after a fault.
bool list_offer(struct list *list, int64_t item, struct state_merge merge, struct deadline *deadline);

void list_close(struct list *list);

static inline struct moment list_moment(const struct list *list) {
    return (struct moment){list->epoch, list->epoch_items};
}

// Marks whether a state of that moment takes each of the items that had been offered.
void list_recover(const struct list *list, struct moment moment, struct history history, uint8_t *taken);

// The pair's `few` is from a, and its `many` from b.
struct state_pair list_best_pair(const struct list *a, const struct list *b, uint64_t room);
