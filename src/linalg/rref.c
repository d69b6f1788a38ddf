#include "linalg/rref.h"

#include "linalg/elimination.h"

// This rank's pivot rows of the remainder.
struct local_remainder {
    const struct elimination *e;
    struct matrix rows;
};

int64_t elim_rref_bytes(const struct rref_problem *problem, int ranks) {
    // The remainder can be nearly as large as the matrix.
    return size_mul(2, elimination_bytes(problem->field, problem->rows, rref_width(problem), ranks));
}

static void load(struct elimination *e, const struct rref_problem *problem) {
    struct input_columns a = {RREF_A, problem->a_type, problem->rows, 0, problem->cols};
    struct input_columns b = {RREF_B, problem->b_type, problem->rows, 0, problem->sides};
    group_scatter_residues(e->group, a, matrix_cols(e->a, 0, a.cols), e->field.prime);
    if (problem->wanted[RREF_X])
        group_scatter_residues(e->group, b, matrix_cols(e->a, a.cols, b.cols), e->field.prime);
    else
        group_check_input(e->group, b);
    if (problem->wanted[RREF_INVERSE])
        e->kernels->indicator(e->backend, matrix_cols(e->a, e->a.cols - e->rows, e->rows), e->row_at);
}

static void find_unsolvable(const struct elimination *e, struct echelon *echelon) {
    int64_t sides = rref_used_sides(echelon->problem);
    struct matrix rest = matrix_block(e->a, e->top, e->cols, e->a.rows - e->top, sides);
    for (struct tiling t = tiling_start(rest.rows, rest.cols, TILE_ELEMENTS, false); tiling_next(&t);) {
        struct matrix host = group_staging(e->group, STAGING_ROWS, rest.type, t.tile.rows, t.tile.cols);
        backend_transfer(e->backend, host, matrix_tile(rest, t.tile));
        echelon_mark_unsolvable(echelon, t.tile.col, host);
    }
    comm_max(e->group->comm, echelon->unsolvable, sides);
}

static int64_t free_cols_before(const struct panel *panel) {
    return panel->col - panel->first_pivot;
}

static void backward_pass(const struct elimination *e, const struct echelon *echelon,
                          struct matrix remainder) {
    e->kernels->select(e->backend, remainder, e->a,
                       (struct selection){.rows = remainder.rows, .from_cols = echelon->remainder_cols});
    for (int64_t i = 1; i < e->panel_count; i++) { // the forward pass left its multipliers there
        const struct panel *panel = &e->panels[i];
        e->kernels->indicator(
            e->backend, matrix_block(remainder, panel->top, 0, panel->mine, free_cols_before(panel)), NULL);
    }
    for (int64_t i = e->panel_count - 1; i > 0; i--) {
        const struct panel *panel = &e->panels[i];
        elimination_clear_above(
            e, panel,
            matrix_cols(remainder, free_cols_before(panel), remainder.cols - free_cols_before(panel)));
    }
}

// A lone rank has the rows in order, and puts the reduced form together in the place of `a`.
static void deliver_rref(const struct elimination *e, const struct echelon *echelon,
                         struct matrix remainder) {
    struct matrix reduced = matrix_cols(e->a, 0, e->cols);
    e->kernels->indicator(e->backend, matrix_rows(reduced, 0, e->rank), e->pivot_cols);
    e->kernels->indicator(e->backend, matrix_rows(reduced, e->rank, e->rows - e->rank), NULL);
    e->kernels->select(e->backend, reduced, matrix_cols(remainder, 0, e->cols - e->rank),
                       (struct selection){.rows = e->rank, .to_cols = echelon->remainder_cols});
    group_deliver(e->group, RREF_RREF, 0, reduced);
}

// A rank's share of a run of pivots is a run of its rows, because they were promoted in pivot order.
static void gather_remainder(const void *context, struct tile tile, struct matrix host) {
    const struct local_remainder *remainder = context;
    const struct elimination *e = remainder->e;
    const struct process_group *group = e->group;
    if (group->comm->size == 1) {
        backend_transfer(e->backend, host, matrix_tile(remainder->rows, tile));
        return;
    }
    for (int owner = 0; owner < group->comm->size; owner++) {
        int64_t first = 0;
        struct matrix share = group_staging(group, STAGING_MESSAGE, host.type, 0, tile.cols);
        for (int64_t i = tile.row; i < tile.row + tile.rows; i++)
            if (group_owner(group, e->pivot_rows[i]) == owner && share.rows++ == 0)
                first = e->pivot_positions[i];
        if (owner == group->comm->rank)
            backend_transfer(e->backend, share,
                             matrix_block(remainder->rows, first, tile.col, share.rows, tile.cols));
        if (owner != ROOT && owner == group->comm->rank)
            comm_send(group->comm, ROOT, TAG_DATA, share.data, matrix_bytes(share));
        if (!group_is_root(group))
            continue;
        if (owner != ROOT)
            comm_receive(group->comm, owner, TAG_DATA, share.data, matrix_bytes(share));
        for (int64_t i = 0, next = 0; i < tile.rows; i++)
            if (group_owner(group, e->pivot_rows[tile.row + i]) == owner)
                matrix_copy(matrix_rows(host, i, 1), matrix_rows(share, next++, 1));
    }
}

static uint64_t pivot_product(const struct elimination *e) {
    uint64_t product = 1;
    for (int64_t i = 0; i < e->panel_count; i++)
        product = mod_mul(product, e->panels[i].pivot_product, e->field.prime);
    return product;
}

static void finish(const struct elimination *e, const struct rref_problem *problem,
                   struct statuses *statuses) {
    const bool *wanted = problem->wanted;
    bool clears_above = wanted[RREF_RREF] || wanted[RREF_X] || wanted[RREF_INVERSE] || wanted[RREF_NULLSPACE];
    struct local_remainder remainder = {
        e, backend_matrix(e->backend, e->a.type, e->top, clears_above ? e->a.cols - e->rank : 0)};
    struct echelon echelon = {.problem = problem,
                              .rank = e->rank,
                              .pivot_rows = e->pivot_rows,
                              .pivot_cols = e->pivot_cols,
                              .pivot_product = pivot_product(e),
                              .fetch = gather_remainder,
                              .context = &remainder};
    echelon.remainder_cols = backend_host_alloc(e->backend, remainder.rows.cols, sizeof(int64_t));
    echelon.unsolvable = backend_host_alloc(e->backend, rref_used_sides(problem), sizeof(double));
    if (!group_agree(e->group))
        return;
    if (clears_above) {
        echelon_list_remainder(&echelon);
        find_unsolvable(e, &echelon);
        backward_pass(e, &echelon, remainder.rows);
    }
    echelon.rref_is_written = wanted[RREF_RREF] && e->group->comm->size == 1;
    if (echelon.rref_is_written)
        deliver_rref(e, &echelon, remainder.rows);
    echelon_write(e->group, &echelon, statuses);
    group_agree(e->group);
}

void elim_rref(const struct process_group *group, const struct rref_problem *problem,
               struct statuses *statuses) {
    struct allocation *mark = backend_mark(group->backend);
    struct elimination e =
        elimination_start(group, problem->field, problem->rows, problem->cols, rref_width(problem), 0);
    if (group_agree(group)) {
        load(&e, problem);
        if (elimination_forward(&e))
            finish(&e, problem, statuses);
    }
    backend_release(group->backend, mark);
}
