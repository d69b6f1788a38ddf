// Each transfer is one NCCL group, on the current stream.
#include "comm/nccl_watchdog.h"

#ifdef QUINTET_HAS_NCCL

enum operation { SEND, RECEIVE, BROADCAST };

static void add_to_group(const struct nccl_link *link, const struct backend *backend,
                         enum operation operation, int peer, struct matrix m) {
    if (matrix_is_empty(m))
        return;
    cudaStream_t stream = backend->ops->cuda_stream(backend);
    int64_t rows_at_once = m.stride == m.cols ? m.rows : 1;
    size_t bytes = (size_t)matrix_bytes(matrix_rows(m, 0, rows_at_once));
    for (int64_t row = 0; row < m.rows; row += rows_at_once) {
        void *data = matrix_row(m, row);
        if (operation == SEND)
            nccl_insist(ncclSend(data, bytes, ncclUint8, peer, link->communicator, stream));
        else if (operation == RECEIVE)
            nccl_insist(ncclRecv(data, bytes, ncclUint8, peer, link->communicator, stream));
        else
            nccl_insist(ncclBroadcast(data, data, bytes, ncclUint8, peer, link->communicator, stream));
    }
}

static void transfer(const struct nccl_link *link, const struct backend *backend, enum operation operation,
                     int peer, struct matrix m) {
    nccl_insist(ncclGroupStart());
    add_to_group(link, backend, operation, peer, m);
    nccl_insist(ncclGroupEnd());
}

void nccl_send(const struct comm *comm, const struct backend *backend, int to, struct matrix m) {
    transfer(comm->nccl, backend, SEND, to, m);
}

void nccl_receive(const struct comm *comm, const struct backend *backend, int from, struct matrix m) {
    transfer(comm->nccl, backend, RECEIVE, from, m);
}

void nccl_broadcast(const struct comm *comm, const struct backend *backend, int root, struct matrix m) {
    transfer(comm->nccl, backend, BROADCAST, root, m);
}

void nccl_gather_rows(const struct comm *comm, const struct backend *backend, struct matrix stack,
                      const int64_t *rows_of_rank) {
    nccl_insist(ncclGroupStart());
    int64_t first = 0;
    for (int rank = 0; rank < comm->size; first += rows_of_rank[rank++])
        add_to_group(comm->nccl, backend, BROADCAST, rank, matrix_rows(stack, first, rows_of_rank[rank]));
    nccl_insist(ncclGroupEnd());
}

#endif
