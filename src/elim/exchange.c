// Moving blocks between the back ends of a team.
#include "elim/team.h"

static struct matrix message_like(const struct team *team, struct matrix m) {
    return team_staging(team, STAGING_MESSAGE, m.type, m.rows, m.cols);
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

void team_gather_rows(const struct team *team, struct matrix stack, const int64_t *rows_of_rank) {
    int64_t first = 0;
    for (int rank = 0; rank < team->comm->size; first += rows_of_rank[rank++])
        team_broadcast(team, rank, matrix_rows(stack, first, rows_of_rank[rank]));
}
