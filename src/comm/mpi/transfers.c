// The operations over MPI_COMM_WORLD. Transfers are cut to fit MPI's counts.
#include "comm/mpi/world.h"
#include "util/clock.h"
#include "util/stop.h"
#include "util/timeline.h"

#include <mpi.h>

#define GATHER_BYTES GIB // the most in one call

static int piece_at(int64_t offset, int64_t bytes) {
    return (int)min_size(bytes - offset, COMM_PIECE_BYTES);
}

static void send_bytes(struct comm *comm, int to, enum comm_tag tag, const void *data, int64_t bytes) {
    struct span span = span_begin_transfer(PHASE_SEND, bytes);
    for (int64_t done = 0; done < bytes; done += COMM_PIECE_BYTES)
        MPI_Send((const char *)data + done, piece_at(done, bytes), MPI_BYTE, to, (int)tag, MPI_COMM_WORLD);
    comm->seconds += span_end(span);
}

static void receive_bytes(struct comm *comm, int from, enum comm_tag tag, void *data, int64_t bytes) {
    struct span span = span_begin_transfer(PHASE_RECEIVE, bytes);
    for (int64_t done = 0; done < bytes; done += COMM_PIECE_BYTES)
        MPI_Recv((char *)data + done, piece_at(done, bytes), MPI_BYTE, from, (int)tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    comm->seconds += span_end(span);
}

void comm_notify(int to, enum comm_tag tag) {
    MPI_Request request;
    MPI_Isend(NULL, 0, MPI_BYTE, to, (int)tag, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
}

static int probe_for(enum comm_tag tag) {
    int waiting = 0;
    MPI_Status status;
    // A probe that fails still makes progress, so a second one sees what has just arrived.
    for (int probe = 0; probe < 2 && !waiting; probe++)
        MPI_Iprobe(MPI_ANY_SOURCE, (int)tag, MPI_COMM_WORLD, &waiting, &status);
    return waiting ? status.MPI_SOURCE : -1;
}

int comm_take_notice(const struct comm *comm, enum comm_tag tag) {
    int from = comm_poll(comm, tag);
    if (from >= 0)
        MPI_Recv(NULL, 0, MPI_BYTE, from, (int)tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return from;
}

void comm_relay_stop(struct comm *comm) {
    if (comm->rank == 0 && comm_take_notice(comm, TAG_STOP) >= 0)
        stop_request(STOP_OTHER_RANK);
    bool is_signalled = stop_cause() > STOP_NONE;
    if (comm->rank != 0 && is_signalled && !comm->has_relayed_stop)
        comm_notify(0, TAG_STOP);
    comm->has_relayed_stop = is_signalled;
}

static void rest(struct comm *comm) {
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    int done = 0;
    for (int64_t nanoseconds = 1000; !done; nanoseconds = min_size(2 * nanoseconds, 1000000)) {
        nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
        comm_relay_stop(comm);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

static void broadcast_bytes(struct comm *comm, int root, void *data, int64_t bytes) {
    struct span span = span_begin_transfer(PHASE_EXCHANGE, bytes);
    for (int64_t done = 0; done < bytes; done += COMM_PIECE_BYTES)
        MPI_Bcast((char *)data + done, piece_at(done, bytes), MPI_BYTE, root, MPI_COMM_WORLD);
    comm->seconds += span_end(span);
}

static void gather_all(struct comm *comm, const void *mine, void *all, int64_t bytes) {
    double start = clock_seconds();
    MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD);
    comm->seconds += clock_seconds() - start;
}

static void reduce(struct comm *comm, enum reduction reduction, double *values, int64_t count) {
    double start = clock_seconds();
    const int64_t piece = COMM_PIECE_BYTES / (int64_t)sizeof *values;
    bool adds = reduction == REDUCE_SUM;
    for (int64_t done = 0; done < count; done += piece)
        MPI_Allreduce(MPI_IN_PLACE, values + done, (int)min_size(piece, count - done),
                      adds ? MPI_DOUBLE : MPI_INT64_T, adds ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD);
    comm->seconds += clock_seconds() - start;
}

static int find_node(const struct comm *comm) {
    int lowest = comm->rank;
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL, &node);
    MPI_Bcast(&lowest, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    return lowest;
}

const struct message_ops mpi_messages = {.send = send_bytes,
                                         .receive = receive_bytes,
                                         .poll = probe_for,
                                         .rest = rest,
                                         .broadcast = broadcast_bytes,
                                         .gather_all = gather_all,
                                         .reduce = reduce,
                                         .node = find_node};

// Blocks go through the host, a tile at a time.

static struct matrix staged_like(const struct backend *backend, struct matrix m) {
    return matrix_dense(backend->staging[STAGING_MESSAGE], m.type, m.rows, m.cols);
}

// Where MPI finds or leaves a tile. On the CPU that is the tile itself.
static struct matrix message_for(const struct backend *backend, struct matrix tile) {
    bool contiguous = tile.stride == tile.cols || tile.rows == 1;
    return !backend->is_gpu && contiguous ? tile : staged_like(backend, tile);
}

static void stage(struct backend *backend, struct matrix to, struct matrix from) {
    if (to.data != from.data)
        backend_transfer(backend, to, from);
}

static void send_block(struct comm *comm, struct backend *backend, int to, struct matrix m) {
    for (struct tiling t = tiling_start(m.rows, m.cols, tile_elements(m.type), false); tiling_next(&t);) {
        struct matrix tile = matrix_tile(m, t.tile);
        struct matrix message = message_for(backend, tile);
        stage(backend, message, tile);
        send_bytes(comm, to, TAG_DATA, message.data, matrix_bytes(message));
    }
}

static void receive_block(struct comm *comm, struct backend *backend, int from, struct matrix m) {
    for (struct tiling t = tiling_start(m.rows, m.cols, tile_elements(m.type), false); tiling_next(&t);) {
        struct matrix tile = matrix_tile(m, t.tile);
        struct matrix message = message_for(backend, tile);
        receive_bytes(comm, from, TAG_DATA, message.data, matrix_bytes(message));
        stage(backend, tile, message);
    }
}

static void broadcast_block(struct comm *comm, struct backend *backend, int root, struct matrix m) {
    for (struct tiling t = tiling_start(m.rows, m.cols, tile_elements(m.type), false); tiling_next(&t);) {
        struct matrix tile = matrix_tile(m, t.tile);
        struct matrix message = message_for(backend, tile);
        if (comm->rank == root)
            stage(backend, message, tile);
        broadcast_bytes(comm, root, message.data, matrix_bytes(message));
        if (comm->rank != root)
            stage(backend, tile, message);
    }
}

// `tile` is in host memory, and starts at `first_row` of the stack.
static void gather_tile(struct comm *comm, struct matrix tile, int64_t first_row,
                        const int64_t *rows_of_rank) {
    struct span span = span_begin_transfer(PHASE_EXCHANGE, matrix_bytes(tile));
    int counts[comm->size];
    int offsets[comm->size];
    int64_t row = -first_row;
    for (int rank = 0; rank < comm->size; rank++) {
        offsets[rank] = (int)clamp_size(row, 0, tile.rows);
        row += rows_of_rank[rank];
        counts[rank] = (int)clamp_size(row, 0, tile.rows) - offsets[rank];
    }
    MPI_Datatype entries;
    MPI_Datatype spaced_row;
    MPI_Type_contiguous((int)(tile.cols * dtype_size(tile.type)), MPI_BYTE, &entries);
    MPI_Type_create_resized(entries, 0, tile.stride * dtype_size(tile.type), &spaced_row);
    MPI_Type_commit(&spaced_row);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, tile.data, counts, offsets, spaced_row,
                   MPI_COMM_WORLD);
    MPI_Type_free(&spaced_row);
    MPI_Type_free(&entries);
    comm->seconds += span_end(span);
}

// Copies those of the rows [first, end) that the tile has.
static void stage_rows(struct backend *backend, struct matrix to, struct matrix from, int64_t first,
                       int64_t end) {
    first = clamp_size(first, 0, to.rows);
    int64_t rows = clamp_size(end, 0, to.rows) - first;
    stage(backend, matrix_rows(to, first, rows), matrix_rows(from, first, rows));
}

// Tiles are of whole columns, so that every rank has rows to send in each.
static void gather_rows(struct comm *comm, struct backend *backend, struct matrix stack,
                        const int64_t *rows_of_rank) {
    bool staged = backend->is_gpu;
    int64_t rows_before = 0;
    for (int rank = 0; rank < comm->rank; rank++)
        rows_before += rows_of_rank[rank];
    int64_t capacity =
        staged ? tile_elements(stack.type) : GATHER_BYTES / max_size(dtype_size(stack.type), 8);
    for (struct tiling t = tiling_start(stack.rows, stack.cols, capacity, true); tiling_next(&t);) {
        struct matrix tile = matrix_tile(stack, t.tile);
        struct matrix message = staged ? staged_like(backend, tile) : tile;
        int64_t first = rows_before - t.tile.row;
        int64_t end = first + rows_of_rank[comm->rank];
        stage_rows(backend, message, tile, first, end);
        gather_tile(comm, message, t.tile.row, rows_of_rank);
        stage_rows(backend, tile, message, 0, first);
        stage_rows(backend, tile, message, end, tile.rows);
    }
}

const struct block_ops mpi_blocks = {
    .send = send_block, .receive = receive_block, .broadcast = broadcast_block, .gather_rows = gather_rows};
