// A watchdog thread starts, watches and ends a rank's NCCL communicator.
//
// NCCL's start-up blocks for ever if it fails on another rank, and a kernel spins for ever on a broken
// connection. So the main thread stays free to hear of the first, and the watchdog looks out for the second.
#include "comm/nccl/module.h"

#include "util/clock.h"

#include <nccl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { START_SECONDS = 180, END_SECONDS = 10, POLL_MICROSECONDS = 2000 };
enum { REHEARSAL_BYTES = 1 << 20, STARTING_MICROSECONDS = 200, WATCHING_MICROSECONDS = 20000 };

enum watchdog_stage { WATCHDOG_STARTING, WATCHDOG_WATCHING, WATCHDOG_ENDED };
enum watchdog_order { WATCHDOG_STAY, WATCHDOG_CLOSE, WATCHDOG_GIVE_UP };

struct nccl_link {
    int rank, ranks, ordinal;
    ncclUniqueId id;
    // One for all streams, since NCCL runs a communicator's operations in the order of their calls, whatever
    // their streams. Those of several could start in different orders on two GPUs, and wait for ever.
    ncclComm_t communicator;
    atomic_int stage, order;
    atomic_bool in_use; // from then on, an error ends the job
    atomic_bool failed; // in starting; set after `why`
    struct strbuf why;
    void (*end_job)(const char *cause);
};

struct rehearsal {
    cudaStream_t stream;
    void *buffer;
};

static void insist(const struct nccl_link *link, ncclResult_t result) {
    if (result != ncclSuccess)
        link->end_job(strbuf_format("NCCL failed: %s", ncclGetErrorString(result)).text);
}

static bool fail(struct nccl_link *link, const char *cause) {
    if (!link->failed) {
        link->why = strbuf_format("%s", cause);
        link->failed = true;
    }
    return false;
}

static bool nccl_ok(struct nccl_link *link, ncclResult_t result) {
    return result == ncclSuccess || fail(link, ncclGetErrorString(result));
}

static bool cuda_ok(struct nccl_link *link, cudaError_t error) {
    return error == cudaSuccess || fail(link, cudaGetErrorString(error));
}

static ncclResult_t background_error(const struct nccl_link *link) {
    ncclResult_t error = ncclSuccess;
    ncclResult_t result = ncclCommGetAsyncError(link->communicator, &error);
    return result == ncclSuccess ? error : result;
}

static bool completes(struct nccl_link *link, cudaStream_t stream) {
    while (link->order == WATCHDOG_STAY && nccl_ok(link, background_error(link))) {
        cudaError_t state = cudaStreamQuery(stream);
        if (state != cudaErrorNotReady)
            return cuda_ok(link, state);
        usleep(STARTING_MICROSECONDS);
    }
    return false;
}

static ncclResult_t send_to_first(const struct nccl_link *link, struct rehearsal rehearsal) {
    if (link->rank > 0)
        return ncclSend(rehearsal.buffer, REHEARSAL_BYTES, ncclUint8, 0, link->communicator,
                        rehearsal.stream);
    ncclResult_t result = ncclSuccess;
    for (int from = 1; from < link->ranks && result == ncclSuccess; from++)
        result = ncclRecv(rehearsal.buffer, REHEARSAL_BYTES, ncclUint8, from, link->communicator,
                          rehearsal.stream);
    return result;
}

// NCCL makes connections on first use, which waits for the other ranks, takes memory and may fail.
static bool rehearse(struct nccl_link *link, struct rehearsal rehearsal) {
    return nccl_ok(link, ncclBroadcast(rehearsal.buffer, rehearsal.buffer, REHEARSAL_BYTES, ncclUint8, 0,
                                       link->communicator, rehearsal.stream)) &&
           completes(link, rehearsal.stream) && nccl_ok(link, send_to_first(link, rehearsal)) &&
           completes(link, rehearsal.stream);
}

static bool start(struct nccl_link *link, struct rehearsal *rehearsal) {
    ncclComm_t started = NULL;
    if (!cuda_ok(link, cudaSetDevice(link->ordinal)) ||
        !cuda_ok(link, cudaStreamCreateWithFlags(&rehearsal->stream, cudaStreamNonBlocking)) ||
        !cuda_ok(link, cudaMalloc(&rehearsal->buffer, REHEARSAL_BYTES)) || link->order != WATCHDOG_STAY ||
        !nccl_ok(link, ncclCommInitRank(&started, link->ranks, link->id, link->rank)))
        return false;
    link->communicator = started;
    return link->order == WATCHDOG_STAY && rehearse(link, *rehearsal);
}

static void watch(struct nccl_link *link) {
    link->stage = WATCHDOG_WATCHING;
    for (; link->order == WATCHDOG_STAY; usleep(WATCHING_MICROSECONDS))
        if (link->in_use)
            insist(link, background_error(link));
}

// It does not touch the link once the stage is WATCHDOG_ENDED.
static void *run_watchdog(void *context) {
    struct nccl_link *link = context;
    struct rehearsal rehearsal = {0};
    if (start(link, &rehearsal))
        watch(link);
    if (link->communicator && link->order == WATCHDOG_CLOSE)
        ncclCommDestroy(link->communicator);
    else if (link->communicator)
        ncclCommAbort(link->communicator); // which also stops its kernels
    cudaFree(rehearsal.buffer);
    if (rehearsal.stream)
        cudaStreamDestroy(rehearsal.stream);
    link->stage = WATCHDOG_ENDED;
    return NULL;
}

