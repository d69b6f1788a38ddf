// The fields of the kind `rref`. Its inputs and outputs are numbered in core/kernels/rref.h.
#pragma once

#include "jobs/common/kind.h"

enum { RREF_RHS, RREF_MAX_NULLITY, RREF_COLS, RREF_RING };
enum { RREF_RESIDUE_TYPE = 1, RREF_IS_BINARY }; // what is derived

// The input that holds the matrix, and the number that an output has beside it.
static inline int rref_matrix_input(const struct job *job) {
    return job->inputs[RREF_A_BITS].present ? RREF_A_BITS : RREF_A;
}

static inline int rref_output(const struct job *job, int output) {
    return job->inputs[RREF_A_BITS].present ? rref_packed_output(output) : output;
}

static inline int rref_denominator_of(int output) {
    return output - RREF_RREF + RREF_RREF_DEN;
}

struct rref_problem rref_problem_of(const struct job *job);

extern const struct kind rref_over_integers;
