// The ranks that share one matrix: which rows each holds, and how blocks move between their back ends.
// A rank with a fault keeps taking part, with meaningless data, until team_agree lets all leave together.
#pragma once

#include "comm/comm.h"
#include "core/backend.h"
#include "core/block_io.h"
#include "core/cutoffs.h"

enum { ROOT = 0 };

// Each staging buffer has one use, so that these can nest.
enum staging { STAGING_MESSAGE, STAGING_ROWS, STAGING_OUTPUT };

#define TILE_ELEMENTS (STAGING_BYTES / 8)

struct team {
    struct backend *backend;
    struct comm *comm;
    const struct block_io *io;
};

static inline bool team_is_root(const struct team *team) {
    return team->comm->rank == ROOT;
}

// Blocks of ROW_BLOCK rows are dealt in turn.
static inline int team_owner(const struct team *team, int64_t row) {
    return (int)(row / ROW_BLOCK % team->comm->size);
}

// How many of the rows before `row` a rank holds.
int64_t team_rows_before(const struct team *team, int rank, int64_t row);

// The row that this rank was dealt as its `local`-th.
int64_t team_global_row(const struct team *team, int64_t local);

struct matrix team_staging(const struct team *team, enum staging which, enum dtype type, int64_t rows,
                           int64_t cols);

// Root only, and nothing after a fault. `data` is dense and on the host.
void team_write(const struct team *team, int output, struct tile tile, const void *data);
void team_write_blank(const struct team *team, int output, enum dtype type, int64_t rows, int64_t cols);

// The same for whole columns of an output that are in back-end memory.
void team_deliver(const struct team *team, int output, int64_t first_col, struct matrix m);

// Blocks that move between ranks are dense, in back-end memory, and ordered with the current lane's kernels.

// Pairs of ranks call these.
void team_send(const struct team *team, int to, struct matrix m);
void team_receive(const struct team *team, int from, struct matrix m);

// The rest are collective.

// Returns whether no rank has a fault; otherwise every rank now has one. Call it before any transfer.
bool team_agree(const struct team *team);

void team_broadcast(const struct team *team, int root, struct matrix m);

// `stack` has each rank's rows after those of the ranks before it. Each brings its own, and gets all.
void team_gather_rows(const struct team *team, struct matrix stack, const int64_t *rows_of_rank);

// Adds up a real matrix, of at most TILE_ELEMENTS, over the ranks.
void team_sum(const struct team *team, struct matrix m);

// Columns [col, col + cols) of an input.
struct input_columns {
    int input;
    enum dtype type;
    int64_t rows, col, cols;
};

// These bring them to each rank's `local` rows: as they are, or reduced modulo a prime.
void team_scatter(const struct team *team, struct input_columns from, struct matrix local);
void team_scatter_residues(const struct team *team, struct input_columns from, struct matrix local,
                           struct modulus prime);

// Returns this rank's rows, to be read only. Unless they are resident, it allocates them and streams them in.
struct matrix team_load_input(const struct team *team, struct input_columns from);

// Reads them only to find out whether they are valid.
void team_check_input(const struct team *team, struct input_columns from);
