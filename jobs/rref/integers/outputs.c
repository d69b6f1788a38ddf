// From fractions to the text of the outputs.
#include "jobs/rref/integers/exact.h"

#include <stdlib.h>

struct writing {
    const struct exact_echelon *echelon;
    const struct job *job;
    const struct block_io *io;
    int threads;
    struct deadline *deadline;
    int64_t *place_of_col; // in echelon->cols
    enum status status;
};

// One matrix output, in lowest terms.
struct drawing {
    int output;
    const struct fractions *fractions;
    struct range sides;
    mpz_t factor;
};

static void give(struct writing *w, int output, struct tile tile, const void *data) {
    if (w->status == STATUS_OK && tile.rows > 0 && !w->io->write(w->io->context, output, tile, data))
        w->status = STATUS_FAILED;
}

// NULL is the blank.
static void write_number(struct writing *w, int output, mpz_srcptr number) {
    enum dtype type = w->job->outputs[output].type;
    char *text = calloc(1, (size_t)dtype_size(type));
    if (!text || (number && !big_format(text, type, number)))
        w->status = STATUS_TOO_LARGE;
    give(w, output, (struct tile){0, 0, 1, 1}, text);
    free(text);
}

// Times the common factor. Returns false for a blank.
static bool find_entry(mpz_t entry, const struct writing *w, const struct drawing *d, int64_t i, int64_t j) {
    const struct fractions *f = d->fractions;
    int64_t rank = w->echelon->rank;
    bool is_solution = d->output == RREF_X || d->output == RREF_INVERSE;
    int64_t place = w->place_of_col[is_solution ? i : j];
    mpz_set_ui(entry, 0);
    if (is_solution) {
        if (d->sides.count == 0 || f->is_outside[d->sides.first + j])
            return false;
        if (place < rank)
            mpz_set(entry, f->numerators[(d->sides.first + j) * rank + place]);
    } else if (d->output == RREF_RREF && i < rank && (place == i || place >= rank)) {
        mpz_set(entry, place == i ? f->denominator : f->numerators[(place - rank) * rank + i]);
    } else if (d->output == RREF_NULLSPACE && i < d->sides.count && place == rank + i) {
        mpz_set(entry, f->denominator);
    } else if (d->output == RREF_NULLSPACE && i < d->sides.count && place < rank) {
        mpz_neg(entry, f->numerators[i * rank + place]);
    }
    return true;
}

static bool draw(const struct writing *w, const struct drawing *d, struct tile tile, struct matrix text) {
    int64_t size = dtype_size(text.type);
    bool fits = true;
#pragma omp parallel num_threads(matrix_bytes(text) < CPU_THREADED_OPERATIONS ? 1 : w->threads) reduction(&& : fits)
    {
        mpz_t entry;
        mpz_init(entry);
#pragma omp for
        for (int64_t k = 0; k < tile.rows * tile.cols; k++) {
            char *element = (char *)text.data + k * size;
            if (!find_entry(entry, w, d, tile.row + k / tile.cols, tile.col + k % tile.cols)) {
                memset(element, 0, (size_t)size);
                continue;
            }
            mpz_divexact(entry, entry, d->factor);
            fits = big_format(element, text.type, entry) && fits;
        }
        mpz_clear(entry);
    }
    return fits;
}

static void write_matrix(struct writing *w, int output, const struct fractions *fractions, struct range sides,
                         bool is_blank) {
    const struct job_array *array = &w->job->outputs[output];
    if (!array->present)
        return;
    struct drawing d = {output, fractions, sides};
    mpz_init(d.factor);
    fractions_common_factor(d.factor, fractions, sides);
    int64_t capacity = clamp_size(array_elements(array), 1, STAGING_BYTES / dtype_size(array->type));
    void *text = malloc((size_t)(capacity * dtype_size(array->type)));
    for (struct tiling t = tiling_start(array->rows, array->cols, capacity, w->io->by_columns);
         w->status == STATUS_OK && tiling_next(&t);) {
        if (!text || !draw(w, &d, t.tile, matrix_dense(text, array->type, t.tile.rows, t.tile.cols)))
            w->status = STATUS_TOO_LARGE;
        else if (deadline_has_passed(w->deadline))
            w->status = STATUS_PENDING;
        give(w, output, t.tile, text);
    }
    free(text);
    if (!is_blank)
        mpz_divexact(d.factor, fractions->denominator, d.factor);
    write_number(w, rref_denominator_of(output), is_blank ? NULL : d.factor);
    mpz_clear(d.factor);
}

// `list` is scratch.
static void write_pivots(struct writing *w, int output, const int64_t *pivots, int64_t *list) {
    int64_t length = w->job->outputs[output].rows;
    for (int64_t i = 0; i < length; i++)
        list[i] = i < w->echelon->rank ? pivots[i] : -1;
    give(w, output, (struct tile){0, 0, length, 1}, list);
}

enum status exact_write(const struct exact_echelon *e, const struct job *job, int64_t first_side,
                        const struct block_io *io, int threads, struct deadline *deadline) {
    int64_t cols = job->inputs[RREF_A].cols;
    struct writing w = {e, job, io, threads, deadline, calloc((size_t)cols + 1, sizeof(int64_t))};
    if (!w.place_of_col)
        return STATUS_TOO_LARGE;
    give(&w, RREF_RANK, (struct tile){0, 0, 1, 1}, &e->rank);
    write_pivots(&w, RREF_PIVOT_COLS, e->cols, w.place_of_col);
    write_pivots(&w, RREF_PIVOT_ROWS, e->rows, w.place_of_col);
    if (job->outputs[RREF_DET].present)
        write_number(&w, RREF_DET, e->det);
    for (int64_t place = 0; place < cols; place++)
        w.place_of_col[e->cols[place]] = place;

    int64_t nullity = cols - e->rank;
    struct range sides = {first_side, job->outputs[RREF_X].present ? job->outputs[RREF_X].cols : 0};
    int64_t unsolvable = 0;
    for (int64_t side = 0; side < sides.count; side++)
        unsolvable += e->x.is_outside[first_side + side];
    write_matrix(&w, RREF_RREF, &e->free, (struct range){0, nullity}, false);
    write_matrix(&w, RREF_NULLSPACE, &e->free,
                 (struct range){0, min_size(nullity, job->outputs[RREF_NULLSPACE].rows)}, false);
    write_matrix(&w, RREF_X, &e->x, sides, unsolvable > 0 && unsolvable == sides.count);
    write_matrix(&w, RREF_INVERSE, &e->inverse, (struct range){0, nullity > 0 ? 0 : cols}, nullity > 0);
    free(w.place_of_col);
    return w.status != STATUS_OK                               ? w.status
           : unsolvable > 0                                    ? STATUS_INCONSISTENT
           : job->outputs[RREF_INVERSE].present && nullity > 0 ? STATUS_SINGULAR
                                                               : STATUS_OK;
}
