#include "linalg/process_group.h"
#include "comm/nccl_link.h"

int64_t group_rows_before(const struct process_group *group, int rank, int64_t row) {
    int64_t round = (int64_t)ROW_BLOCK * group->comm->size;
    return row / round * ROW_BLOCK + clamp_size(row % round - (int64_t)rank * ROW_BLOCK, 0, ROW_BLOCK);
}

int64_t group_global_row(const struct process_group *group, int64_t local) {
    return (local / ROW_BLOCK * group->comm->size + group->comm->rank) * ROW_BLOCK + local % ROW_BLOCK;
}

struct matrix group_staging(const struct process_group *group, enum staging which, enum dtype type,
                            int64_t rows, int64_t cols) {
    return matrix_dense(group->backend->staging[which], type, rows, cols);
}

bool group_agree(const struct process_group *group) {
    struct backend *backend = group->backend;
    for (int i = 0; i < STAGING_BUFFERS; i++)
        backend_staging(backend, i);
    backend->ops->finish(backend);
    int first = comm_first_rank(group->comm, backend_failed(backend));
    if (first < 0)
        return true;
    struct fault fault = backend->fault;
    comm_broadcast(group->comm, first, &fault, sizeof fault);
    backend_fail(backend, fault.status, "on rank %d: %s", first, fault.text);
    return false;
}

// Moving blocks between the back ends of a group: by NCCL if it is connected, otherwise by MPI, a tile at a
// time.

static struct matrix staged_like(const struct process_group *group, struct matrix m) {
    return group_staging(group, STAGING_MESSAGE, m.type, m.rows, m.cols);
}

// Where MPI finds or leaves a tile. On the CPU that is the tile itself.
static struct matrix message_for(const struct process_group *group, struct matrix tile) {
    bool contiguous = tile.stride == tile.cols || tile.rows == 1;
    return !group->backend->is_gpu && contiguous ? tile : staged_like(group, tile);
}

static void stage(const struct process_group *group, struct matrix to, struct matrix from) {
    if (to.data != from.data)
        backend_transfer(group->backend, to, from);
}

void group_send(const struct process_group *group, int to, struct matrix m) {
    if (group->comm->nccl) {
        group->comm->bytes_sent += matrix_bytes(m);
        nccl_send(group->comm, group->backend, to, m);
        return;
    }
    for (struct tiling t = tiling_start(m.rows, m.cols, TILE_ELEMENTS, false); tiling_next(&t);) {
        struct matrix tile = matrix_tile(m, t.tile);
        struct matrix message = message_for(group, tile);
        stage(group, message, tile);
        comm_send(group->comm, to, TAG_DATA, message.data, matrix_bytes(message));
    }
}

void group_receive(const struct process_group *group, int from, struct matrix m) {
    if (group->comm->nccl) {
        nccl_receive(group->comm, group->backend, from, m);
        return;
    }
    for (struct tiling t = tiling_start(m.rows, m.cols, TILE_ELEMENTS, false); tiling_next(&t);) {
        struct matrix tile = matrix_tile(m, t.tile);
        struct matrix message = message_for(group, tile);
        comm_receive(group->comm, from, TAG_DATA, message.data, matrix_bytes(message));
        stage(group, tile, message);
    }
}

void group_broadcast(const struct process_group *group, int root, struct matrix m) {
    if (group->comm->size == 1)
        return;
    comm_count_collective(group->comm, matrix_bytes(m));
    if (group->comm->nccl) {
        nccl_broadcast(group->comm, group->backend, root, m);
        return;
    }
    for (struct tiling t = tiling_start(m.rows, m.cols, TILE_ELEMENTS, false); tiling_next(&t);) {
        struct matrix tile = matrix_tile(m, t.tile);
        struct matrix message = message_for(group, tile);
        if (group->comm->rank == root)
            stage(group, message, tile);
        comm_broadcast_part(group->comm, root, message.data, matrix_bytes(message));
        if (group->comm->rank != root)
            stage(group, tile, message);
    }
}

// Copies those of the rows [first, end) that the tile has.
static void stage_rows(const struct process_group *group, struct matrix to, struct matrix from, int64_t first,
                       int64_t end) {
    first = clamp_size(first, 0, to.rows);
    int64_t rows = clamp_size(end, 0, to.rows) - first;
    stage(group, matrix_rows(to, first, rows), matrix_rows(from, first, rows));
}

// Tiles are of whole columns, so that every rank has rows to send in each.
static void gather_by_mpi(const struct process_group *group, struct matrix stack,
                          const int64_t *rows_of_rank) {
    bool staged = group->backend->is_gpu;
    int64_t rows_before = 0;
    for (int rank = 0; rank < group->comm->rank; rank++)
        rows_before += rows_of_rank[rank];
    int64_t capacity = staged ? TILE_ELEMENTS : COMM_GATHER_BYTES / 8;
    for (struct tiling t = tiling_start(stack.rows, stack.cols, capacity, true); tiling_next(&t);) {
        struct matrix tile = matrix_tile(stack, t.tile);
        struct matrix message = staged ? staged_like(group, tile) : tile;
        int64_t first = rows_before - t.tile.row;
        int64_t end = first + rows_of_rank[group->comm->rank];
        stage_rows(group, message, tile, first, end);
        comm_gather_part(group->comm, message, t.tile.row, rows_of_rank);
        stage_rows(group, tile, message, 0, first);
        stage_rows(group, tile, message, end, tile.rows);
    }
}

void group_gather_rows(const struct process_group *group, struct matrix stack, const int64_t *rows_of_rank) {
    if (group->comm->size == 1)
        return;
    stack.rows = 0;
    for (int rank = 0; rank < group->comm->size; rank++)
        stack.rows += rows_of_rank[rank];
    comm_count_collective(group->comm, matrix_bytes(stack));
    if (group->comm->nccl)
        nccl_gather_rows(group->comm, group->backend, stack, rows_of_rank);
    else
        gather_by_mpi(group, stack, rows_of_rank);
}

void group_sum(const struct process_group *group, struct matrix m) {
    if (group->comm->size == 1)
        return;
    struct matrix host = staged_like(group, m);
    double *sums = group->backend->staging[STAGING_ROWS];
    backend_transfer(group->backend, host, m);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        sums[i] = load_real(host.data, m.type, i);
    comm_sum(group->comm, sums, m.rows * m.cols);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        store_real(host.data, m.type, i, sums[i]);
    backend_transfer(group->backend, m, host);
}
