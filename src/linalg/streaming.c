// Moving inputs from the root's io to the ranks, and outputs back to it.
#include "linalg/process_group.h"

#include <string.h>

void team_write(const struct team *team, int output, struct tile tile, const void *data) {
    if (!team_is_root(team) || backend_failed(team->backend))
        return;
    if (!team->io->write(team->io->context, output, tile, data))
        backend_fail(team->backend, STATUS_FAILED, "an output could not be written");
}

void team_write_blank(const struct team *team, int output, enum dtype type, int64_t rows, int64_t cols) {
    for (struct tiling t = tiling_start(rows, cols, TILE_ELEMENTS, team->io->by_columns); tiling_next(&t);) {
        struct matrix blank = team_staging(team, STAGING_OUTPUT, type, t.tile.rows, t.tile.cols);
        matrix_blank(blank);
        team_write(team, output, t.tile, blank.data);
    }
}

void team_deliver(const struct team *team, int output, int64_t first_col, struct matrix m) {
    struct matrix resident = team->io->resident_outputs[output];
    if (resident.data) {
        backend_transfer(team->backend, matrix_cols(resident, first_col, m.cols), m);
        return;
    }
    for (struct tiling t = tiling_start(m.rows, m.cols, TILE_ELEMENTS, team->io->by_columns);
         team_is_root(team) && tiling_next(&t);) {
        struct matrix host = team_staging(team, STAGING_OUTPUT, m.type, t.tile.rows, t.tile.cols);
        backend_transfer(team->backend, host, matrix_tile(m, t.tile));
        team_write(team, output, (struct tile){t.tile.row, first_col + t.tile.col, t.tile.rows, t.tile.cols},
                   host.data);
    }
}

static struct matrix read_tile(const struct team *team, struct input_columns from, struct tile tile) {
    struct matrix host = team_staging(team, STAGING_ROWS, from.type, tile.rows, tile.cols);
    tile.col += from.col;
    backend_heed_stop(team->backend);
    if (team_is_root(team) && !backend_failed(team->backend) &&
        !team->io->read(team->io->context, from.input, tile, host.data))
        backend_fail(team->backend, STATUS_FAILED, "an input could not be read");
    return host;
}

static struct tiling input_tiling(const struct team *team, struct input_columns from) {
    return tiling_start(from.rows, from.cols, TILE_ELEMENTS,
                        team->io->by_columns != team->io->reads_across[from.input]);
}

void team_check_input(const struct team *team, struct input_columns from) {
    if (team->io->resident_inputs[from.input].data)
        return;
    for (struct tiling t = input_tiling(team, from); tiling_next(&t);)
        read_tile(team, from, t.tile);
}

static struct matrix pack_rows(const struct team *team, int rank, struct matrix host, int64_t first_row) {
    struct matrix packed = team_staging(team, STAGING_MESSAGE, host.type, 0, host.cols);
    size_t row_bytes = (size_t)(host.cols * dtype_size(host.type));
    for (int64_t i = 0; i < host.rows; i++)
        if (team_owner(team, first_row + i) == rank)
            memcpy(matrix_row(packed, packed.rows++), matrix_row(host, i), row_bytes);
    return packed;
}

// Returns this rank's rows of the root's tile.
static struct matrix deal_tile(const struct team *team, struct matrix host, int64_t first_row,
                               int64_t my_rows) {
    if (team->comm->size == 1)
        return host;
    if (!team_is_root(team)) {
        struct matrix mine = team_staging(team, STAGING_MESSAGE, host.type, my_rows, host.cols);
        comm_receive(team->comm, ROOT, TAG_DATA, mine.data, matrix_bytes(mine));
        return mine;
    }
    for (int rank = ROOT + 1; rank < team->comm->size; rank++) {
        struct matrix packed = pack_rows(team, rank, host, first_row);
        comm_send(team->comm, rank, TAG_DATA, packed.data, matrix_bytes(packed));
    }
    return pack_rows(team, ROOT, host, first_row);
}

// With a prime, `integers` holds a tile as it is read, and `local` gets its residues.
static void stream_rows(const struct team *team, struct input_columns from, struct matrix local,
                        const struct modulus *prime, void *integers) {
    struct backend *backend = team->backend;
    for (struct tiling t = input_tiling(team, from); tiling_next(&t);) {
        int64_t first = team_rows_before(team, team->comm->rank, t.tile.row);
        int64_t rows = team_rows_before(team, team->comm->rank, t.tile.row + t.tile.rows) - first;
        struct matrix mine = deal_tile(team, read_tile(team, from, t.tile), t.tile.row, rows);
        struct matrix place = matrix_block(local, first, t.tile.col, rows, t.tile.cols);
        struct matrix landing = prime ? matrix_dense(integers, from.type, rows, t.tile.cols) : place;
        backend_transfer(backend, landing, mine);
        if (prime)
            backend->ops->elim->reduce(backend, *prime, place, landing);
    }
}

void team_scatter(const struct team *team, struct input_columns from, struct matrix local) {
    struct matrix resident = team->io->resident_inputs[from.input];
    if (resident.data)
        backend_copy(team->backend, local, matrix_cols(resident, from.col, from.cols));
    else
        stream_rows(team, from, local, NULL, NULL);
}

void team_scatter_residues(const struct team *team, struct input_columns from, struct matrix local,
                           struct modulus prime) {
    struct backend *backend = team->backend;
    struct matrix resident = team->io->resident_inputs[from.input];
    if (resident.data) {
        backend->ops->elim->reduce(backend, prime, local, matrix_cols(resident, from.col, from.cols));
        return;
    }
    struct allocation *mark = backend_mark(backend);
    stream_rows(team, from, local, &prime,
                backend_alloc(backend, min_size(local.rows * local.cols, TILE_ELEMENTS), 8));
    backend_release(backend, mark);
}

struct matrix team_load_input(const struct team *team, struct input_columns from) {
    struct matrix resident = team->io->resident_inputs[from.input];
    if (resident.data)
        return matrix_cols(resident, from.col, from.cols);
    struct matrix local = backend_matrix(team->backend, from.type,
                                         team_rows_before(team, team->comm->rank, from.rows), from.cols);
    if (team_agree(team))
        stream_rows(team, from, local, NULL, NULL);
    return local;
}
