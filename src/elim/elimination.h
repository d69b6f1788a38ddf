// Blocked Gauss-Jordan elimination over the reals or GF(p), with rows dealt over a team.
//
// A row never leaves its rank. The forward sweep swaps each panel's pivot rows to the top of the local rows
// that remain, and clears below them. The backward sweep clears above them, in a separate block of columns.
// All functions but elimination_bytes and elimination_start are collective.
#pragma once

#include "elim/team.h"

// A panel that has at least one pivot.
struct panel {
    int64_t col, cols;
    int64_t first_pivot, pivots;
    int64_t top, mine; // where this rank's pivot rows start among its rows, and how many it has
};

struct nominee;

struct elimination {
    const struct team *team;
    struct backend *backend;
    const struct elim_kernels *kernels;
    struct field field;
    int64_t rows;
    int64_t cols; // those that may hold pivots; `a` may have more
    int64_t panel_width;

    struct matrix a;      // this rank's rows. Over the reals, multipliers stay below the pivot blocks.
    int64_t *row_at;      // per local position, the global row that is there now
    int64_t *position_of; // per local row as dealt, where it is now
    int64_t top;          // local rows that are pivot rows

    int64_t rank;
    int64_t *pivot_rows, *pivot_cols;
    int64_t *pivot_positions; // per pivot, its row's position on the rank that owns it
    uint64_t pivot_product;   // over GF(p)
    struct panel *panels;
    int64_t panel_count;
    struct matrix factors; // of the pivot blocks: over the reals all of them, over GF(p) the latest

    // Scratch
    void *panel_buffer, *nominee_buffer, *stack_buffer, *pivot_row_buffer;
    int64_t *indices, *row_of_col, *ballots, *rows_per_rank;
    struct nominee *nominees;
};

// Back-end memory per rank for the matrix and the elimination's scratch.
int64_t elimination_bytes(enum dtype type, int64_t rows, int64_t width, int ranks);

// Allocates for a rows × width matrix with pivots in its first `cols` columns, and for sweeps over blocks
// of up to `sweep_width` columns. The caller then calls team_agree and fills `a`.
struct elimination elimination_start(const struct team *team, struct field field, int64_t rows, int64_t cols,
                                     int64_t width, int64_t sweep_width);

// The forward sweep over `a`. Over the reals it stops at the first column with no pivot.
// Returns false if a rank has a fault.
bool elimination_forward(struct elimination *e);

// Steps 1 and 2 of a panel: chooses its pivots and records them. Returns false if a rank has a fault.
bool elimination_choose_pivots(struct elimination *e, struct panel *panel);

// The steps below work on any block `m` whose rows are placed as those of `a` now are.

// Every rank gets the panel's pivot rows of m, in pivot order.
struct matrix elimination_share(const struct elimination *e, const struct panel *panel, struct matrix m);

// The owners put such rows back into m.
void elimination_keep(const struct elimination *e, const struct panel *panel, struct matrix m,
                      struct matrix shared);

void elimination_clear_below(const struct elimination *e, const struct panel *panel, struct matrix m);

// Returns the panel's finished pivot rows, the same on every rank.
struct matrix elimination_clear_above(const struct elimination *e, const struct panel *panel,
                                      struct matrix m);

static inline struct matrix elimination_factors(const struct elimination *e, const struct panel *panel) {
    return matrix_block(e->factors, dtype_is_real(e->field.type) ? panel->first_pivot : 0, 0, panel->pivots,
                        panel->pivots);
}

// The rows of m that become pivots after, or before, this panel.
static inline struct matrix rows_below(const struct panel *panel, struct matrix m) {
    return matrix_rows(m, panel->top + panel->mine, m.rows - panel->top - panel->mine);
}

static inline struct matrix rows_above(const struct panel *panel, struct matrix m) {
    return matrix_rows(m, 0, panel->top);
}

static inline void elimination_copy(const struct elimination *e, struct matrix to, struct matrix from) {
    e->kernels->select(e->backend, to, from, (struct selection){.rows = to.rows});
}

struct nominee {
    int64_t row;   // global
    int64_t place; // among all nominees, in the order of their ranks
};
