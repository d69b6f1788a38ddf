#include "jobs/rref/tools/echelon_shape.h"

#include "jobs/rref/fields.h"

#include <inttypes.h>

static bool read_pivots(struct echelon_claim *claim, int output, int64_t limit, const int64_t **pivots) {
    struct verify_context *ctx = claim->ctx;
    struct matrix list = verify_view_all(ctx, output_array(output));
    bool *is_used = verify_alloc(ctx, limit, sizeof *is_used);
    *pivots = list.data;
    for (int64_t k = 0; k < list.rows && verify_is_sound(ctx); k++) {
        int64_t pivot = (*pivots)[k];
        int64_t least = output == RREF_PIVOT_COLS && k > 0 ? (*pivots)[k - 1] : 0;
        if (k >= claim->rank ? pivot != -1 : pivot < least || pivot >= limit || is_used[pivot])
            return verify_refute(ctx, output_array(output),
                                 "entry %" PRId64 " is %" PRId64
                                 ", which does not fit the others and rank %" PRId64,
                                 k, pivot, claim->rank);
        if (k < claim->rank)
            is_used[pivot] = true;
    }
    return verify_is_sound(ctx);
}

static uint64_t blank_of(enum dtype type) {
    return type == DTYPE_U32 ? UINT32_MAX : UINT64_MAX;
}

static bool read_blank_sides(struct echelon_claim *claim) {
    const struct job_array *x = &claim->ctx->job->outputs[RREF_X];
    claim->blank_sides = verify_alloc(claim->ctx, x->cols, sizeof(bool));
    if (!x->present || x->rows == 0)
        return verify_is_sound(claim->ctx);
    struct matrix top = verify_view(claim->ctx, output_array(RREF_X), (struct tile){0, 0, 1, x->cols});
    for (int64_t k = 0; top.data && k < x->cols; k++)
        claim->blank_sides[k] = load_integer(top.data, top.type, k) == blank_of(top.type);
    return top.data != NULL;
}

bool echelon_claim_read(struct echelon_claim *claim) {
    struct verify_context *ctx = claim->ctx;
    claim->rank = (int64_t)verify_integer(ctx, output_array(RREF_RANK));
    if (claim->rank < 0 || claim->rank > min_size(claim->rows, claim->cols))
        return verify_refute(ctx, output_array(RREF_RANK), "is %" PRId64 "; it must be from 0 to %" PRId64,
                             claim->rank, min_size(claim->rows, claim->cols));
    claim->free_cols = verify_alloc(ctx, claim->cols - claim->rank, sizeof(int64_t));
    claim->place_of_col = verify_alloc(ctx, claim->cols, sizeof(int64_t));
    if (!read_pivots(claim, RREF_PIVOT_COLS, claim->cols, &claim->pivot_cols) ||
        !read_pivots(claim, RREF_PIVOT_ROWS, claim->rows, &claim->pivot_rows))
        return false;
    for (int64_t col = 0, pivots = 0; col < claim->cols; col++) {
        bool is_pivot = pivots < claim->rank && claim->pivot_cols[pivots] == col;
        claim->place_of_col[col] = is_pivot ? pivots++ : -1 - (col - pivots);
        if (!is_pivot)
            claim->free_cols[col - pivots] = col;
    }
    return read_blank_sides(claim);
}

enum need { NEED_ZERO, NEED_ONE, NEED_BLANK, NEED_RESIDUE };

SHARED_INLINE enum need need_at(const struct echelon_claim *claim, int output, int64_t i, int64_t j) {
    if (output == RREF_INVERSE)
        return claim->rank < claim->cols ? NEED_BLANK : NEED_RESIDUE;
    if (output == RREF_X)
        return claim->blank_sides[j] ? NEED_BLANK : claim->place_of_col[i] < 0 ? NEED_ZERO : NEED_RESIDUE;
    int64_t place = claim->place_of_col[j];
    if (output == RREF_RREF) {
        if (i >= claim->rank || j < claim->pivot_cols[i])
            return NEED_ZERO;
        return place < 0 ? NEED_RESIDUE : place == i ? NEED_ONE : NEED_ZERO;
    }
    if (i >= claim->cols - claim->rank || j > claim->free_cols[i])
        return NEED_ZERO;
    return place >= 0 ? NEED_RESIDUE : -1 - place == i ? NEED_ONE : NEED_ZERO;
}

struct fitting {
    const struct echelon_claim *claim;
    const struct pass *pass;
    int output;
    int64_t misfit; // the first, by its position in the tile
};

static void fit_rows(void *context, int64_t first, int64_t end) {
    struct fitting *fitting = context;
    const struct echelon_claim claim = *fitting->claim;
    const int output = fitting->output;
    struct tile tile = fitting->pass->tile;
    struct matrix values = fitting->pass->values;
    for (int64_t i = first; i < end; i++) {
        const void *row = matrix_row(values, i);
        for (int64_t j = 0; j < tile.cols; j++) {
            enum need need = need_at(&claim, output, tile.row + i, tile.col + j);
            uint64_t entry = load_integer(row, values.type, j);
            if (need == NEED_RESIDUE
                    ? entry >= claim.prime.value
                    : entry != (need == NEED_BLANK ? blank_of(values.type) : need == NEED_ONE)) {
                note_first(&fitting->misfit, i * tile.cols + j);
                return;
            }
        }
    }
}

bool echelon_claim_fits(const struct echelon_claim *claim, int output) {
    static const char *const needs[] = {"0", "1", "the blank", "a residue"};
    struct pass pass = verify_pass(claim->ctx, output_array(output));
    struct fitting fitting = {claim, &pass, output, INT64_MAX};
    while (pass_next(&pass)) {
        verify_spread(claim->ctx, pass.tile.rows, pass.tile.cols, fit_rows, &fitting);
        if (fitting.misfit == INT64_MAX)
            continue;
        int64_t i = fitting.misfit / pass.tile.cols;
        int64_t j = fitting.misfit % pass.tile.cols;
        verify_refute(claim->ctx, pass.array,
                      "row %" PRId64 ", column %" PRId64 " is %" PRIu64 ", where %s must stand",
                      pass.tile.row + i, pass.tile.col + j,
                      load_integer(matrix_row(pass.values, i), pass.values.type, j),
                      needs[need_at(claim, output, pass.tile.row + i, pass.tile.col + j)]);
    }
    return verify_is_sound(claim->ctx);
}
