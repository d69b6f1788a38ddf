// Set-up, keeping track of where the rows are, and the steps that both passes are made of.
#include "linalg/elimination.h"

#include <string.h>

int64_t elimination_panel_width(bool on_gpu, struct field field, int64_t cols, int ranks) {
    return clamp_size(cols, 1, field.ops->panel_width(on_gpu, cols, ranks));
}

int64_t elimination_bytes(struct field field, int64_t rows, int64_t width, int ranks) {
    int64_t local_rows = min_size(rows, ceil_div(rows, ranks) + ROW_BLOCK);
    int64_t panel = min_size(field.ops->panel_width(true, width, ranks), width);
    if (ranks == 1 && field.ops->keeps_factors) // it factors in place
        return field_bytes(field, size_add(rows, 2 * panel), width);
    return field_bytes(field, size_add(local_rows, 3 * min_size(panel, rows)), size_add(width, 2 * panel));
}

// Aligned rows let BLAS use its fastest kernels, but those a multiple of 4 KiB apart would share cache sets.
static int64_t padded_width(enum dtype type, int64_t width) {
    int64_t line = 128 / dtype_size(type) * dtype_unit(type);
    int64_t aligned = width > 8 * line ? round_up(width, line) : width;
    return aligned % (32 * line) == 0 && width > 0 ? size_add(aligned, line) : aligned;
}

static int64_t *index_array(struct backend *backend, int64_t count) {
    return backend_host_alloc(backend, count, sizeof(int64_t));
}

struct elimination elimination_start(const struct process_group *group, struct field field, int64_t rows,
                                     int64_t cols, int64_t width, int64_t side_width) {
    struct backend *backend = group->backend;
    int ranks = group->comm->size;
    int64_t local_rows = group_rows_before(group, group->comm->rank, rows);
    int64_t panel = elimination_panel_width(backend->is_gpu, field, cols, ranks);
    int64_t most_pivots = min_size(rows, cols);
    int64_t most_nominees = min_size(rows, ranks * panel);
    int64_t panel_rows = max_size(local_rows, most_nominees);
    int64_t pivot_row_bytes = field_bytes(field, min_size(panel, rows), max_size(width, side_width));

    struct elimination e = {.group = group,
                            .backend = backend,
                            .kernels = backend->ops->elim,
                            .field = field,
                            .rows = rows,
                            .cols = cols,
                            .panel_width = panel,
                            .update = PRODUCT_UPDATE};
    e.a = matrix_cols(backend_matrix(backend, field.type, local_rows, padded_width(field.type, width)), 0,
                      width);
    if (!elimination_holds_factors(&e)) {
        e.factors = backend_matrix(backend, field.type, most_pivots, min_size(panel, most_pivots));
        e.panel_buffer = backend_alloc(backend, field_bytes(field, panel_rows, panel), 1);
    }
    e.stack_buffer = backend_alloc(backend, pivot_row_bytes, 1);
    if (ranks > 1) {
        e.nominee_buffer = backend_alloc(backend, field_bytes(field, most_nominees, panel), 1);
        e.pivot_row_buffer = backend_alloc(backend, pivot_row_bytes, 1);
    }
    e.swaps.winners = index_array(backend, panel);
    e.swaps.holes = index_array(backend, panel);
    e.swaps.displaced = index_array(backend, panel);
    e.is_nonzero = backend_host_alloc(backend, local_rows, sizeof(bool));
    e.row_at = index_array(backend, local_rows);
    e.position_of = index_array(backend, local_rows);
    e.pivot_rows = index_array(backend, most_pivots);
    e.pivot_cols = index_array(backend, most_pivots);
    e.pivot_positions = index_array(backend, most_pivots);
    e.indices = index_array(backend, max_size(panel_rows, panel));
    e.row_of_col = index_array(backend, panel);
    e.ballots = index_array(backend, (ranks + 1) * (panel + 1));
    e.rows_per_rank = index_array(backend, ranks);
    e.shares = index_array(backend, 2 * (int64_t)ranks);
    e.nominees = backend_host_alloc(backend, most_nominees, sizeof *e.nominees);
    e.panels = backend_host_alloc(backend, min_size(most_pivots, ceil_div(cols, panel)), sizeof *e.panels);
    for (int64_t i = 0; i < local_rows && !backend_failed(backend); i++) {
        e.row_at[i] = group_global_row(group, i);
        e.position_of[i] = i;
    }
    return e;
}

static int64_t *position_of(const struct elimination *e, int64_t row) {
    return &e->position_of[group_rows_before(e->group, e->group->comm->rank, row)];
}

static void place_row(struct elimination *e, int64_t row, int64_t position) {
    e->row_at[position] = row;
    *position_of(e, row) = position;
}

void elimination_promote(struct elimination *e, struct panel *panel) {
    struct swaps *swaps = &e->swaps;
    int64_t *winners = swaps->winners;
    const int64_t *pivot_rows = e->pivot_rows + panel->first_pivot;
    swaps->needed = false;
    swaps->moved = 0;
    panel->top = e->top;
    for (int64_t i = 0; i < panel->pivots; i++) {
        int owner = group_owner(e->group, pivot_rows[i]);
        e->pivot_positions[panel->first_pivot + i] = e->rows_per_rank[owner]++;
        if (owner != e->group->comm->rank)
            continue;
        int64_t position = *position_of(e, pivot_rows[i]);
        swaps->needed |= position != e->top + panel->mine;
        winners[panel->mine++] = position;
        e->row_at[position] = -1;
    }
    e->top += panel->mine;

    for (int64_t i = 0, next = panel->top; i < panel->mine; i++) {
        if (winners[i] < e->top)
            continue;
        while (e->row_at[next] < 0)
            next++;
        place_row(e, e->row_at[next], winners[i]);
        swaps->holes[swaps->moved] = winners[i];
        swaps->displaced[swaps->moved++] = next++;
    }
    for (int64_t i = 0; i < panel->pivots; i++)
        if (group_owner(e->group, pivot_rows[i]) == e->group->comm->rank)
            place_row(e, pivot_rows[i], e->pivot_positions[panel->first_pivot + i]);
}