// Starting on all ranks or on none.

static int64_t free_gpu_bytes(void) {
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    return (int64_t)free_bytes;
}

// Returns what went wrong, or NULL.
static const char *prepare(struct nccl_link *link, const struct comm *comm) {
    link->rank = comm->rank;
    link->ranks = comm->size;
    cudaError_t error = cudaGetDevice(&link->ordinal);
    if (error != cudaSuccess)
        return cudaGetErrorString(error);
    ncclResult_t result = comm->rank == 0 ? ncclGetUniqueId(&link->id) : ncclSuccess;
    return result == ncclSuccess ? NULL : ncclGetErrorString(result);
}

static bool await_watchdogs(struct comm *comm, const struct nccl_link *link, struct strbuf *why) {
    struct strbuf silence = strbuf_format("no answer in %d s", START_SECONDS);
    for (double start = clock_seconds();; usleep(POLL_MICROSECONDS)) {
        bool ready = link->stage == WATCHDOG_WATCHING;
        bool late = !ready && clock_seconds() - start > START_SECONDS;
        if (!nccl_all_are_sound(comm, link->failed ? link->why.text : late ? silence.text : NULL, why))
            return false;
        if (comm_first_rank(comm, !ready) < 0)
            return true;
    }
}

// A watchdog that NCCL still holds up is left behind, with its link.
static void dismiss(struct nccl_link *link, enum watchdog_order order) {
    link->order = (int)order;
    for (double start = clock_seconds(); clock_seconds() - start < END_SECONDS; usleep(POLL_MICROSECONDS)) {
        if (link->stage == WATCHDOG_ENDED) {
            free(link);
            return;
        }
    }
}

static bool connect_all(struct comm *comm, void (*end_job)(const char *cause), int64_t *bytes,
                        struct strbuf *why) {
    int64_t free_before = free_gpu_bytes();
    struct nccl_link *link = calloc(1, sizeof *link);
    if (!nccl_all_are_sound(comm, link ? prepare(link, comm) : "out of memory", why) || !link) {
        free(link);
        return false;
    }
    comm_broadcast(comm, 0, &link->id, sizeof link->id);
    link->end_job = end_job;
    pthread_t watchdog;
    if (pthread_create(&watchdog, NULL, run_watchdog, link) == 0) {
        pthread_detach(watchdog);
    } else {
        link->why = strbuf_format("cannot start a thread");
        link->failed = true;
        link->stage = WATCHDOG_ENDED;
    }
    if (!await_watchdogs(comm, link, why)) {
        dismiss(link, WATCHDOG_GIVE_UP);
        return false;
    }
    *bytes = max_size(free_before - free_gpu_bytes(), 0);
    link->in_use = true;
    comm->connection = link;
    return true;
}

static void disconnect_all(struct comm *comm) {
    struct nccl_link *link = comm->connection;
    link->in_use = false;
    comm_rest(comm); // or a slow rank could take another's leaving for an error
    dismiss(link, WATCHDOG_CLOSE);
    comm->connection = NULL;
}

// Each transfer is one NCCL group, on the current stream. A block with gaps goes row by row.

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
            insist(link, ncclSend(data, bytes, ncclUint8, peer, link->communicator, stream));
        else if (operation == RECEIVE)
            insist(link, ncclRecv(data, bytes, ncclUint8, peer, link->communicator, stream));
        else
            insist(link, ncclBroadcast(data, data, bytes, ncclUint8, peer, link->communicator, stream));
    }
}

static void transfer(const struct nccl_link *link, const struct backend *backend, enum operation operation,
                     int peer, struct matrix m) {
    insist(link, ncclGroupStart());
    add_to_group(link, backend, operation, peer, m);
    insist(link, ncclGroupEnd());
}

static void send_block(struct comm *comm, struct backend *backend, int to, struct matrix m) {
    transfer(comm->connection, backend, SEND, to, m);
}

static void receive_block(struct comm *comm, struct backend *backend, int from, struct matrix m) {
    transfer(comm->connection, backend, RECEIVE, from, m);
}

static void broadcast_block(struct comm *comm, struct backend *backend, int root, struct matrix m) {
    transfer(comm->connection, backend, BROADCAST, root, m);
}

static void gather_rows(struct comm *comm, struct backend *backend, struct matrix stack,
                        const int64_t *rows_of_rank) {
    const struct nccl_link *link = comm->connection;
    insist(link, ncclGroupStart());
    int64_t first = 0;
    for (int rank = 0; rank < comm->size; first += rows_of_rank[rank++])
        add_to_group(link, backend, BROADCAST, rank, matrix_rows(stack, first, rows_of_rank[rank]));
    insist(link, ncclGroupEnd());
}

__attribute__((visibility("default")))
const struct nccl_module quintet_nccl_module = {.connect = connect_all,
                                                .blocks = {.send = send_block,
                                                           .receive = receive_block,
                                                           .broadcast = broadcast_block,
                                                           .gather_rows = gather_rows,
                                                           .disconnect = disconnect_all}};
