// The zeros, ones and blanks that `rref`'s outputs must have, given the pivots that its results claim.
#pragma once

#include "core/modular.h"
#include "jobs/common/tools/verify_context.h"

struct echelon_claim {
    struct verify_context *ctx;
    struct modulus prime;
    int64_t rows, cols, rank;
    const int64_t *pivot_rows, *pivot_cols;
    int64_t *free_cols;
    int64_t *place_of_col; // k for the k-th pivot column, and -1 - k for the k-th free one
    bool *blank_sides;     // per column of x
};

// Fills in the claim from `rank` on, and returns whether those outputs are well formed.
bool echelon_claim_read(struct echelon_claim *claim);

// Whether the output has residues, with the fixed entries in their places.
bool echelon_claim_fits(const struct echelon_claim *claim, int output);
