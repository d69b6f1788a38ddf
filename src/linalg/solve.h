// Solving and inverting one real or complex matrix on a group.
#pragma once

#include "linalg/process_group.h"

// The arrays' numbers in the block io.
enum { SOLVE_A, SOLVE_B, SOLVE_TERMS, SOLVE_COEFFICIENTS };
enum { SOLVE_X, SOLVE_INVERSE };

struct solve_problem {
    enum dtype type;
    int64_t order;
    int64_t sides; // columns of b, even if x is not wanted
    bool wants_x, wants_inverse;
    bool is_mixed;       // it may be factored in single precision, which leaves no determinant
    double enough;       // for refining x
    double *side_errors; // NULL, or gets the backward error of each column of x
};

// Back-end memory per rank. A single-precision matrix whose pivots grow takes half as much again.
int64_t elim_solve_bytes(struct solve_problem problem, int ranks);

// Collective. Writes x and the inverse, blank if the matrix is singular. The report means nothing if the back
// end has a fault afterwards, which it then has on every rank.
struct solve_report elim_solve(const struct process_group *group, struct solve_problem problem);
