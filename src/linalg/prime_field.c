// Elimination over GF(p). A pivot is the first candidate that will do, so the winners are a panel's first
// independent rows however many ranks there are, and a row that depends on earlier ones can be left out.
// Pivot blocks are inverted, which finishes their rows in the forward pass.
#include "linalg/elimination.h"

#include <string.h>

static int64_t panel_width(bool on_gpu, int64_t cols, int ranks) {
    (void)ranks;
    if (!on_gpu)
        return CPU_PANEL;
    return cols >= GPU_WIDE_PANEL_FROM ? GPU_MODULAR_PANEL : GPU_WIDE_PANEL;
}

static uint64_t factor_panel(struct backend *backend, struct field field, struct matrix panel,
                             int64_t *row_of_col) {
    return backend->ops->elim->factor_modular_panel(backend, field.prime, panel, row_of_col);
}

static void multiply(struct backend *backend, struct field field, enum product product, struct matrix c,
                     struct matrix a, struct matrix b) {
    backend->ops->elim->multiply_modular(backend, field.prime, product, c, a, b);
}

static int64_t bit_panel_width(bool on_gpu, int64_t cols, int ranks) {
    (void)ranks;
    if (!on_gpu)
        return CPU_BIT_PANEL;
    return cols >= GPU_WIDE_BIT_PANEL_FROM ? GPU_MODULAR_PANEL : GPU_WIDE_PANEL;
}

static uint64_t factor_bit_panel(struct backend *backend, struct field field, struct matrix panel,
                                 int64_t *row_of_col) {
    (void)field;
    backend->ops->elim->factor_bit_panel(backend, panel, row_of_col);
    return 1;
}

static void multiply_bits(struct backend *backend, struct field field, enum product product, struct matrix c,
                          struct matrix a, struct matrix b) {
    (void)field;
    backend->ops->elim->multiply_bits(backend, product, c, a, b);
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
    elimination_multiply(e, PRODUCT_SET, reduced, inverse, basis);

    struct matrix rest =
        gather(e, columns, (struct selection){.rows = count, .from_rows = positions}, columns.cols);
    struct matrix weights =
        gather(e, rest, (struct selection){.rows = count, .from_cols = block.from_cols}, block.rows);
    elimination_multiply(e, PRODUCT_SUBTRACT, rest, weights, reduced);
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

static struct round play_locally(const struct elimination *e, struct matrix columns) {
    find_nonzero_rows(e, matrix_rows(columns, e->top, columns.rows - e->top));
    return play_few_first(e, columns, tournament_list_candidates(e, e->is_nonzero));
}

static struct matrix reduce_pivot_rows(const struct elimination *e, const struct panel *panel,
                                       struct matrix pivot_rows, struct matrix spare) {
    elimination_multiply(e, PRODUCT_SET, spare, elimination_factors(e, panel), pivot_rows);
    return spare;
}

struct field prime_field(enum dtype type, struct modulus prime) {
    static const struct field_ops ops = {.panel_width = panel_width,
                                         .factor_panel = factor_panel,
                                         .multiply = multiply,
                                         .play_locally = play_locally,
                                         .reduce_pivot_rows = reduce_pivot_rows};
    static const struct field_ops bit_ops = {.panel_width = bit_panel_width,
                                             .factor_panel = factor_bit_panel,
                                             .multiply = multiply_bits,
                                             .play_locally = play_locally,
                                             .reduce_pivot_rows = reduce_pivot_rows};
    return prime.value == 2 ? (struct field){DTYPE_BIT, prime, &bit_ops} : (struct field){type, prime, &ops};
}
