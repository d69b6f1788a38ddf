// What all communicators share, and the one of a single process. This file keeps no state.
#include "comm/comm.h"

#include <math.h>
#include <string.h>

void comm_count_collective(struct comm *comm, int64_t bytes) {
    comm->collectives += bytes > 0;
    comm->collective_bytes = size_add(comm->collective_bytes, bytes);
}

void comm_send(struct comm *comm, int to, enum comm_tag tag, const void *data, int64_t bytes) {
    comm->bytes_sent += bytes;
    comm->messages->send(comm, to, tag, data, bytes);
}

void comm_receive(struct comm *comm, int from, enum comm_tag tag, void *data, int64_t bytes) {
    comm->messages->receive(comm, from, tag, data, bytes);
}

void comm_discard(struct comm *comm, int from, enum comm_tag tag, void *scratch, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += COMM_PIECE_BYTES)
        comm_receive(comm, from, tag, scratch, min_size(bytes - done, COMM_PIECE_BYTES));
}

int comm_poll(const struct comm *comm, enum comm_tag tag) {
    return comm->messages->poll(tag);
}

void comm_rest(struct comm *comm) {
    comm->messages->rest(comm);
}

void comm_broadcast(struct comm *comm, int root, void *data, int64_t bytes) {
    comm_count_collective(comm, bytes);
    comm->messages->broadcast(comm, root, data, bytes);
}

int comm_hear_from_root(struct comm *comm, int value) {
    comm_rest(comm);
    comm_broadcast(comm, 0, &value, sizeof value);
    return value;
}

void comm_gather_all(struct comm *comm, const void *mine, void *all, int64_t bytes) {
    comm_count_collective(comm, size_mul(bytes, comm->size));
    comm->messages->gather_all(comm, mine, all, bytes);
}

static void reduce(struct comm *comm, enum reduction reduction, double *values, int64_t count) {
    comm_count_collective(comm, size_mul(count, sizeof *values));
    comm->messages->reduce(comm, reduction, values, count);
}

void comm_max(struct comm *comm, double *magnitudes, int64_t count) {
    // Without their signs, doubles are ordered as their bits are, with NaN on top.
    for (int64_t i = 0; i < count; i++)
        magnitudes[i] = fabs(magnitudes[i]);
    reduce(comm, REDUCE_MAX_OF_BITS, magnitudes, count);
}

void comm_sum(struct comm *comm, double *values, int64_t count) {
    reduce(comm, REDUCE_SUM, values, count);
}

int comm_first_rank(struct comm *comm, bool condition) {
    double distance_from_end = condition ? comm->size - comm->rank : 0;
    comm_max(comm, &distance_from_end, 1);
    return distance_from_end > 0 ? comm->size - (int)distance_from_end : -1;
}

int comm_node(const struct comm *comm) {
    return comm->messages->node(comm);
}

// A single process already holds whatever a collective would bring it.

static int poll_alone(enum comm_tag tag) {
    (void)tag;
    return -1;
}

static void rest_alone(struct comm *comm) {
    (void)comm;
}

static void broadcast_alone(struct comm *comm, int root, void *data, int64_t bytes) {
    (void)comm, (void)root, (void)data, (void)bytes;
}

static void gather_alone(struct comm *comm, const void *mine, void *all, int64_t bytes) {
    (void)comm;
    memcpy(all, mine, (size_t)bytes);
}

// NOLINTNEXTLINE(readability-non-const-parameter)
static void reduce_alone(struct comm *comm, enum reduction reduction, double *values, int64_t count) {
    (void)comm, (void)reduction, (void)values, (void)count;
}

static int node_alone(const struct comm *comm) {
    return comm->rank;
}

static void broadcast_block_alone(struct comm *comm, struct backend *backend, int root, struct matrix m) {
    (void)comm, (void)backend, (void)root, (void)m;
}

static void gather_rows_alone(struct comm *comm, struct backend *backend, struct matrix stack,
                              const int64_t *rows_of_rank) {
    (void)comm, (void)backend, (void)stack, (void)rows_of_rank;
}

struct comm comm_alone(void) {
    static const struct message_ops messages = {.poll = poll_alone,
                                                .rest = rest_alone,
                                                .broadcast = broadcast_alone,
                                                .gather_all = gather_alone,
                                                .reduce = reduce_alone,
                                                .node = node_alone};
    static const struct block_ops blocks = {.broadcast = broadcast_block_alone,
                                            .gather_rows = gather_rows_alone};
    return (struct comm){.rank = 0, .size = 1, .messages = &messages, .blocks = &blocks};
}
