// Starting NCCL on all ranks or on none.
#include "comm/nccl_watchdog.h"

#ifdef QUINTET_HAS_NCCL

#include "util/clock.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { START_SECONDS = 180, END_SECONDS = 10, POLL_MICROSECONDS = 2000 };

bool nccl_is_built_in(void) {
    return true;
}

static int64_t free_gpu_bytes(void) {
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    return (int64_t)free_bytes;
}

// Collective. `cause` is NULL on the ranks that have none; `why` gets the first.
static bool all_are_sound(struct comm *comm, const char *cause, struct strbuf *why) {
    int first = comm_first_rank(comm, cause != NULL);
    if (first < 0)
        return true;
    *why = strbuf_format("NCCL does not start on rank %d: %s", first, cause ? cause : "");
    comm_broadcast(comm, first, why, sizeof *why);
    return false;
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
        if (!all_are_sound(comm, link->failed ? link->why.text : late ? silence.text : NULL, why))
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

bool nccl_connect(struct comm *comm, int64_t *bytes, struct strbuf *why) {
    int64_t free_before = free_gpu_bytes();
    struct nccl_link *link = calloc(1, sizeof *link);
    if (!all_are_sound(comm, link ? prepare(link, comm) : "out of memory", why) || !link) {
        free(link);
        return false;
    }
    comm_broadcast(comm, 0, &link->id, sizeof link->id);
    pthread_t watchdog;
    if (pthread_create(&watchdog, NULL, nccl_watchdog, link) == 0) {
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
    comm->nccl = link;
    return true;
}

void nccl_disconnect(struct comm *comm) {
    if (!comm->nccl)
        return;
    comm->nccl->in_use = false;
    comm_rest(comm); // or a slow rank could take another's leaving for an error
    dismiss(comm->nccl, WATCHDOG_CLOSE);
    comm->nccl = NULL;
}

#endif
