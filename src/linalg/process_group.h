// The ranks that share one matrix: which rows each holds, and how blocks move between their back ends.
// A rank with a fault keeps taking part, with meaningless data, until group_agree lets all leave together.
#pragma once

#include "comm/comm.h"
#include "core/block_io.h"

enum { ROOT = 0 };

struct process_group {
    struct backend *backend;
    struct comm *comm;
    const struct block_io *io;
};

static inline bool group_is_root(const struct process_group *group) {
    return group->comm->rank == ROOT;
}

// Blocks of ROW_BLOCK rows are dealt in turn.
static inline int group_owner(const struct process_group *group, int64_t row) {
    return (int)(row / ROW_BLOCK % group->comm->size);
}

// How many of the rows before `row` a rank holds.
int64_t group_rows_before(const struct process_group *group, int rank, int64_t row);

// The row that this rank was dealt as its `local`-th.
int64_t group_global_row(const struct process_group *group, int64_t local);

struct matrix group_staging(const struct process_group *group, enum staging which, enum dtype type,
                            int64_t rows, int64_t cols);

// Root only, and nothing after a fault. `data` is dense and on the host.
void group_write(const struct process_group *group, int output, struct tile tile, const void *data);
void group_write_blank(const struct process_group *group, int output, enum dtype type, int64_t rows,
                       int64_t cols);

// The same for a block of an output that is in back-end memory, and starts at that row and column.
void group_deliver(const struct process_group *group, int output, int64_t row, int64_t col, struct matrix m);

// Root only. The output is of that type: residues, or packed bits.
void group_deliver_bits(const struct process_group *group, int output, enum dtype type, int64_t row,
                        int64_t col, struct matrix m);

// Blocks that move between ranks are dense, in back-end memory, and ordered with the current stream's
// kernels.

// Pairs of ranks call these.
void group_send(const struct process_group *group, int to, struct matrix m);
void group_receive(const struct process_group *group, int from, struct matrix m);

// The rest are collective.

// Returns whether no rank has a fault; otherwise every rank now has one. Call it before any transfer.
bool group_agree(const struct process_group *group);

// The same, and whether it holds on every rank.
bool group_all(const struct process_group *group, bool holds);

void group_broadcast(const struct process_group *group, int root, struct matrix m);

// `stack` has each rank's rows after those of the ranks before it. Each brings its own, and gets all.
void group_gather_rows(const struct process_group *group, struct matrix stack, const int64_t *rows_of_rank);

// Adds up a real or complex matrix, of at most TILE_ELEMENTS parts, over the ranks.
void group_sum(const struct process_group *group, struct matrix m);

// Columns [col, col + cols) of an input.
struct input_columns {
    int input;
    enum dtype type;
    int64_t rows, col, cols;
    int64_t depth; // if not 0, the rows are those of so many matrices, each of which is dealt by itself
    int64_t row;   // the first
};

// These bring them to each rank's `local` rows: as they are, or reduced modulo a prime.
void group_scatter(const struct process_group *group, struct input_columns from, struct matrix local);
void group_scatter_residues(const struct process_group *group, struct input_columns from, struct matrix local,
                            struct modulus prime);

// Returns this rank's rows, to be read only. Unless they are resident, it allocates them and streams them in.
struct matrix group_load_input(const struct process_group *group, struct input_columns from);

// Reads them only to find out whether they are valid.
void group_check_input(const struct process_group *group, struct input_columns from);
