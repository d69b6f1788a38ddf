// What is asked of an elimination over GF(p), by the general one and by the kernels for batches alike.
#pragma once

#include "core/matrix.h"
#include "core/modular.h"

enum { RREF_A, RREF_B, RREF_MODULUS, RREF_A_BITS };
enum {
    RREF_RANK,
    RREF_PIVOT_COLS,
    RREF_PIVOT_ROWS,
    RREF_DET,
    RREF_RREF,
    RREF_X,
    RREF_INVERSE,
    RREF_NULLSPACE,
    RREF_UNPACKED_OUTPUTS,
    RREF_RREF_BITS = RREF_UNPACKED_OUTPUTS,
    RREF_INVERSE_BITS,
    RREF_NULLSPACE_BITS,
    RREF_RREF_DEN,
    RREF_X_DEN,
    RREF_INVERSE_DEN,
    RREF_NULLSPACE_DEN
};

// The number of an output's packed form, or its own if it has none.
SHARED_INLINE int rref_packed_output(int output) {
    return output == RREF_RREF        ? (int)RREF_RREF_BITS
           : output == RREF_INVERSE   ? (int)RREF_INVERSE_BITS
           : output == RREF_NULLSPACE ? (int)RREF_NULLSPACE_BITS
                                      : output;
}

struct rref_problem {
    enum dtype type;           // of residues in the outputs
    enum dtype a_type, b_type; // if a is DTYPE_U8 it is packed, and so are the outputs that can be
    int64_t rows, cols;
    int64_t sides; // columns of b, even if x is not wanted
    int64_t nullspace_rows;
    bool wanted[RREF_UNPACKED_OUTPUTS]; // in either form
};

SHARED_INLINE bool rref_is_packed(const struct rref_problem *problem) {
    return problem->a_type == DTYPE_U8;
}

SHARED_INLINE int64_t rref_used_sides(const struct rref_problem *problem) {
    return problem->wanted[RREF_X] ? problem->sides : 0;
}

// Without that, the rank, the pivots and the determinant are all there is.
SHARED_INLINE bool rref_clears_above(const struct rref_problem *problem) {
    const bool *wanted = problem->wanted;
    return wanted[RREF_RREF] || wanted[RREF_X] || wanted[RREF_INVERSE] || wanted[RREF_NULLSPACE];
}

// The matrix that is eliminated is [a | b | I], with b only for x and I only for the inverse. Among bits,
// zeros fill the last word of each part.
struct rref_layout {
    int64_t side_col, identity_col, width;
};

SHARED_INLINE struct rref_layout rref_layout_of(const struct rref_problem *problem, enum dtype entries) {
    int64_t unit = dtype_unit(entries);
    struct rref_layout layout = {round_up(problem->cols, unit)};
    layout.identity_col = size_add(layout.side_col, round_up(rref_used_sides(problem), unit));
    layout.width =
        size_add(layout.identity_col, problem->wanted[RREF_INVERSE] ? round_up(problem->rows, unit) : 0);
    return layout;
}

// Many problems, with all their arrays in back-end memory. Those modulo 2 are eliminated as bits.
struct small_rref_call {
    struct rref_problem problem;
    int64_t count;
    struct operand a, b;
    const struct modulus *primes;
    int64_t prime_step; // 1, or 0 if there is only one
    uint64_t smallest_prime, largest_prime;
    void *outputs[RREF_UNPACKED_OUTPUTS];
    uint8_t *statuses; // NULL unless x or the inverse is wanted
};
