// A job's batch axes. Its problems are numbered in C order, and its arrays broadcast over them as in NumPy.
#pragma once

#include "core/array.h"

enum { MOST_BATCH_AXES = MAX_AXES - 3 };

struct range {
    int64_t first, count;
};

// A lone problem has no axes.
struct grid {
    int axes;
    int64_t shape[MAX_AXES];
};

// The batch axes along which an array varies: a bit for each, from the last axis up. The array has a slab of
// values for each combination of those, in C order.
typedef uint32_t axis_set;

int64_t grid_count(const struct grid *grid);

// Small inputs could otherwise ask for any number of problems.
static inline bool grid_is_within_limit(const struct grid *grid) {
    return grid->axes < 2 || grid_count(grid) <= (int64_t)1 << 32;
}

// Those that do not have length 1.
axis_set grid_long_axes(const struct grid *grid);

// Widens the grid to hold the other. If they clash, it changes nothing, and returns the axes at fault.
axis_set grid_broadcast(struct grid *grid, const struct grid *other);

int64_t grid_slab_count(const struct grid *grid, axis_set varies);
int64_t grid_slab(const struct grid *grid, axis_set varies, int64_t problem);

// How many consecutive problems have each slab.
int64_t grid_repeats(const struct grid *grid, axis_set varies);

// The slabs between which those of the problems lie. It shortens `problems` until they are no more than
// those were, so that a reader needs no larger buffer for them.
struct range grid_span(const struct grid *grid, axis_set varies, struct range *problems);
