// The zeros, ones and blanks that `rref`'s outputs must have, given the pivots that its results claim.
#pragma once

#include "core/modular.h"
#include "jobs/common/tools/verify_context.h"
#include "jobs/rref/fields.h"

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

// Of a column, if the pivots' come first.
static inline int64_t claim_place(const struct echelon_claim *claim, int64_t col) {
    int64_t place = claim->place_of_col[col];
    return place >= 0 ? place : claim->rank - 1 - place;
}

// The number of an output's array, in the form that the job has.
static inline int claim_array(const struct echelon_claim *claim, int output) {
    return output_array(rref_output(claim->ctx->job, output));
}

// The entries that a tile of an array of that type holds. Bytes hold packed bits.
static inline struct tile entries_of(const struct job *job, enum dtype type, struct tile tile) {
    int64_t cols = min_size(8 * tile.cols, job->inputs[RREF_A].cols - 8 * tile.col);
    return type == DTYPE_U8 ? (struct tile){tile.row, 8 * tile.col, tile.rows, cols} : tile;
}

static inline uint64_t stored_entry(struct matrix values, int64_t i, int64_t j) {
    const uint8_t *row = matrix_row(values, i);
    return values.type == DTYPE_U8 ? row[j / 8] >> (7 - j % 8) & 1 : load_integer(row, values.type, j);
}
