// A real or complex matrix A, and the factors of S = 2^R·A·2^C, whose rows and columns all have their largest
// entry in [1/2, 1). If its pivots grow, they are those of S·Q instead, in double precision. Functions of a
// system are collective.
#pragma once

#include "core/kernels/accuracy.h"
#include "linalg/elimination.h"
#include "linalg/solve.h"

enum { CONDITION_VECTORS = NARROW_COLS };

// A random orthogonal matrix Q of determinant 1, which is never formed. Pivots grow only in matrices of a
// very special structure, and S·Q has the determinant and the singular values of S without that structure.
//
// Q is a product of steps, each of which applies a Hartley transform to some places that are drawn at random.
// Rows do not meet, so no rank needs another.
struct mixing {
    struct backend *backend;
    struct matrix transform; // symmetric, and its own inverse
    int64_t steps;           // 0 for the identity
    int64_t *places;         // of each step in turn
};

// Allocates, and is the same on every rank. The type is float64 or complex128, and the order at least 1.
struct mixing mixing_start(struct backend *backend, enum dtype type, int64_t order);

// These take that type.
void mix_columns(const struct mixing *mixing, struct matrix m);               // m = m·Q
void mix_rows(const struct mixing *mixing, struct matrix m, bool transposed); // m = Q·m, or Qᵀ·m

struct real_system {
    struct elimination e;
    struct mixing mixing;         // Q
    struct matrix given;          // this rank's rows of A, as dealt
    int32_t *local_row_exponents; // R for those rows
    int32_t *row_exponents, *col_exponents;
    struct scaled_norm row_norm, col_norm; // ‖A‖∞ and ‖A‖₁
    double scaled_col_norm;                // ‖S‖₁
};

// x = S⁻¹·b. `b` is this rank's rows, placed as those of e.a, and is destroyed. Every rank gets all of x,
// which on a lone rank may be b.
void real_system_solve(const struct real_system *system, struct matrix b, struct matrix x);

struct estimator {
    const struct real_system *system;
    enum stream stream;
    struct matrix vectors, local; // whole on every rank, and this rank's rows
    int32_t *row_exponents;       // in pivot order
    int top_row_exponent, top_col_exponent;
    int passes;
    struct finding findings[CONDITION_PASSES][CONDITION_VECTORS];
};

// The condition estimate runs beside whatever comes between these. The first allocates, and returns false if
// a rank has a fault; otherwise the second must follow, and fills in rcond and scaled_rcond.
bool estimator_start(struct estimator *estimator, const struct real_system *system);
void estimator_finish(struct estimator *estimator, struct solve_report *report);

// Afterwards: the row whose unit vector gave the largest column of A's inverse.
int64_t estimator_peak_row(const struct estimator *estimator);

// The number of right-hand sides to solve for at a time.
int64_t real_system_side_block(struct solve_problem problem, int ranks);
int64_t real_system_side_bytes(struct solve_problem problem, int ranks);

// Solves for, refines and writes SOLVE_X or SOLVE_INVERSE. Returns the largest backward error.
double real_system_write(const struct real_system *system, struct solve_problem problem, int output);

// The largest backward error of the columns of x, and each one's in `errors`, unless that is NULL.
double real_system_check(const struct real_system *system, struct matrix local_b, struct matrix x,
                         double *errors);

// With factors in single precision: writes SOLVE_X and fills in all of the report but the determinant.
// Returns false, and has written nothing, if they do not give an answer that is as good as any.
bool mixed_write(const struct real_system *system, struct solve_problem problem, struct solve_report *report);
int64_t mixed_bytes(struct solve_problem problem);
