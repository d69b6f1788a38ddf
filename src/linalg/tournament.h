// The rounds in which a panel's pivots are chosen.
#pragma once

#include "linalg/elimination.h"

// Its candidates are e->indices[0..factored.rows), and e->row_of_col says which of them won.
struct round {
    struct matrix factored;
    struct panel_pivots pivots;
    int64_t pivot_count;
};

// Eliminates a copy of the rows e->indices[0..count) of `source`.
struct round tournament_play(const struct elimination *e, struct matrix source, int64_t count);

// Among this rank's rows that are not yet pivot rows. The candidates are local positions.
struct round tournament_play_locally(const struct elimination *e, struct matrix columns);

// The pivot rows and columns of round->factored, listed in e->ballots.
struct selection tournament_pivot_block(const struct elimination *e, const struct round *round);
