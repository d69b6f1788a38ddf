// Messages between ranks. Only the main thread may use a group of more than one rank. Sizes are 64-bit;
// transfers are cut to fit MPI's counts. An MPI error ends the whole job, so none is returned.
#pragma once

#include "core/matrix.h"

// No single message between two ranks is larger, so a buffer of this size can swallow any transfer.
#define COMM_PIECE_BYTES (16 * MIB)
#define COMM_GATHER_BYTES GIB

struct nccl_link;

// Every rank of the run, or one rank by itself, which then makes no MPI calls.
struct comm {
    int rank, size;
    struct nccl_link *nccl; // if set, it carries the blocks that are in GPU memory
    double seconds;         // that the host spent in transfers and in waiting for them
    int64_t bytes_sent;     // by this rank, from point to point
    bool has_relayed_stop;

    // One per call that moves data among several ranks, however the transport cuts it up, with the bytes that
    // a rank holds afterwards. They are the same on every rank.
    int64_t collectives, collective_bytes;
};

static inline void comm_count_collective(struct comm *comm, int64_t bytes) {
    if (comm->size == 1 || bytes == 0)
        return;
    comm->collectives++;
    comm->collective_bytes = size_add(comm->collective_bytes, bytes);
}

enum comm_tag { TAG_COMMAND, TAG_NOTICE, TAG_DATA, TAG_STOP };

// Collective. Where ranks cannot work together, one says why, and all exit with code 2.
struct comm comm_start(void);
void comm_stop(void);

struct comm comm_alone(void);

// Prints the cause from this rank, and ends the whole job with exit code 1. It is for faults that would leave
// other ranks waiting for ever, so any thread may call it.
_Noreturn void comm_abort(const char *cause);

void comm_send(struct comm *comm, int to, enum comm_tag tag, const void *data, int64_t bytes);
void comm_receive(struct comm *comm, int from, enum comm_tag tag, void *data, int64_t bytes);

// Receives a transfer and drops it. `scratch` holds COMM_PIECE_BYTES.
void comm_discard(struct comm *comm, int from, enum comm_tag tag, void *scratch, int64_t bytes);

// A notice is an empty message. Neither side waits: with none to take, the sender's rank comes back as -1.
void comm_notify(int to, enum comm_tag tag);
int comm_take_notice(const struct comm *comm, enum comm_tag tag);

// Ranks call this while they wait, so that a signal to any of them becomes a stop on rank 0.
void comm_relay_stop(struct comm *comm);

// The rank from which a message is waiting, or -1.
int comm_poll(const struct comm *comm, enum comm_tag tag);

// The rest are collective.

// A barrier that sleeps, for waits that may be long.
void comm_rest(struct comm *comm);

// Rank 0's value, for which the others may have to wait a long time.
int comm_hear_from_root(struct comm *comm, int value);

void comm_broadcast(struct comm *comm, int root, void *data, int64_t bytes);

// `all` receives one item per rank. An item is at most COMM_PIECE_BYTES.
void comm_gather_all(struct comm *comm, const void *mine, void *all, int64_t bytes);

// Parts of a larger collective, which the caller counts. `tile` is in host memory, has at most
// COMM_GATHER_BYTES, and starts at `first_row` of a stack that has each rank's rows after those of the ranks
// before it.
void comm_broadcast_part(struct comm *comm, int root, void *data, int64_t bytes);
void comm_gather_part(struct comm *comm, struct matrix tile, int64_t first_row, const int64_t *rows_of_rank);

// In place. The maximum is of magnitudes, and NaN propagates.
void comm_max(struct comm *comm, double *magnitudes, int64_t count);
void comm_sum(struct comm *comm, double *values, int64_t count);

// The lowest rank on which the condition holds, or -1.
int comm_first_rank(struct comm *comm, bool condition);

// The lowest rank on this rank's node, which names that node.
int comm_node(const struct comm *comm);
