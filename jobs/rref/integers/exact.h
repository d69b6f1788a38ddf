// Elimination over the rationals.
#pragma once

#include "core/big.h"
#include "jobs/common/batch.h"
#include "jobs/rref/fields.h"
#include "util/permutation.h"

// Some columns, or "sides", as combinations of the pivot columns.
struct fractions {
    int64_t sides, rank;
    mpz_t *numerators;   // [side][pivot]
    mpz_t denominator;   // positive, but perhaps not the least
    uint8_t *is_outside; // per side: it is no such combination, and has zeros
};

// What it holds is proved.
struct exact_echelon {
    int64_t rank;
    int64_t *rows, *cols; // those of the pivots, and then the others in ascending order
    mpz_t det;
    struct fractions free, x, inverse; // the first has as many free columns as the outputs need
};

// The matrices are on the host, and of any integer type. `b` has the sides of all problems that share `a`.
struct exact_problem {
    int kind; // rref's own number
    struct rref_problem wanted;
    struct matrix a, b;
};

// fractions.c. Those that allocate return false for want of memory. Whatever they return, exact_free follows.
bool exact_start(struct exact_echelon *echelon, const struct exact_problem *problem);
void exact_free(struct exact_echelon *echelon);
bool fractions_reset(struct fractions *fractions, int64_t sides, int64_t rank); // to zeros
void fractions_start(struct fractions *fractions);
void fractions_free(struct fractions *fractions);

// The greatest common divisor of the denominator and those sides' numerators.
void fractions_common_factor(mpz_t factor, const struct fractions *fractions, struct range sides);

// fraction_free.c: Bareiss's elimination on the host, for small matrices. Returns STATUS_OK, or why it gave
// up.
enum status eliminate_fraction_free(const struct exact_problem *problem, struct exact_echelon *echelon,
                                    struct deadline *deadline);

// multimodular.c: for the others. It is collective, but only the root has the inputs' data and gets the
// answer. That means nothing if the back end has a fault afterwards.
void eliminate_by_lifting(const struct process_group *group, const struct exact_problem *problem,
                          struct exact_echelon *echelon);

// outputs.c: writes those of the job's problem whose sides start at `first_side`. Returns its status, which
// is STATUS_TOO_LARGE if they do not fit their types, and STATUS_FAILED if they could not be written.
enum status exact_write(const struct exact_echelon *echelon, const struct job *job, int64_t first_side,
                        const struct block_io *io, int threads, struct deadline *deadline);
