// Moving blocks between the ranks' GPUs with NCCL. A build without NCCL has the same functions, and cannot
// connect.
#pragma once

#include "comm/comm.h"
#include "core/backend.h"
#include "util/report.h"

bool nccl_is_built_in(void);

// Collective, with each rank's GPU current. Sets comm->nccl on every rank, and `bytes` to the GPU memory that
// went into it. Otherwise it returns false on every rank, with the same `why`.
bool nccl_connect(struct comm *comm, int64_t *bytes, struct strbuf *why);

// Collective.
void nccl_disconnect(struct comm *comm);

// These join the back end's current stream and return at once, whether or not it has a fault. An error ends
// the whole job. A block with gaps between its rows goes row by row, and must have them on every rank.
//
// Transfers run one at a time, in the order of these calls whatever their streams, so all ranks must make
// them in the same order.
//
// A pair of ranks is connected beforehand only for sending to rank 0. Others wait for each other once.
void nccl_send(const struct comm *comm, const struct backend *backend, int to, struct matrix m);
void nccl_receive(const struct comm *comm, const struct backend *backend, int from, struct matrix m);
void nccl_broadcast(const struct comm *comm, const struct backend *backend, int root, struct matrix m);
void nccl_gather_rows(const struct comm *comm, const struct backend *backend, struct matrix stack,
                      const int64_t *rows_of_rank);
