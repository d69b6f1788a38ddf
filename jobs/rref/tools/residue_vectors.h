// Random vectors over GF(p), and their products with a problem's arrays.
#pragma once

#include "core/modular.h"
#include "jobs/common/tools/verify_context.h"

// So many that a matrix other than 0 sends them all to 0 with a chance below 2^-MISS_BITS.
struct residue_vectors {
    struct modulus prime;
    int64_t count, length;
    uint64_t *entries; // a vector after another; NULL once the check is not sound
};

struct residue_vectors residue_vectors_draw(struct verify_context *ctx, struct modulus prime, int64_t length);

// The array, or its transpose, times each vector.
struct residue_vectors residue_vectors_map(struct verify_context *ctx, int array, bool transposed,
                                           struct residue_vectors vectors);

// The first place at which some pair of vectors differs, or -1. Without `b`, `a` is compared with 0.
int64_t residue_vectors_differ(const struct verify_context *ctx, struct residue_vectors a,
                               const struct residue_vectors *b);
