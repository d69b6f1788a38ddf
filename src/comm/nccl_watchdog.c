#include "comm/nccl_watchdog.h"

#ifdef QUINTET_HAS_NCCL

#include <unistd.h>

enum { REHEARSAL_BYTES = 1 << 20, STARTING_MICROSECONDS = 200, WATCHING_MICROSECONDS = 20000 };

struct rehearsal {
    cudaStream_t stream;
    void *buffer;
};

void nccl_insist(ncclResult_t result) {
    if (result != ncclSuccess)
        comm_abort(strbuf_format("NCCL failed: %s", ncclGetErrorString(result)).text);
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
            nccl_insist(background_error(link));
}

void *nccl_watchdog(void *context) {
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

#endif
