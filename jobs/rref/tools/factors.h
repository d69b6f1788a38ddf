// L and U of [a | b] for the pivots that a result claims.
#pragma once

#include "core/backend.h"
#include "jobs/rref/tools/echelon_shape.h"

// Rows and columns have the pivots first, in their order. L has ones on its diagonal and lies below U. Beyond
// the pivots of both lies what the elimination has left.
struct factors {
    struct matrix lu;       // of residues or bits; without data if memory is short
    struct backend *helper; // on which they lie, or NULL if the verifier has found them itself
    int64_t pad;            // so many rows and columns come before those, and mean nothing
    int64_t *rows;          // of a, in that order
    int64_t sides;          // columns of b, which follow the free ones
};

// They last until the helper's memory is released.
struct factors factors_of_claim(const struct echelon_claim *claim, int64_t sides);

// Whether the helper is asked at all.
bool factors_need_helper(const struct job *job);
