#include "elim/team.h"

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
