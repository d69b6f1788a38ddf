// Blocked Gauss-Jordan elimination over a field, with rows dealt over a group.
//
// A row never leaves its rank. The forward pass swaps each panel's pivot rows to the top of the local rows
// that remain, and clears below them. The backward pass clears above them, in a separate block of columns.
// The functions that choose pivots, share rows or make a pass are collective.
#pragma once

#include "linalg/field.h"
#include "linalg/process_group.h"

// A panel that has at least one pivot.
struct panel {
    int64_t col, cols;
    int64_t first_pivot, pivots;
    int64_t top, mine;      // where this rank's pivot rows start among its rows, and how many it has
    uint64_t pivot_product; // on the root, as the field's factor_panel gives it
};

// How the latest panel's pivot rows get to the top: `winners` go there, and `displaced` fill their `holes`.
struct swaps {
    bool needed;
    int64_t *winners, *holes, *displaced;
    int64_t moved;
};

struct nominee {
    int64_t row;   // global
    int64_t place; // among all nominees, in the order of their ranks
};

struct elimination {
    const struct process_group *group;
    struct backend *backend;
    const struct elim_kernels *kernels;
    struct field field;
    int64_t rows;
    int64_t cols; // those that may hold pivots; `a` may have more
    int64_t panel_width;
    enum product update; // for the forward pass

    struct matrix a;      // this rank's rows. Multipliers that are kept lie below the pivot blocks.
    int64_t *row_at;      // per local position, the global row that is there now
    int64_t *position_of; // per local row as dealt, where it is now
    int64_t top;          // local rows that are pivot rows

    int64_t rank;
    int64_t *pivot_rows, *pivot_cols;
    int64_t *pivot_positions; // per pivot, its row's position on the rank that owns it
    struct panel *panels;
    int64_t panel_count;
    struct matrix factors;          // of the pivot blocks, unless `a` holds them
    double largest_in_short_rounds; // real ones that found too few pivots, and whose factors are not kept

    // Scratch
    struct swaps swaps;
    int64_t far_col; // where the latest update's second slice starts
    bool *is_nonzero;
    void *panel_buffer, *nominee_buffer, *stack_buffer, *pivot_row_buffer;
    int64_t *indices, *row_of_col, *ballots, *rows_per_rank, *shares;
    struct nominee *nominees;
};

enum { SEVERAL_RANKS = 2 }; // any number above one has the same panels

int64_t elimination_panel_width(bool on_gpu, struct field field, int64_t cols, int ranks);

// Back-end memory per rank for the matrix and the elimination's scratch.
int64_t elimination_bytes(struct field field, int64_t rows, int64_t width, int ranks);

// Allocates for a rows × width matrix with pivots in its first `cols` columns, and for passes over blocks
// of up to `side_width` columns. The caller then calls group_agree and fills `a`.
// Among bits, `cols` is of whole words.
struct elimination elimination_start(const struct process_group *group, struct field field, int64_t rows,
                                     int64_t cols, int64_t width, int64_t side_width);

// The forward pass over `a`. Returns false if a rank has a fault.
bool elimination_forward(struct elimination *e);

// Over the reals: the largest magnitude that the forward pass has left on any rank, or NaN. Collective.
double elimination_growth(const struct elimination *e);

// Chooses a panel's pivots and records them. Returns false if a rank has a fault.
bool elimination_choose_pivots(struct elimination *e, struct panel *panel);

// Gives the panel's pivot rows their places, at the top of the rows that remain. elimination_swap moves them.
void elimination_promote(struct elimination *e, struct panel *panel);

// The steps below work on any block `m` whose rows are placed as those of `a` now are. They use the scratch
// of as many columns as m has, from `scratch_col` on, so that different columns can be at work in different
// streams.

void elimination_swap(const struct elimination *e, const struct panel *panel, struct matrix m,
                      int64_t scratch_col);

// Finishes the panel's pivot rows for the forward pass. Every rank gets them, in pivot order.
struct matrix elimination_reduce_pivot_rows(const struct elimination *e, const struct panel *panel,
                                            struct matrix m, int64_t scratch_col);

// Takes such rows. Unless the field keeps its factors, it works only until the next panel is promoted.
void elimination_subtract_below(const struct elimination *e, enum product product, const struct panel *panel,
                                struct matrix m, struct matrix pivot_rows);

// The owners put such rows back into m.
void elimination_keep(const struct elimination *e, const struct panel *panel, struct matrix m,
                      struct matrix shared);

// The panel's pivot columns of some rows of `a`: a copy, if there are others between them.
struct matrix elimination_pivot_columns(const struct elimination *e, const struct panel *panel,
                                        struct matrix rows);

// One step of the backward pass. Returns the panel's finished pivot rows, the same on every rank.
struct matrix elimination_clear_above(const struct elimination *e, const struct panel *panel,
                                      struct matrix m);

// A lone rank that keeps the factors finds them in place, so that `a` ends up as the whole of L and U.
static inline bool elimination_holds_factors(const struct elimination *e) {
    return e->group->comm->size == 1 && e->field.ops->keeps_factors;
}

// The panel's pivot block as the field's factor_panel leaves it: L and U, or the inverse.
static inline struct matrix elimination_factors(const struct elimination *e, const struct panel *panel) {
    if (elimination_holds_factors(e))
        return matrix_block(e->a, panel->first_pivot, panel->col, panel->pivots, panel->pivots);
    return matrix_dense(matrix_row(e->factors, panel->first_pivot), e->field.type, panel->pivots,
                        panel->pivots);
}

// The rows of m that become pivots after, or before, this panel.
static inline struct matrix rows_below(const struct panel *panel, struct matrix m) {
    return matrix_rows(m, panel->top + panel->mine, m.rows - panel->top - panel->mine);
}

static inline struct matrix rows_above(const struct panel *panel, struct matrix m) {
    return matrix_rows(m, 0, panel->top);
}

static inline void elimination_multiply(const struct elimination *e, enum product product, struct matrix c,
                                        struct matrix a, struct matrix b) {
    e->field.ops->multiply(e->backend, e->field, product, c, a, b);
}

// The fields choose a panel's pivots in rounds. A round's candidates are e->indices[0..factored.rows), and
// e->row_of_col says which of them won.
struct round {
    struct matrix factored;
    int64_t pivot_count;
    uint64_t pivot_product;
};

// Lists the positions of this rank's rows that are not yet pivot rows in e->indices, by their global row, and
// returns how many. `is_eligible` starts at position e->top, and NULL allows all.
int64_t tournament_list_candidates(const struct elimination *e, const bool *is_eligible);

// These eliminate m itself, or a copy of the rows e->indices[0..count) of `source`.
struct round tournament_play_in_place(const struct elimination *e, struct matrix m);
struct round tournament_play(const struct elimination *e, struct matrix source, int64_t count);

// The pivot rows and columns of round->factored, listed in e->ballots.
struct selection tournament_pivot_block(const struct elimination *e, const struct round *round);
