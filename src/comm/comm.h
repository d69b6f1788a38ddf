// A communicator: some ranks, and two tables of operations that move data among them.
//
//                 host messages   blocks in back-end memory
//   one process   comm.c          comm.c
//   MPI           mpi/            mpi/, through the host; or nccl/, from GPU to GPU
//
// Only the main thread may use one that has several ranks. Sizes are 64-bit. An error in a transfer ends the
// whole job, so none is returned.
#pragma once

#include "core/backend.h"
#include "core/cutoffs.h"

// No single message between two ranks is larger, so a buffer of this size can swallow any transfer.
#define COMM_PIECE_BYTES (16 * MIB)

// Each of a back end's staging buffers has one use, so that these can nest.
enum staging { STAGING_MESSAGE, STAGING_ROWS, STAGING_OUTPUT };

#define TILE_ELEMENTS (STAGING_BYTES / 8) // of any type but complex128

static inline int64_t tile_elements(enum dtype type) {
    return min_size(TILE_ELEMENTS, STAGING_BYTES / dtype_size(type));
}

enum comm_tag { TAG_COMMAND, TAG_NOTICE, TAG_DATA, TAG_STOP };

enum reduction { REDUCE_SUM, REDUCE_MAX_OF_BITS };

struct comm;

// The functions below say what these do. One process has no `send` or `receive`, here or for blocks.
struct message_ops {
    void (*send)(struct comm *comm, int to, enum comm_tag tag, const void *data, int64_t bytes);
    void (*receive)(struct comm *comm, int from, enum comm_tag tag, void *data, int64_t bytes);
    int (*poll)(enum comm_tag tag);
    void (*rest)(struct comm *comm);
    void (*broadcast)(struct comm *comm, int root, void *data, int64_t bytes);
    void (*gather_all)(struct comm *comm, const void *mine, void *all, int64_t bytes);
    void (*reduce)(struct comm *comm, enum reduction reduction, double *values, int64_t count);
    int (*node)(const struct comm *comm);
};

// These are ordered with the current stream's kernels, and take part whether or not the back end has a fault.
// All ranks must make them in the same order, whatever their streams. A block that has gaps between its rows
// must have them on every rank.
struct block_ops {
    void (*send)(struct comm *comm, struct backend *backend, int to, struct matrix m);
    void (*receive)(struct comm *comm, struct backend *backend, int from, struct matrix m);
    void (*broadcast)(struct comm *comm, struct backend *backend, int root, struct matrix m);
    // `stack` has each rank's rows after those of the ranks before it. Each brings its own, and gets all.
    void (*gather_rows)(struct comm *comm, struct backend *backend, struct matrix stack,
                        const int64_t *rows_of_rank);
    void (*disconnect)(struct comm *comm); // collective; only where there is a connection
};

struct comm {
    int rank, size;
    const struct message_ops *messages;
    const struct block_ops *blocks;
    void *connection;   // that of `blocks`, if they need one
    double seconds;     // that the host spent in transfers and in waiting for them
    int64_t bytes_sent; // by this rank, from point to point
    bool has_relayed_stop;

    // One per call that moves data among the ranks, however the transport cuts it up, with the bytes that a
    // rank holds afterwards. They are the same on every rank.
    int64_t collectives, collective_bytes;
};

struct comm comm_alone(void);

void comm_count_collective(struct comm *comm, int64_t bytes);

void comm_send(struct comm *comm, int to, enum comm_tag tag, const void *data, int64_t bytes);
void comm_receive(struct comm *comm, int from, enum comm_tag tag, void *data, int64_t bytes);

// Receives a transfer and drops it. `scratch` holds COMM_PIECE_BYTES.
void comm_discard(struct comm *comm, int from, enum comm_tag tag, void *scratch, int64_t bytes);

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

// In place. The maximum is of magnitudes, and NaN propagates.
void comm_max(struct comm *comm, double *magnitudes, int64_t count);
void comm_sum(struct comm *comm, double *values, int64_t count);

// The lowest rank on which the condition holds, or -1.
int comm_first_rank(struct comm *comm, bool condition);

// The lowest rank on this rank's node, which names that node.
int comm_node(const struct comm *comm);
