// The fields of the kind `rref`. Its inputs and outputs are numbered in core/kernels/rref.h.
#pragma once

#include "jobs/common/kind.h"

enum { RREF_RHS, RREF_MAX_NULLITY, RREF_COLS };

// The input that holds the matrix, and the number that an output has beside it.
static inline int rref_matrix_input(const struct job *job) {
    return job->inputs[RREF_A_BITS].present ? RREF_A_BITS : RREF_A;
}

static inline int rref_output(const struct job *job, int output) {
    return job->inputs[RREF_A_BITS].present ? rref_packed_output(output) : output;
}
