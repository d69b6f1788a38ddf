// One rank's part in choosing a panel's pivots.
//
// Candidates are always ordered by their global row. Over GF(p) a pivot is the first candidate that will do,
// so a row that depends on earlier ones can be left out without changing the winners.
#include "linalg/tournament.h"

#include <string.h>

static struct round factor(const struct elimination *e, struct matrix m) {
    struct round round = {.factored = m, .pivots = {.row_of_col = e->row_of_col, .product = 1}};
    for (int64_t j = 0; j < m.cols; j++)
        e->row_of_col[j] = -1;
    e->kernels->factor_panel(e->backend, e->field, m, &round.pivots);
    for (int64_t j = 0; j < m.cols; j++)
        round.pivot_count += e->row_of_col[j] >= 0;
    return round;
}

struct round tournament_play(const struct elimination *e, struct matrix source, int64_t count) {
    struct matrix copy = matrix_dense(e->panel_buffer, source.type, count, source.cols);
    e->kernels->select(e->backend, copy, source, (struct selection){.rows = count, .from_rows = e->indices});
    return factor(e, copy);
}

struct selection tournament_pivot_block(const struct elimination *e, const struct round *round) {
    int64_t *rows = e->ballots;
    int64_t *cols = rows + e->panel_width;
    int64_t count = 0;
    for (int64_t j = 0; j < round->factored.cols; j++) {
        if (e->row_of_col[j] < 0)
            continue;
        rows[count] = e->row_of_col[j];
        cols[count++] = j;
    }
    return (struct selection){.rows = count, .from_rows = rows, .from_cols = cols};
}

static struct matrix gather(const struct elimination *e, struct matrix from, struct selection selection,
                            int64_t cols) {
    struct matrix to = backend_matrix(e->backend, from.type, selection.rows, cols);
    e->kernels->select(e->backend, to, from, selection);
    return to;
}

static void find_nonzero_rows(const struct elimination *e, struct matrix m) {
    memset(e->is_nonzero, 0, (size_t)m.rows * sizeof *e->is_nonzero);
    e->kernels->find_nonzero_rows(e->backend, m, e->is_nonzero);
    e->backend->ops->finish(e->backend);
}

// Marks those of `count` rows that the round's winners do not span.
static void find_independent_rows(const struct elimination *e, struct matrix columns,
                                  const struct round *round, const int64_t *positions, int64_t count) {
    struct allocation *mark = backend_mark(e->backend);
    struct selection block = tournament_pivot_block(e, round);
    struct matrix inverse = gather(e, round->factored, block, block.rows);
    int64_t *winners = e->ballots;
    for (int64_t i = 0; i < block.rows; i++)
        winners[i] = e->indices[winners[i]];
    struct matrix basis =
        gather(e, columns, (struct selection){.rows = block.rows, .from_rows = winners}, columns.cols);
    struct matrix reduced = backend_matrix(e->backend, columns.type, block.rows, columns.cols);
    e->kernels->multiply(e->backend, e->field, PRODUCT_SET, reduced, inverse, basis);

    struct matrix rest =
        gather(e, columns, (struct selection){.rows = count, .from_rows = positions}, columns.cols);
    struct matrix weights =
        gather(e, rest, (struct selection){.rows = count, .from_cols = block.from_cols}, block.rows);
    e->kernels->multiply(e->backend, e->field, PRODUCT_SUBTRACT, rest, weights, reduced);
    find_nonzero_rows(e, rest);
    backend_release(e->backend, mark);
}

// Of the candidates, keeps the winners among the first `tried`, and the later ones that are independent of
// those. Returns how many that leaves.
static int64_t drop_dependent_rows(const struct elimination *e, int64_t cols, int64_t tried, int64_t count) {
    bool *stays = e->is_nonzero;
    memmove(stays + tried, stays, (size_t)(count - tried) * sizeof *stays);
    memset(stays, 0, (size_t)tried * sizeof *stays);
    for (int64_t j = 0; j < cols; j++)
        if (e->row_of_col[j] >= 0)
            stays[e->row_of_col[j]] = true;
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++)
        if (stays[i])
            e->indices[kept++] = e->indices[i];
    return kept;
}

// A dense panel's first few rows nearly always have its rank, which is often near the last one's. Where they
// may not, one product finds the rows that could add to it, which is far cheaper than eliminating them all.
static struct round play_few_first(const struct elimination *e, struct matrix columns, int64_t count) {
    int64_t likely =
        e->panel_count > 0 ? e->panels[e->panel_count - 1].pivots + columns.cols / 16 : columns.cols;
    for (int64_t few = min_size(likely, columns.cols) + PANEL_SPARE_ROWS;; few *= 2) {
        struct round round = tournament_play(e, columns, min_size(few, count));
        if (round.pivot_count == columns.cols || count <= few)
            return round;
        find_independent_rows(e, columns, &round, e->indices + few, count - few);
        if (!memchr(e->is_nonzero, true, (size_t)(count - few)))
            return round;
        count = drop_dependent_rows(e, columns.cols, few, count);
    }
}

struct round tournament_play_locally(const struct elimination *e, struct matrix columns) {
    struct matrix remaining = matrix_rows(columns, e->top, columns.rows - e->top);
    if (elimination_holds_factors(e)) {
        for (int64_t i = 0; i < remaining.rows; i++)
            e->indices[i] = e->top + i;
        return factor(e, remaining);
    }
    bool real = dtype_is_real(e->field.type);
    if (!real)
        find_nonzero_rows(e, remaining);
    int64_t count = 0;
    for (int64_t i = 0; i < columns.rows; i++)
        if (e->position_of[i] >= e->top && (real || e->is_nonzero[e->position_of[i] - e->top]))
            e->indices[count++] = e->position_of[i];
    return real ? tournament_play(e, columns, count) : play_few_first(e, columns, count);
}
