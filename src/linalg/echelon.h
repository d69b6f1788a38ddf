// From a finished elimination over GF(p) to its outputs.
//
// The pivot columns of a reduced form are known, so it is kept without them: the "remainder" has one row
// per pivot, and the free columns of a followed by those of b and I.
#pragma once

#include "linalg/elimination.h"

struct echelon {
    const struct rref_problem *problem;
    const struct elimination *e;
    struct matrix remainder; // this rank's pivot rows of it
    int64_t *remainder_cols; // within [a | b | I]
    double *unsolvable;      // per column of b: not 0 if it has no solution

    // The matrix outputs are put together on the root's back end, a tile at a time.
    char *buffers;
    int64_t buffer_bytes; // of each
    int64_t *indices[2];  // for a tile's rows and columns
};

// The most back-end memory that echelon_start takes besides the remainder.
int64_t echelon_bytes(const struct rref_problem *problem, struct field field);

// Allocates, and lists the remainder's columns. The caller then calls group_agree.
struct echelon echelon_start(const struct rref_problem *problem, const struct elimination *e);

// Collective. It may overwrite e->a.
void echelon_write(const struct echelon *echelon);
