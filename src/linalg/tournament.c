// Choosing a panel's pivots: each rank nominates rows, and the root eliminates the nominees.
// Candidates are always ordered by their global row.
#include "linalg/elimination.h"

#include <stdlib.h>

// A ballot is the number of a rank's nominees, or this, followed by their rows.
enum { BALLOT_FAULT = -1 };

int64_t tournament_list_candidates(const struct elimination *e, const bool *is_eligible) {
    int64_t count = 0;
    int64_t top = e->top; // in locals, or each store would make the loop read them again
    const int64_t *end = e->position_of + e->a.rows;
    for (const int64_t *position = e->position_of; position < end; position++)
        if (*position >= top && (!is_eligible || is_eligible[*position - top]))
            e->indices[count++] = *position;
    return count;
}

struct round tournament_play_in_place(const struct elimination *e, struct matrix m) {
    for (int64_t j = 0; j < m.cols; j++)
        e->row_of_col[j] = -1;
    struct round round = {m, .pivot_product =
                                 e->field.ops->factor_panel(e->backend, e->field, m, e->row_of_col)};
    for (int64_t j = 0; j < m.cols; j++)
        round.pivot_count += e->row_of_col[j] >= 0;
    return round;
}

struct round tournament_play(const struct elimination *e, struct matrix source, int64_t count) {
    struct matrix copy = matrix_dense(e->panel_buffer, source.type, count, source.cols);
    e->kernels->select(e->backend, copy, source, (struct selection){.rows = count, .from_rows = e->indices});
    return tournament_play_in_place(e, copy);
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

// Records the pivots of the deciding round. Its candidate i is the global row e->indices[i].
static void declare_winners(struct elimination *e, struct panel *panel, const struct round *round) {
    struct selection block = tournament_pivot_block(e, round);
    panel->pivots = block.rows;
    panel->pivot_product = round->pivot_product;
    for (int64_t i = 0; i < block.rows; i++) {
        e->pivot_rows[e->rank + i] = e->indices[block.from_rows[i]];
        e->pivot_cols[e->rank + i] = panel->col + block.from_cols[i];
    }
    if (!elimination_holds_factors(e))
        e->kernels->select(e->backend, elimination_factors(e, panel), round->factored, block);
}

static void inspect(struct elimination *e, const struct round *round) {
    if (e->field.ops->inspect_round)
        e->field.ops->inspect_round(e, round);
}

static int64_t *ballot_of(const struct elimination *e, int rank) {
    return e->ballots + rank * (e->panel_width + 1);
}

// Returns the nominees' panel entries as they were before the local round.
static struct matrix nominate(const struct elimination *e, struct matrix columns, int64_t *ballot) {
    int64_t count = 0;
    for (int64_t j = 0; j < columns.cols; j++) {
        if (e->row_of_col[j] < 0)
            continue;
        int64_t position = e->indices[e->row_of_col[j]];
        e->row_of_col[count] = position;
        ballot[++count] = e->row_at[position];
    }
    struct matrix entries = matrix_dense(e->nominee_buffer, columns.type, count, columns.cols);
    e->kernels->select(e->backend, entries, columns,
                       (struct selection){.rows = count, .from_rows = e->row_of_col});
    ballot[0] = backend_failed(e->backend) ? BALLOT_FAULT : count;
    return entries;
}

static int compare_nominees(const void *left, const void *right) {
    const struct nominee *a = left;
    const struct nominee *b = right;
    return (a->row > b->row) - (a->row < b->row);
}

// `stack` starts with the root's own nominees.
static void play_final(struct elimination *e, struct panel *panel, struct matrix stack) {
    int64_t count = 0;
    for (int rank = 0; rank < e->group->comm->size; rank++) {
        const int64_t *ballot = ballot_of(e, rank);
        if (rank != ROOT)
            group_receive(e->group, rank, matrix_rows(stack, count, ballot[0]));
        for (int64_t i = 1; i <= ballot[0]; i++, count++)
            e->nominees[count] = (struct nominee){.row = ballot[i], .place = count};
    }
    qsort(e->nominees, (size_t)count, sizeof *e->nominees, compare_nominees);
    for (int64_t i = 0; i < count; i++)
        e->indices[i] = e->nominees[i].place;
    stack.rows = count;
    struct round round = tournament_play(e, stack, count);
    inspect(e, &round);
    for (int64_t i = 0; i < count; i++)
        e->indices[i] = e->nominees[i].row;
    declare_winners(e, panel, &round);
}

static void announce_winners(struct elimination *e, struct panel *panel) {
    struct comm *comm = e->group->comm;
    int64_t *rows = e->ballots + 1;
    int64_t *cols = rows + e->panel_width;
    e->ballots[0] = panel->pivots;
    for (int64_t i = 0; i < panel->pivots; i++) {
        rows[i] = e->pivot_rows[e->rank + i];
        cols[i] = e->pivot_cols[e->rank + i];
    }
    comm_broadcast(comm, ROOT, e->ballots, (2 * e->panel_width + 1) * (int64_t)sizeof *e->ballots);
    panel->pivots = e->ballots[0];
    for (int64_t i = 0; i < panel->pivots; i++) {
        e->pivot_rows[e->rank + i] = rows[i];
        e->pivot_cols[e->rank + i] = cols[i];
    }
    group_broadcast(e->group, ROOT, elimination_factors(e, panel));
}

bool elimination_choose_pivots(struct elimination *e, struct panel *panel) {
    struct comm *comm = e->group->comm;
    struct matrix columns = matrix_cols(e->a, panel->col, panel->cols);
    struct round round = e->field.ops->play_locally(e, columns);
    if (comm->size == 1) {
        for (int64_t i = 0; i < round.factored.rows; i++)
            e->indices[i] = e->row_at[e->indices[i]];
        declare_winners(e, panel, &round);
        return !backend_failed(e->backend);
    }

    inspect(e, &round);
    int64_t *ballot = ballot_of(e, comm->size);
    struct matrix entries = nominate(e, columns, ballot);
    comm_gather_all(comm, ballot, e->ballots, (e->panel_width + 1) * (int64_t)sizeof *ballot);
    for (int rank = 0; rank < comm->size; rank++)
        if (ballot_of(e, rank)[0] == BALLOT_FAULT)
            return false;
    if (group_is_root(e->group))
        play_final(e, panel, entries);
    else
        group_send(e->group, ROOT, entries);
    announce_winners(e, panel);
    return true;
}
