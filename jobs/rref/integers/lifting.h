// Dixon's lifting: columns as exact combinations of a matrix's pivot columns.
#pragma once

#include "jobs/rref/integers/exact.h"

// It lasts as long as the back-end memory that lifter_start takes.
struct lifter {
    struct backend *backend;
    struct lifting_call call;
    const int64_t *rows; // in the order of the call's
    struct magnitudes magnitudes;
};

// The first `rank` of those rows and columns make a square, whose inverse modulo the prime is on the back
// end.
struct lifter lifter_start(struct backend *backend, struct matrix a, struct magnitudes magnitudes,
                           int64_t rank, const int64_t *rows, const int64_t *cols, uint64_t prime,
                           const int64_t *inverse);

// The sides are `count` columns of a matrix with the rows of `a`: those in `cols`, or else its first. A
// matrix without data is the identity. The fractions mean nothing after a fault.
void lift(const struct lifter *lifter, struct matrix sides, const int64_t *cols, int64_t count,
          struct fractions *fractions);
