// Reduced row echelon forms over GF(p), and all that is read off them.
#pragma once

#include "core/statuses.h"
#include "linalg/field.h"
#include "linalg/process_group.h"

// The arrays' numbers in the block io.
enum { RREF_A, RREF_B };
enum {
    RREF_RANK,
    RREF_PIVOT_COLS,
    RREF_PIVOT_ROWS,
    RREF_DET,
    RREF_RREF,
    RREF_X,
    RREF_INVERSE,
    RREF_NULLSPACE,
    RREF_OUTPUTS
};

struct rref_problem {
    struct field field;
    enum dtype a_type, b_type;
    int64_t rows, cols;
    int64_t sides; // columns of b, even if x is not wanted
    int64_t nullspace_rows;
    bool wanted[RREF_OUTPUTS];
};

// The matrix that is eliminated is [a | b | I], with b only for x and I only for the inverse.
static inline int64_t rref_used_sides(const struct rref_problem *problem) {
    return problem->wanted[RREF_X] ? problem->sides : 0;
}

static inline int64_t rref_width(const struct rref_problem *problem) {
    return size_add(size_add(problem->cols, rref_used_sides(problem)),
                    problem->wanted[RREF_INVERSE] ? problem->rows : 0);
}

// Back-end memory per rank.
int64_t elim_rref_bytes(const struct rref_problem *problem, int ranks);

// Collective. Writes every wanted output, and answers each status, for an equal share of the columns of b.
// The answers mean nothing if the back end has a fault afterwards, which it then has on every rank.
void elim_rref(const struct process_group *group, const struct rref_problem *problem,
               struct statuses *statuses);

// From a finished elimination over GF(p) to its outputs.
//
// The pivot columns of a reduced form are known, so it is kept without them: the "remainder" has one row
// per pivot, and the free columns of a followed by those of b and I.
struct echelon {
    const struct rref_problem *problem;
    int64_t rank;
    int64_t *pivot_rows, *pivot_cols; // with room for min(rows, cols)
    int64_t *remainder_cols;          // the remainder's columns within [a | b | I]
    uint64_t pivot_product;
    double *unsolvable; // per column of b: not 0 if it has no solution
    bool rref_is_written;

    // Collective. Gives the root a tile of the remainder, dense, in STAGING_ROWS.
    void (*fetch)(const void *context, struct tile tile, struct matrix host);
    const void *context;
};

// Fills in remainder_cols from the pivots.
void echelon_list_remainder(struct echelon *echelon);

// Notes the columns of b, from `first_side` on, that are not zero in these rows without a pivot.
void echelon_mark_unsolvable(struct echelon *echelon, int64_t first_side, struct matrix host);

// Collective.
void echelon_write(const struct process_group *group, struct echelon *echelon, struct statuses *statuses);
