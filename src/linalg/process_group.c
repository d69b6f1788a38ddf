#include "linalg/process_group.h"
#include "comm/nccl_link.h"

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

// Moving blocks between the back ends of a team: by NCCL if it is connected, otherwise by MPI, a tile at a
// time.

static struct matrix staged_like(const struct team *team, struct matrix m) {
    return team_staging(team, STAGING_MESSAGE, m.type, m.rows, m.cols);
}

// Where MPI finds or leaves a tile. On the CPU that is the tile itself.
static struct matrix message_for(const struct team *team, struct matrix tile) {
    bool contiguous = tile.stride == tile.cols || tile.rows == 1;
    return !team->backend->is_gpu && contiguous ? tile : staged_like(team, tile);
}

static void stage(const struct team *team, struct matrix to, struct matrix from) {
    if (to.data != from.data)
        backend_transfer(team->backend, to, from);
}

void team_send(const struct team *team, int to, struct matrix m) {
    if (team->comm->nccl) {
        team->comm->bytes_sent += matrix_bytes(m);
        nccl_send(team->comm, team->backend, to, m);
        return;
    }
    for (struct tiling t = tiling_start(m.rows, m.cols, TILE_ELEMENTS, false); tiling_next(&t);) {
        struct matrix tile = matrix_tile(m, t.tile);
        struct matrix message = message_for(team, tile);
        stage(team, message, tile);
        comm_send(team->comm, to, TAG_DATA, message.data, matrix_bytes(message));
    }
}

void team_receive(const struct team *team, int from, struct matrix m) {
    if (team->comm->nccl) {
        nccl_receive(team->comm, team->backend, from, m);
        return;
    }
    for (struct tiling t = tiling_start(m.rows, m.cols, TILE_ELEMENTS, false); tiling_next(&t);) {
        struct matrix tile = matrix_tile(m, t.tile);
        struct matrix message = message_for(team, tile);
        comm_receive(team->comm, from, TAG_DATA, message.data, matrix_bytes(message));
        stage(team, tile, message);
    }
}

void team_broadcast(const struct team *team, int root, struct matrix m) {
    if (team->comm->size == 1)
        return;
    comm_count_collective(team->comm, matrix_bytes(m));
    if (team->comm->nccl) {
        nccl_broadcast(team->comm, team->backend, root, m);
        return;
    }
    for (struct tiling t = tiling_start(m.rows, m.cols, TILE_ELEMENTS, false); tiling_next(&t);) {
        struct matrix tile = matrix_tile(m, t.tile);
        struct matrix message = message_for(team, tile);
        if (team->comm->rank == root)
            stage(team, message, tile);
        comm_broadcast_part(team->comm, root, message.data, matrix_bytes(message));
        if (team->comm->rank != root)
            stage(team, tile, message);
    }
}

// Copies those of the rows [first, end) that the tile has.
static void stage_rows(const struct team *team, struct matrix to, struct matrix from, int64_t first,
                       int64_t end) {
    first = clamp_size(first, 0, to.rows);
    int64_t rows = clamp_size(end, 0, to.rows) - first;
    stage(team, matrix_rows(to, first, rows), matrix_rows(from, first, rows));
}

// Tiles are of whole columns, so that every rank has rows to send in each.
static void gather_by_mpi(const struct team *team, struct matrix stack, const int64_t *rows_of_rank) {
    bool staged = team->backend->is_gpu;
    int64_t rows_before = 0;
    for (int rank = 0; rank < team->comm->rank; rank++)
        rows_before += rows_of_rank[rank];
    int64_t capacity = staged ? TILE_ELEMENTS : COMM_GATHER_BYTES / 8;
    for (struct tiling t = tiling_start(stack.rows, stack.cols, capacity, true); tiling_next(&t);) {
        struct matrix tile = matrix_tile(stack, t.tile);
        struct matrix message = staged ? staged_like(team, tile) : tile;
        int64_t first = rows_before - t.tile.row;
        int64_t end = first + rows_of_rank[team->comm->rank];
        stage_rows(team, message, tile, first, end);
        comm_gather_part(team->comm, message, t.tile.row, rows_of_rank);
        stage_rows(team, tile, message, 0, first);
        stage_rows(team, tile, message, end, tile.rows);
    }
}

void team_gather_rows(const struct team *team, struct matrix stack, const int64_t *rows_of_rank) {
    if (team->comm->size == 1)
        return;
    stack.rows = 0;
    for (int rank = 0; rank < team->comm->size; rank++)
        stack.rows += rows_of_rank[rank];
    comm_count_collective(team->comm, matrix_bytes(stack));
    if (team->comm->nccl)
        nccl_gather_rows(team->comm, team->backend, stack, rows_of_rank);
    else
        gather_by_mpi(team, stack, rows_of_rank);
}

void team_sum(const struct team *team, struct matrix m) {
    if (team->comm->size == 1)
        return;
    struct matrix host = staged_like(team, m);
    double *sums = team->backend->staging[STAGING_ROWS];
    backend_transfer(team->backend, host, m);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        sums[i] = load_real(host.data, m.type, i);
    comm_sum(team->comm, sums, m.rows * m.cols);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        store_real(host.data, m.type, i, sums[i]);
    backend_transfer(team->backend, m, host);
}