static struct matrix scratch_like(const struct elimination *e, void *buffer, struct matrix m, int64_t rows,
                                  int64_t scratch_col) {
    int64_t offset = field_bytes(e->field, min_size(e->panel_width, e->rows), scratch_col);
    return matrix_dense((char *)buffer + offset, m.type, rows, m.cols);
}

void elimination_swap(const struct elimination *e, const struct panel *panel, struct matrix m,
                      int64_t scratch_col) {
    const struct swaps *swaps = &e->swaps;
    if (!swaps->needed)
        return;
    struct matrix held = scratch_like(e, e->stack_buffer, m, panel->mine, scratch_col);
    e->kernels->select(e->backend, held, m,
                       (struct selection){.rows = panel->mine, .from_rows = swaps->winners});
    e->kernels->select(
        e->backend, m, m,
        (struct selection){.rows = swaps->moved, .to_rows = swaps->holes, .from_rows = swaps->displaced});
    backend_copy(e->backend, matrix_rows(m, panel->top, panel->mine), held);
}

// Every rank gets the panel's pivot rows of m, in pivot order.
static struct matrix share(const struct elimination *e, const struct panel *panel, struct matrix m,
                           int64_t scratch_col) {
    const struct comm *comm = e->group->comm;
    struct matrix mine = matrix_rows(m, panel->top, panel->mine);
    if (comm->size == 1)
        return mine;
    const int64_t *pivot_rows = e->pivot_rows + panel->first_pivot;
    int64_t *counts = e->shares;
    int64_t *places = counts + comm->size;
    memset(counts, 0, (size_t)comm->size * sizeof *counts);
    for (int64_t i = 0; i < panel->pivots; i++)
        counts[group_owner(e->group, pivot_rows[i])]++;
    for (int rank = 0; rank < comm->size; rank++)
        places[rank] = rank ? places[rank - 1] + counts[rank - 1] : 0;

    struct matrix stack = scratch_like(e, e->stack_buffer, m, panel->pivots, scratch_col);
    backend_copy(e->backend, matrix_rows(stack, places[comm->rank], panel->mine), mine);
    group_gather_rows(e->group, stack, counts);
    for (int64_t i = 0; i < panel->pivots; i++)
        e->indices[i] = places[group_owner(e->group, pivot_rows[i])]++;
    struct matrix ordered = scratch_like(e, e->pivot_row_buffer, m, panel->pivots, scratch_col);
    e->kernels->select(e->backend, ordered, stack,
                       (struct selection){.rows = panel->pivots, .from_rows = e->indices});
    return ordered;
}

void elimination_keep(const struct elimination *e, const struct panel *panel, struct matrix m,
                      struct matrix shared) {
    struct matrix mine = matrix_rows(m, panel->top, panel->mine);
    if (mine.data == shared.data)
        return;
    int64_t count = 0;
    for (int64_t i = 0; i < panel->pivots; i++)
        if (group_owner(e->group, e->pivot_rows[panel->first_pivot + i]) == e->group->comm->rank)
            e->indices[count++] = i;
    e->kernels->select(
        e->backend, mine, shared,
        (struct selection){.rows = count, .from_rows = count < panel->pivots ? e->indices : NULL});
}

struct matrix elimination_pivot_columns(const struct elimination *e, const struct panel *panel,
                                        struct matrix rows) {
    if (panel->pivots == panel->cols)
        return matrix_cols(rows, panel->col, panel->cols);
    struct matrix copy = matrix_dense(e->panel_buffer, rows.type, rows.rows, panel->pivots);
    e->kernels->select(
        e->backend, copy, rows,
        (struct selection){.rows = rows.rows, .from_cols = e->pivot_cols + panel->first_pivot});
    return copy;
}

struct matrix elimination_reduce_pivot_rows(const struct elimination *e, const struct panel *panel,
                                            struct matrix m, int64_t scratch_col) {
    struct matrix spare = scratch_like(e, e->stack_buffer, m, panel->pivots, scratch_col);
    struct matrix pivot_rows =
        e->field.ops->reduce_pivot_rows(e, panel, share(e, panel, m, scratch_col), spare);
    elimination_keep(e, panel, m, pivot_rows);
    return pivot_rows;
}

void elimination_subtract_below(const struct elimination *e, enum product product, const struct panel *panel,
                                struct matrix m, struct matrix pivot_rows) {
    backend_heed_stop(e->backend);
    elimination_multiply(e, product, rows_below(panel, m),
                         rows_below(panel, matrix_cols(e->a, panel->col, panel->pivots)), pivot_rows);
}

struct matrix elimination_clear_above(const struct elimination *e, const struct panel *panel,
                                      struct matrix m) {
    backend_heed_stop(e->backend);
    struct matrix pivot_rows = share(e, panel, m, 0);
    if (e->field.ops->finish_pivot_rows)
        e->field.ops->finish_pivot_rows(e, panel, pivot_rows);
    elimination_multiply(e, PRODUCT_SUBTRACT, rows_above(panel, m),
                         elimination_pivot_columns(e, panel, rows_above(panel, e->a)), pivot_rows);
    return pivot_rows;
}
