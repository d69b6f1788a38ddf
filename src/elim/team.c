#include "elim/team.h"

#include <string.h>

int64_t team_rows_before(const struct team *team, int rank, int64_t row) {
    int64_t round = (int64_t)ROW_BLOCK * team->comm->size;
    return row / round * ROW_BLOCK + clamp_size(row % round - (int64_t)rank * ROW_BLOCK, 0, ROW_BLOCK);
}

int64_t team_global_row(const struct team *team, int64_t local) {
    return (local / ROW_BLOCK * team->comm->size + team->comm->rank) * ROW_BLOCK + local % ROW_BLOCK;
}

struct matrix team_staging(const struct team *team, enum staging which, enum dtype type, int64_t rows,
                           int64_t cols) {
    return matrix_dense(team->backend->staging[which], type, rows, cols);
}

static struct matrix message_like(const struct team *team, struct matrix m) {
    return team_staging(team, STAGING_MESSAGE, m.type, m.rows, m.cols);
}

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

bool team_agree(const struct team *team) {
    struct backend *backend = team->backend;
    for (int i = 0; i < STAGING_BUFFERS; i++)
        backend_staging(backend, i);
    backend->ops->finish(backend);
    int first = comm_first_rank(team->comm, backend_failed(backend));
    if (first < 0)
        return true;
    struct fault fault = backend->fault;
    comm_broadcast(team->comm, first, &fault, sizeof fault);
    backend_fail(backend, fault.status, "on rank %d: %s", first, fault.text);
    return false;
}

void team_send(const struct team *team, int to, struct matrix m) {
    for (struct tiling t = tiling_start(m.rows, m.cols, TILE_ELEMENTS, false); tiling_next(&t);) {
        struct matrix message = message_like(team, matrix_tile(m, t.tile));
        backend_transfer(team->backend, message, matrix_tile(m, t.tile));
        comm_send(team->comm, to, TAG_DATA, message.data, matrix_bytes(message));
    }
}

void team_receive(const struct team *team, int from, struct matrix m) {
    for (struct tiling t = tiling_start(m.rows, m.cols, TILE_ELEMENTS, false); tiling_next(&t);) {
        struct matrix message = message_like(team, matrix_tile(m, t.tile));
        comm_receive(team->comm, from, TAG_DATA, message.data, matrix_bytes(message));
        backend_transfer(team->backend, matrix_tile(m, t.tile), message);
    }
}

void team_broadcast(const struct team *team, int root, struct matrix m) {
    if (team->comm->size == 1)
        return;
    for (struct tiling t = tiling_start(m.rows, m.cols, TILE_ELEMENTS, false); tiling_next(&t);) {
        struct matrix block = matrix_tile(m, t.tile);
        struct matrix message = message_like(team, block);
        if (team->comm->rank == root)
            backend_transfer(team->backend, message, block);
        comm_broadcast(team->comm, root, message.data, matrix_bytes(message));
        if (team->comm->rank != root)
            backend_transfer(team->backend, block, message);
    }
}

void team_sum(const struct team *team, struct matrix m) {
    if (team->comm->size == 1)
        return;
    struct matrix host = message_like(team, m);
    double *sums = team->backend->staging[STAGING_ROWS];
    backend_transfer(team->backend, host, m);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        sums[i] = load_real(host.data, m.type, i);
    comm_sum(team->comm, sums, m.rows * m.cols);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        store_real(host.data, m.type, i, sums[i]);
    backend_transfer(team->backend, m, host);
}

static struct matrix read_tile(const struct team *team, struct input_columns from, struct tile tile) {
    struct matrix host = team_staging(team, STAGING_ROWS, from.type, tile.rows, tile.cols);
    tile.col += from.col;
    if (team_is_root(team) && !backend_failed(team->backend) &&
        !team->io->read(team->io->context, from.input, tile, host.data))
        backend_fail(team->backend, STATUS_FAILED, "an input could not be read");
    return host;
}

static struct tiling input_tiling(const struct team *team, struct input_columns from) {
    return tiling_start(from.rows, from.cols, TILE_ELEMENTS, team->io->by_columns);
}

void team_check_input(const struct team *team, struct input_columns from) {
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

void team_scatter(const struct team *team, struct input_columns from, struct matrix local,
                  struct modulus prime) {
    struct backend *backend = team->backend;
    struct allocation *mark = backend_mark(backend);
    bool real = dtype_is_real(from.type);
    void *integers =
        real ? NULL : backend_alloc(backend, min_size(local.rows * local.cols, TILE_ELEMENTS), 8);
    for (struct tiling t = input_tiling(team, from); tiling_next(&t);) {
        int64_t first = team_rows_before(team, team->comm->rank, t.tile.row);
        int64_t rows = team_rows_before(team, team->comm->rank, t.tile.row + t.tile.rows) - first;
        struct matrix mine = deal_tile(team, read_tile(team, from, t.tile), t.tile.row, rows);
        struct matrix place = matrix_block(local, first, t.tile.col, rows, t.tile.cols);
        struct matrix landing = real ? place : matrix_dense(integers, from.type, rows, t.tile.cols);
        backend_transfer(backend, landing, mine);
        if (!real)
            backend->ops->elim->reduce(backend, prime, place, landing);
    }
    backend_release(backend, mark);
}
