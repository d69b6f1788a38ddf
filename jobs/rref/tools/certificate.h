// Settling the rank, pivots and determinant by factors, in time that follows the size of the matrix.
#pragma once

#include "jobs/rref/tools/echelon_shape.h"

struct certificate {
    const struct echelon_claim *claim; // whose pivots it confirms; NULL if they are wrong, or memory is short
    bool is_helped;                    // so it rests on random vectors
    uint64_t det;                      // of a square matrix
    bool *unsolvable;                  // for each side that was asked for
};

// Refutes pivots that are wrong, and abandons the check if the helper's factors are.
struct certificate certify(const struct echelon_claim *claim, int64_t sides);
