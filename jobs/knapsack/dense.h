// Optimal item sets by dense rows on the back end. Instances wait in a queue, to go there together. One whose
// decision bits would be too many is halved first, as in Hirschberg's method: the profiles of its two halves
// show how they share the capacity.
#pragma once

#include "core/backend.h"

struct dense_queue {
    struct backend *backend;
    const struct knapsack_item *items; // of all instances, on the host
    uint8_t *taken;                    // likewise
    int64_t most_bytes;                // of decision bits at a time

    int64_t count, room;
    struct knapsack_instance *instances;
    struct knapsack_query *queries;
    int64_t words, cells;
    bool wide;
};

// Whether 32-bit cells are enough. It can tell best if the items are in order.
bool dense_is_narrow(const struct knapsack_item *items, int64_t count, int64_t capacity);

// Of back-end memory, at most.
int64_t dense_bytes(const struct backend *backend, struct knapsack_instance instance);

// In steps of the search.
double dense_cost(bool on_gpu, struct knapsack_instance instance);

// Allocates on the back end's stack. At most `room` instances wait at a time.
struct dense_queue dense_open(struct backend *backend, const struct knapsack_item *items, uint8_t *taken,
                              int64_t room);

// An instance's items follow those of the one before. Its flags are set by the time of the next flush.
void dense_add(struct dense_queue *queue, struct knapsack_instance instance);
void dense_flush(struct dense_queue *queue);
