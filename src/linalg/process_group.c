#include "linalg/process_group.h"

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

void group_send(const struct process_group *group, int to, struct matrix m) {
    group->comm->bytes_sent += matrix_bytes(m);
    group->comm->blocks->send(group->comm, group->backend, to, m);
}

void group_receive(const struct process_group *group, int from, struct matrix m) {
    group->comm->blocks->receive(group->comm, group->backend, from, m);
}

void group_broadcast(const struct process_group *group, int root, struct matrix m) {
    comm_count_collective(group->comm, matrix_bytes(m));
    group->comm->blocks->broadcast(group->comm, group->backend, root, m);
}

void group_gather_rows(const struct process_group *group, struct matrix stack, const int64_t *rows_of_rank) {
    stack.rows = 0;
    for (int rank = 0; rank < group->comm->size; rank++)
        stack.rows += rows_of_rank[rank];
    comm_count_collective(group->comm, matrix_bytes(stack));
    group->comm->blocks->gather_rows(group->comm, group->backend, stack, rows_of_rank);
}

void group_sum(const struct process_group *group, struct matrix m) {
    struct matrix host = group_staging(group, STAGING_MESSAGE, m.type, m.rows, m.cols);
    double *sums = group->backend->staging[STAGING_ROWS];
    backend_transfer(group->backend, host, m);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        sums[i] = load_real(host.data, m.type, i);
    comm_sum(group->comm, sums, m.rows * m.cols);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        store_real(host.data, m.type, i, sums[i]);
    backend_transfer(group->backend, m, host);
}
