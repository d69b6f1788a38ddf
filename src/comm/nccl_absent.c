// Takes NCCL's place in a build without it.
#include "comm/nccl_link.h"

#ifndef QUINTET_HAS_NCCL

static const char absence[] = "this quintet was built without NCCL";

bool nccl_is_built_in(void) {
    return false;
}

bool nccl_connect(struct comm *comm, int64_t *bytes, struct strbuf *why) {
    nccl_disconnect(comm);
    *bytes = 0;
    *why = strbuf_format("%s", absence);
    return false;
}

void nccl_disconnect(struct comm *comm) {
    comm->nccl = NULL;
}

void nccl_send(const struct comm *comm, const struct backend *backend, int to, struct matrix m) {
    nccl_broadcast(comm, backend, to, m);
}

void nccl_receive(const struct comm *comm, const struct backend *backend, int from, struct matrix m) {
    nccl_broadcast(comm, backend, from, m);
}

void nccl_broadcast(const struct comm *comm, const struct backend *backend, int root, struct matrix m) {
    (void)root;
    nccl_gather_rows(comm, backend, m, NULL);
}

void nccl_gather_rows(const struct comm *comm, const struct backend *backend, struct matrix stack,
                      const int64_t *rows_of_rank) {
    (void)comm;
    (void)backend;
    (void)stack;
    (void)rows_of_rank;
    comm_abort(absence);
}

#endif
