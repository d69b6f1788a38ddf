#include "jobs/rref/tools/echelon_shape.h"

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
    return type == DTYPE_U8 ? 1 : type == DTYPE_U32 ? UINT32_MAX : UINT64_MAX;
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
    if (output != RREF_X && j >= claim->cols) // a spare bit
        return output == RREF_INVERSE && claim->rank < claim->cols ? NEED_BLANK : NEED_ZERO;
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
    const uint8_t *open_bits; // of packed rows: the columns where some rows may have any residue
    int64_t misfit;           // the first, by its position among the tile's entries
};

static int64_t entries_per_element(struct matrix values) {
    return values.type == DTYPE_U8 ? 8 : 1;
}

// The first of the tile's entries [first, end) in a row that does not fit, or `end`.
SHARED_INLINE int64_t fit_entries(const struct echelon_claim *claim, int output, const struct pass *pass,
                                  int64_t i, int64_t first, int64_t end) {
    struct matrix values = pass->values;
    for (int64_t j = first, col = pass->tile.col * entries_per_element(values); j < end; j++) {
        enum need need = need_at(claim, output, pass->tile.row + i, col + j);
        uint64_t entry = stored_entry(values, i, j);
        if (need == NEED_RESIDUE ? entry >= claim->prime.value
                                 : entry != (need == NEED_BLANK ? blank_of(values.type) : need == NEED_ONE))
            return j;
    }
    return end;
}

// Only the byte that needs a row's 1 is looked at bit by bit, and any that is in doubt.
static int64_t fit_packed_row(const struct fitting *fitting, int64_t i) {
    const struct echelon_claim *claim = fitting->claim;
    struct tile tile = fitting->pass->tile;
    const uint8_t *bytes = matrix_row(fitting->pass->values, i);
    int64_t row = tile.row + i;
    bool is_form = fitting->output == RREF_RREF;
    int64_t ones = fitting->output == RREF_INVERSE ? 0 : is_form ? claim->rank : claim->cols - claim->rank;
    int64_t one = row < ones ? (is_form ? claim->pivot_cols : claim->free_cols)[row] / 8 - tile.col : -1;
    bool is_blank = fitting->output == RREF_INVERSE && claim->rank < claim->cols;
    for (int64_t j = 0; j < tile.cols; j++) {
        bool is_open = fitting->output == RREF_INVERSE || (row < ones && (j > one) == is_form);
        bool fits = is_blank ? bytes[j] == UINT8_MAX
                             : !(bytes[j] & ~(is_open ? fitting->open_bits[tile.col + j] : 0));
        int64_t misfit = fits && j != one
                             ? 8 * j + 8
                             : fit_entries(claim, fitting->output, fitting->pass, i, 8 * j, 8 * j + 8);
        if (misfit < 8 * j + 8)
            return misfit;
    }
    return 8 * tile.cols;
}

static void fit_rows(void *context, int64_t first, int64_t end) {
    struct fitting *fitting = context;
    const struct echelon_claim claim = *fitting->claim;
    const struct pass pass = *fitting->pass;
    int64_t cols = pass.tile.cols * entries_per_element(pass.values);
    for (int64_t i = first; i < end; i++) {
        int64_t j = pass.values.type == DTYPE_U8 ? fit_packed_row(fitting, i)
                                                 : fit_entries(&claim, fitting->output, &pass, i, 0, cols);
        if (j < cols) {
            note_first(&fitting->misfit, i * cols + j);
            return;
        }
    }
}

static const uint8_t *find_open_bits(const struct echelon_claim *claim, int output) {
    uint8_t *bits = verify_alloc(claim->ctx, ceil_div(claim->cols, 8), 1);
    for (int64_t j = 0; bits && j < claim->cols; j++)
        if (output == RREF_INVERSE || (claim->place_of_col[j] < 0) == (output == RREF_RREF))
            bits[j / 8] |= (uint8_t)(128 >> j % 8);
    return bits;
}

bool echelon_claim_fits(const struct echelon_claim *claim, int output) {
    static const char *const needs[] = {"0", "1", "the blank", "a residue"};
    struct pass pass = verify_pass(claim->ctx, claim_array(claim, output));
    bool is_packed = array_of(claim->ctx->job, pass.array)->type == DTYPE_U8;
    struct fitting fitting = {claim, &pass, output, is_packed ? find_open_bits(claim, output) : NULL,
                              INT64_MAX};
    while (pass_next(&pass)) {
        verify_spread(claim->ctx, pass.tile.rows, pass.tile.cols, fit_rows, &fitting);
        if (fitting.misfit == INT64_MAX)
            continue;
        int64_t each = entries_per_element(pass.values);
        int64_t i = fitting.misfit / (each * pass.tile.cols);
        int64_t j = fitting.misfit % (each * pass.tile.cols);
        int64_t col = each * pass.tile.col + j;
        verify_refute(claim->ctx, pass.array,
                      "row %" PRId64 ", column %" PRId64 " is %" PRIu64 ", where %s must stand",
                      pass.tile.row + i, col, stored_entry(pass.values, i, j),
                      needs[need_at(claim, output, pass.tile.row + i, col)]);
    }
    return verify_is_sound(claim->ctx);
}
