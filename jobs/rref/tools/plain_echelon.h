// A matrix's pivots and determinant over GF(p), by textbook forward elimination.
#pragma once

#include "core/modular.h"
#include "jobs/common/tools/verify_context.h"

struct plain_echelon {
    bool is_done; // not if memory is short
    int64_t rank;
    int64_t *pivot_rows, *pivot_cols; // each pivot is in the first row that can serve
    uint64_t det;
    bool *unsolvable; // per column of the sides
};

// Of the input `a`, with the first `sides` columns of `b`.
struct plain_echelon plain_echelon_of(struct verify_context *ctx, struct modulus prime, int64_t sides);
