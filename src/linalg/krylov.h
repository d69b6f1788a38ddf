// Solving to double precision with factors in single precision, by flexible GMRES in its GCR form: each step
// solves with the factors for a direction, and takes the least residual over all directions so far.
//
// All columns count as one long vector, so they share each pass over the factors and over the matrix. Its
// coefficients are real, even if the system is complex.
#pragma once

#include "linalg/real_system.h"

// The backward error that it reaches, which is about that of an elimination in double precision.
static inline double krylov_error(int64_t order) {
    return sqrt((double)max_size(order, 16)) / 4 * DBL_EPSILON;
}

int64_t krylov_bytes(enum dtype type, int64_t order, int64_t cols);

// Collective. Solves S·y = b for each column. `b` has
// this rank's rows as they were dealt, in columns of about unit size, and every rank gets all of y. `rough`
// gets what the factors alone give, negated. Returns false as soon as that would take too many steps, or if a
// rank has a fault.
bool krylov_solve(const struct real_system *system, struct matrix b, struct matrix y, struct matrix rough);
