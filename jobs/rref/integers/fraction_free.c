// Each step multiplies a row by the pivot, subtracts, and divides exactly by the pivot before. Every entry is
// then a minor of [a | b | I], and the last pivot is a common denominator.
#include "jobs/rref/integers/exact.h"

#include <stdlib.h>

struct tableau {
    mpz_t *entries;
    int64_t rows;
    struct rref_layout layout;
    mpz_t pivot, previous, product;
};

static mpz_t *row_of(const struct tableau *t, int64_t row) {
    return t->entries + row * t->layout.width;
}

static void load(struct tableau *t, const struct exact_problem *problem) {
    for (int64_t i = 0; i < t->rows; i++) {
        for (int64_t j = 0; j < t->layout.width; j++) {
            mpz_init(row_of(t, i)[j]);
            struct matrix from = j < t->layout.side_col ? problem->a : problem->b;
            if (j < t->layout.identity_col)
                big_load(row_of(t, i)[j], matrix_row(from, i), from.type,
                         j < t->layout.side_col ? j : j - t->layout.side_col);
            else if (j - t->layout.identity_col == i)
                mpz_set_ui(row_of(t, i)[j], 1);
        }
    }
}

// Pivot columns are left as zeros, even in their pivots' rows.
static void clear_row(struct tableau *t, mpz_t *row, mpz_t *pivot_row, int64_t first, int64_t col) {
    for (int64_t j = first; j < t->layout.width; j++) {
        if (j == col || (mpz_sgn(row[j]) == 0 && mpz_sgn(pivot_row[j]) == 0))
            continue;
        mpz_mul(t->product, row[j], t->pivot);
        mpz_submul(t->product, row[col], pivot_row[j]);
        mpz_divexact(row[j], t->product, t->previous);
    }
    mpz_set_ui(row[col], 0);
}

static bool eliminate(struct tableau *t, struct exact_echelon *e, bool clears_above,
                      struct deadline *deadline) {
    complete_list(e->rows, 0, t->rows);
    for (int64_t col = 0; col < t->layout.side_col; col++) {
        int64_t place = e->rank;
        while (place < t->rows && mpz_sgn(row_of(t, e->rows[place])[col]) == 0)
            place++;
        if (place == t->rows)
            continue;
        int64_t row = e->rows[place];
        memmove(e->rows + e->rank + 1, e->rows + e->rank, (size_t)(place - e->rank) * sizeof *e->rows);
        e->rows[e->rank] = row;
        mpz_swap(t->previous, t->pivot);
        mpz_swap(t->pivot, row_of(t, row)[col]);
        for (int64_t i = clears_above ? 0 : e->rank; i < t->rows; i++) {
            if (deadline_poll(deadline, i, t->layout.width * 50 * (int64_t)mpz_size(t->pivot)))
                return false;
            if (i != e->rank)
                clear_row(t, row_of(t, e->rows[i]), row_of(t, row), i < e->rank ? 0 : col, col);
        }
        e->cols[e->rank++] = col;
    }
    complete_list(e->cols, e->rank, t->layout.side_col);
    return true;
}

// Those in `cols`, or else from `first` on.
static bool take_sides(struct tableau *t, const struct exact_echelon *e, struct fractions *to,
                       const int64_t *cols, struct range range) {
    if (!fractions_reset(to, range.count, e->rank))
        return false;
    mpz_abs(to->denominator, t->pivot);
    for (int64_t side = 0; side < range.count; side++) {
        int64_t col = cols ? cols[range.first + side] : range.first + side;
        for (int64_t i = e->rank; i < t->rows; i++)
            to->is_outside[side] |= mpz_sgn(row_of(t, e->rows[i])[col]) != 0;
        for (int64_t i = 0; i < e->rank && !to->is_outside[side]; i++)
            mpz_mul_si(to->numerators[side * e->rank + i], row_of(t, e->rows[i])[col], mpz_sgn(t->pivot));
    }
    return true;
}

enum status eliminate_fraction_free(const struct exact_problem *problem, struct exact_echelon *e,
                                    struct deadline *deadline) {
    struct tableau t = {.rows = problem->a.rows, .layout = rref_layout_of(&problem->wanted, DTYPE_I64)};
    struct rref_layout layout = t.layout;
    t.entries = calloc((size_t)size_add(size_mul(t.rows, layout.width), 1), sizeof *t.entries);
    if (!t.entries)
        return STATUS_TOO_LARGE;
    mpz_inits(t.previous, t.product, NULL);
    mpz_init_set_ui(t.pivot, 1);
    load(&t, problem);
    bool clears_above = rref_clears_above(&problem->wanted);
    enum status status = eliminate(&t, e, clears_above, deadline) ? STATUS_OK : STATUS_PENDING;
    if (status == STATUS_OK && e->rank == t.rows && e->rank == layout.side_col)
        mpz_mul_si(e->det, t.pivot, permutation_is_odd(e->rows, e->rank) ? -1 : 1);
    if (status == STATUS_OK && clears_above &&
        !(take_sides(&t, e, &e->free, e->cols, (struct range){e->rank, layout.side_col - e->rank}) &&
          take_sides(&t, e, &e->x, NULL,
                     (struct range){layout.side_col, layout.identity_col - layout.side_col}) &&
          take_sides(&t, e, &e->inverse, NULL,
                     (struct range){layout.identity_col, layout.width - layout.identity_col})))
        status = STATUS_TOO_LARGE;
    for (int64_t i = 0; i < t.rows * layout.width; i++)
        mpz_clear(t.entries[i]);
    mpz_clears(t.pivot, t.previous, t.product, NULL);
    free(t.entries);
    return status;
}
