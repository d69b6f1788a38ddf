#include "comm/comm.h"

#include "comm/launch.h"
#include "core/status.h"
#include "util/clock.h"
#include "util/stop.h"
#include "util/timeline.h"

#include <math.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool uses_mpi;
static int world_rank; // for comm_abort, which has no comm to ask

static _Noreturn void refuse_to_start(bool speaks, const char *cause) {
    if (speaks)
        report_error("%s", cause);
    else
        sleep(1); // a launcher may end all tasks as soon as one fails
    comm_stop();
    exit(EXIT_REFUSED);
}

static struct comm start_mpi(void) {
    struct comm world = {0};
    int provided;
    // MPI has no use for OpenCL drivers, which are slow to load and may take over USR1.
    setenv("HWLOC_COMPONENTS", "-opencl", false);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
    world_rank = world.rank;
    struct comm uncounted = world;
    if (comm_first_rank(&uncounted, provided < MPI_THREAD_FUNNELED) >= 0)
        refuse_to_start(world.rank == 0,
                        "this MPI allows no threads; quintet needs one with MPI_THREAD_FUNNELED");
    return world;
}

struct comm comm_start(void) {
    struct launch launch = launch_find();
    uses_mpi = launch.uses_mpi;
    struct comm world = uses_mpi ? start_mpi() : comm_alone();
    if (world.size > 1 || launch.tasks <= 1)
        return world;
    struct strbuf cause = strbuf_format(
        "MPI cannot join the %d tasks that were started, so each %s alone; use srun --mpi=pmix, or the "
        "mpirun of quintet's own MPI%s",
        launch.tasks, launch.are_copies ? "would run" : "runs",
        getenv("SLURM_STEP_ID") ? ". If each has a command of its own, put SLURM_STEP_NUM_TASKS=1 before it"
                                : "");
    if (launch.are_copies)
        refuse_to_start(launch.task == 0, cause.text);
    if (launch.task == 0)
        report_warning("%s", cause.text);
    return world;
}

void comm_stop(void) {
    if (uses_mpi)
        MPI_Finalize();
}

struct comm comm_alone(void) {
    return (struct comm){.rank = 0, .size = 1};
}

void comm_abort(const char *cause) {
    static atomic_flag aborting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&aborting)) // another thread is ending the process
        pause();
    fprintf(stderr, "quintet: rank %d ends the run: %s\n", world_rank, cause);
    // Other threads may not call MPI, and the main one may be stuck. A launcher also ends the job of a rank
    // that leaves without MPI_Finalize.
    int is_main = false;
    if (uses_mpi)
        MPI_Is_thread_main(&is_main);
    if (is_main)
        MPI_Abort(MPI_COMM_WORLD, EXIT_INCOMPLETE);
    _exit(EXIT_INCOMPLETE);
}

static int piece_at(int64_t offset, int64_t bytes) {
    return (int)min_size(bytes - offset, COMM_PIECE_BYTES);
}

void comm_send(struct comm *comm, int to, enum comm_tag tag, const void *data, int64_t bytes) {
    struct span span = span_begin_transfer(PHASE_SEND, bytes);
    for (int64_t done = 0; done < bytes; done += COMM_PIECE_BYTES)
        MPI_Send((const char *)data + done, piece_at(done, bytes), MPI_BYTE, to, (int)tag, MPI_COMM_WORLD);
    comm->bytes_sent += bytes;
    comm->seconds += span_end(span);
}

void comm_receive(struct comm *comm, int from, enum comm_tag tag, void *data, int64_t bytes) {
    struct span span = span_begin_transfer(PHASE_RECEIVE, bytes);
    for (int64_t done = 0; done < bytes; done += COMM_PIECE_BYTES)
        MPI_Recv((char *)data + done, piece_at(done, bytes), MPI_BYTE, from, (int)tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    comm->seconds += span_end(span);
}

void comm_discard(struct comm *comm, int from, enum comm_tag tag, void *scratch, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += COMM_PIECE_BYTES)
        comm_receive(comm, from, tag, scratch, piece_at(done, bytes));
}

void comm_notify(int to, enum comm_tag tag) {
    MPI_Request request;
    MPI_Isend(NULL, 0, MPI_BYTE, to, (int)tag, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
}

int comm_poll(const struct comm *comm, enum comm_tag tag) {
    int waiting = 0;
    MPI_Status status;
    // A probe that fails still makes progress, so a second one sees what has just arrived.
    for (int probe = 0; probe < 2 && !waiting && comm->size > 1; probe++)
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

void comm_rest(struct comm *comm) {
    if (comm->size == 1)
        return;
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    int done = 0;
    for (int64_t nanoseconds = 1000; !done; nanoseconds = min_size(2 * nanoseconds, 1000000)) {
        nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
        comm_relay_stop(comm);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

void comm_broadcast_part(struct comm *comm, int root, void *data, int64_t bytes) {
    if (comm->size == 1)
        return;
    struct span span = span_begin_transfer(PHASE_EXCHANGE, bytes);
    for (int64_t done = 0; done < bytes; done += COMM_PIECE_BYTES)
        MPI_Bcast((char *)data + done, piece_at(done, bytes), MPI_BYTE, root, MPI_COMM_WORLD);
    comm->seconds += span_end(span);
}

void comm_broadcast(struct comm *comm, int root, void *data, int64_t bytes) {
    comm_count_collective(comm, bytes);
    comm_broadcast_part(comm, root, data, bytes);
}

int comm_hear_from_root(struct comm *comm, int value) {
    comm_rest(comm);
    comm_broadcast(comm, 0, &value, sizeof value);
    return value;
}

void comm_gather_part(struct comm *comm, struct matrix tile, int64_t first_row, const int64_t *rows_of_rank) {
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

void comm_gather_all(struct comm *comm, const void *mine, void *all, int64_t bytes) {
    comm_count_collective(comm, size_mul(bytes, comm->size));
    double start = clock_seconds();
    if (comm->size == 1)
        memcpy(all, mine, (size_t)bytes);
    else
        MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD);
    comm->seconds += clock_seconds() - start;
}

static void reduce_words(struct comm *comm, double *words, int64_t count, MPI_Datatype type, MPI_Op op) {
    if (comm->size == 1)
        return;
    comm_count_collective(comm, size_mul(count, sizeof *words));
    double start = clock_seconds();
    const int64_t piece = COMM_PIECE_BYTES / (int64_t)sizeof *words;
    for (int64_t done = 0; done < count; done += piece)
        MPI_Allreduce(MPI_IN_PLACE, words + done, (int)min_size(piece, count - done), type, op,
                      MPI_COMM_WORLD);
    comm->seconds += clock_seconds() - start;
}

void comm_max(struct comm *comm, double *magnitudes, int64_t count) {
    // Without their signs, doubles are ordered as their bits are, with NaN on top.
    for (int64_t i = 0; i < count; i++)
        magnitudes[i] = fabs(magnitudes[i]);
    reduce_words(comm, magnitudes, count, MPI_INT64_T, MPI_MAX);
}

void comm_sum(struct comm *comm, double *values, int64_t count) {
    reduce_words(comm, values, count, MPI_DOUBLE, MPI_SUM);
}

int comm_first_rank(struct comm *comm, bool condition) {
    double distance_from_end = condition ? comm->size - comm->rank : 0;
    comm_max(comm, &distance_from_end, 1);
    return distance_from_end > 0 ? comm->size - (int)distance_from_end : -1;
}

int comm_node(const struct comm *comm) {
    int lowest = comm->rank;
    if (comm->size == 1)
        return lowest;
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL, &node);
    MPI_Bcast(&lowest, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    return lowest;
}
