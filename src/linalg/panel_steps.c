// The step that both passes are made of: share a panel's pivot rows, then one matrix product.
#include "linalg/elimination.h"

#include <string.h>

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

void elimination_subtract_below(const struct elimination *e, const struct panel *panel, struct matrix m,
                                struct matrix pivot_rows) {
    backend_heed_stop(e->backend);
    elimination_multiply(e, PRODUCT_SUBTRACT, rows_below(panel, m),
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
