// A random orthogonal matrix Q of determinant 1, which is never formed. Pivots grow only in matrices of a
// very special structure, and S·Q has the determinant and the singular values of S without that structure.
//
// Q is a product of steps, each of which applies a Hartley transform to some places that are drawn at random.
// Rows do not meet, so no rank needs another.
#pragma once

#include "core/backend.h"

struct mixing {
    struct backend *backend;
    struct matrix transform; // symmetric, and its own inverse
    int64_t steps;           // 0 for the identity
    int64_t *places;         // of each step in turn
};

// Allocates, and is the same on every rank. The order is at least 1.
struct mixing mixing_start(struct backend *backend, int64_t order);

// These take float64.
void mix_columns(const struct mixing *mixing, struct matrix m);               // m = m·Q
void mix_rows(const struct mixing *mixing, struct matrix m, bool transposed); // m = Q·m, or Qᵀ·m
