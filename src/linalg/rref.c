#include "linalg/rref.h"

#include "core/kernels/bits.h"
#include "linalg/echelon.h"

int64_t elim_rref_bytes(const struct rref_problem *problem, struct field field, int ranks) {
    int64_t bytes = elimination_bytes(field, problem->rows, rref_layout_of(problem, field.type).width, ranks);
    // The remainder can be nearly as large as the matrix.
    return size_add(size_mul(2, bytes), echelon_bytes(problem, field));
}

static void load(struct elimination *e, const struct rref_problem *problem) {
    struct rref_layout layout = rref_layout_of(problem, e->field.type);
    struct input_columns a = {RREF_A, problem->a_type, problem->rows, 0, problem->cols};
    struct input_columns b = {RREF_B, problem->b_type, problem->rows, 0, problem->sides};
    if (rref_is_packed(problem))
        a = (struct input_columns){RREF_A_BITS, a.type, a.rows, 0, ceil_div(a.cols, 8)};
    group_scatter_residues(e->group, a, matrix_cols(e->a, 0, problem->cols), e->field.prime);
    if (problem->wanted[RREF_X])
        group_scatter_residues(e->group, b, matrix_cols(e->a, layout.side_col, b.cols), e->field.prime);
    else
        group_check_input(e->group, b);
    if (problem->wanted[RREF_INVERSE])
        e->kernels->indicator(
            e->backend, matrix_cols(e->a, layout.identity_col, e->a.cols - layout.identity_col), e->row_at);
}

// Those columns of b that are not zero in the rows without a pivot.
static void find_unsolvable(const struct elimination *e, const struct echelon *echelon) {
    int64_t sides = rref_used_sides(echelon->problem);
    struct matrix rest = matrix_block(e->a, e->top, e->cols, e->a.rows - e->top, sides);
    for (struct tiling t = tiling_aligned(rest.rows, rest.cols, TILE_ELEMENTS, false, dtype_unit(rest.type));
         tiling_next(&t);) {
        struct matrix host = group_staging(e->group, STAGING_ROWS, rest.type, t.tile.rows, t.tile.cols);
        backend_transfer(e->backend, host, matrix_tile(rest, t.tile));
        for (int64_t i = 0; i < host.rows; i++)
            for (int64_t j = 0; j < host.cols; j++)
                if (load_entry(matrix_row(host, i), host.type, j))
                    echelon->unsolvable[t.tile.col + j] = 1;
    }
    comm_max(e->group->comm, echelon->unsolvable, sides);
}

static int64_t free_cols_before(const struct panel *panel) {
    return panel->col - panel->first_pivot;
}

static void backward_pass(const struct elimination *e, const struct echelon *echelon) {
    struct matrix remainder = echelon->remainder;
    e->kernels->select(e->backend, remainder, e->a,
                       (struct selection){.rows = remainder.rows, .from_cols = echelon->remainder_cols});
    for (int64_t i = 1; i < e->panel_count; i++) { // the forward pass left its multipliers there
        const struct panel *panel = &e->panels[i];
        e->kernels->indicator(
            e->backend, matrix_block(remainder, panel->top, 0, panel->mine, free_cols_before(panel)), NULL);
    }
    for (int64_t i = e->panel_count - 1; i > 0; i--) {
        int64_t unit = dtype_unit(remainder.type);
        int64_t zeros = free_cols_before(&e->panels[i]) / unit * unit;
        elimination_clear_above(e, &e->panels[i], matrix_cols(remainder, zeros, remainder.cols - zeros));
    }
}

static void finish(const struct elimination *e, const struct rref_problem *problem,
                   struct statuses *statuses) {
    struct echelon echelon = echelon_start(problem, e);
    if (!group_agree(e->group))
        return;
    if (rref_clears_above(problem)) {
        find_unsolvable(e, &echelon);
        backward_pass(e, &echelon);
    }
    echelon_write(&echelon);
    for (int64_t j = 0; j < rref_used_sides(problem); j++)
        if (echelon.unsolvable[j] != 0)
            statuses_answer(statuses, j / (problem->sides / statuses->count), STATUS_INCONSISTENT);
    for (int64_t i = 0; i < statuses->count && problem->wanted[RREF_INVERSE] && e->rank < problem->cols; i++)
        statuses_answer(statuses, i, STATUS_SINGULAR);
    group_agree(e->group);
}

void elim_rref(const struct process_group *group, const struct rref_problem *problem, struct field field,
               struct statuses *statuses) {
    struct allocation *mark = backend_mark(group->backend);
    struct rref_layout layout = rref_layout_of(problem, field.type);
    struct elimination e = elimination_start(group, field, problem->rows, layout.side_col, layout.width, 0);
    if (group_agree(group)) {
        load(&e, problem);
        if (elimination_forward(&e))
            finish(&e, problem, statuses);
    }
    backend_release(group->backend, mark);
}
