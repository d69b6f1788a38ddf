// The step that both sweeps are made of: share a panel's pivot rows, then one matrix product.
#include "elim/elimination.h"

struct matrix elimination_share(const struct elimination *e, const struct panel *panel, struct matrix m) {
    struct comm *comm = e->team->comm;
    struct matrix mine = matrix_rows(m, panel->top, panel->mine);
    if (comm->size == 1)
        return mine;
    struct matrix stack = matrix_dense(e->stack_buffer, m.type, panel->pivots, m.cols);
    int64_t stacked = 0;
    for (int owner = 0; owner < comm->size; owner++) {
        int64_t first = stacked;
        for (int64_t i = 0; i < panel->pivots; i++)
            if (team_owner(e->team, e->pivot_rows[panel->first_pivot + i]) == owner)
                e->indices[i] = stacked++;
        struct matrix block = matrix_rows(stack, first, stacked - first);
        if (owner == comm->rank)
            elimination_copy(e, block, mine);
        team_broadcast(e->team, owner, block);
    }
    struct matrix ordered = matrix_dense(e->pivot_row_buffer, m.type, panel->pivots, m.cols);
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
        if (team_owner(e->team, e->pivot_rows[panel->first_pivot + i]) == e->team->comm->rank)
            e->indices[count++] = i;
    e->kernels->select(e->backend, mine, shared, (struct selection){.rows = count, .from_rows = e->indices});
}

// The panel's pivot columns of some rows of `a`. Over GF(p) they are copied: they may be scattered, and the
// forward update overwrites them.
static struct matrix multipliers(const struct elimination *e, const struct panel *panel, struct matrix rows) {
    if (dtype_is_real(e->field.type))
        return matrix_cols(rows, panel->col, panel->cols);
    struct matrix copy = matrix_dense(e->panel_buffer, rows.type, rows.rows, panel->pivots);
    e->kernels->select(
        e->backend, copy, rows,
        (struct selection){.rows = rows.rows, .from_cols = e->pivot_cols + panel->first_pivot});
    return copy;
}

void elimination_clear_below(const struct elimination *e, const struct panel *panel, struct matrix m) {
    struct matrix pivot_rows = elimination_share(e, panel, m);
    if (dtype_is_real(e->field.type)) {
        e->kernels->solve_triangle(e->backend, TRIANGLE_LOWER, elimination_factors(e, panel), pivot_rows);
    } else {
        struct matrix reduced = matrix_dense(e->stack_buffer, m.type, panel->pivots, m.cols);
        e->kernels->multiply(e->backend, e->field, PRODUCT_SET, reduced, elimination_factors(e, panel),
                             pivot_rows);
        pivot_rows = reduced;
    }
    elimination_keep(e, panel, m, pivot_rows);
    e->kernels->multiply(e->backend, e->field, PRODUCT_SUBTRACT, rows_below(panel, m),
                         multipliers(e, panel, rows_below(panel, e->a)), pivot_rows);
}

struct matrix elimination_clear_above(const struct elimination *e, const struct panel *panel,
                                      struct matrix m) {
    struct matrix pivot_rows = elimination_share(e, panel, m);
    if (dtype_is_real(e->field.type)) {
        // Ranks on unlike hardware would round differently, and U's condition would magnify that.
        if (team_is_root(e->team))
            e->kernels->solve_triangle(e->backend, TRIANGLE_UPPER, elimination_factors(e, panel), pivot_rows);
        team_broadcast(e->team, ROOT, pivot_rows);
    }
    e->kernels->multiply(e->backend, e->field, PRODUCT_SUBTRACT, rows_above(panel, m),
                         multipliers(e, panel, rows_above(panel, e->a)), pivot_rows);
    return pivot_rows;
}
