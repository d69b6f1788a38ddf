// From a finished elimination over GF(p) to its outputs.
//
// The pivot columns of a reduced form are known, so it is kept without them: the "remainder" has one row
// per pivot, and the free columns of a followed by those of b and I.
#pragma once

#include "linalg/rref.h"

struct echelon {
    const struct rref_problem *problem;
    int64_t rank;
    int64_t *pivot_rows, *pivot_cols; // with room for min(rows, cols)
    int64_t *remainder_cols;          // the remainder's columns within [a | b | I]
    uint64_t pivot_product;
    double *unsolvable; // per column of b: not 0 if it has no solution
    bool rref_is_written;

    // Collective. Gives the root a tile of the remainder, dense, in STAGING_ROWS.
    void (*fetch)(const void *context, struct tile tile, struct matrix host);
    const void *context;
};

// Fills in remainder_cols from the pivots.
void echelon_list_remainder(struct echelon *echelon);

// Notes the columns of b, from `first_side` on, that are not zero in these rows without a pivot.
void echelon_mark_unsolvable(struct echelon *echelon, int64_t first_side, struct matrix host);

// Collective.
enum status echelon_write(const struct process_group *group, struct echelon *echelon);
