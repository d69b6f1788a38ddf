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
static bool all_are_sound(struct comm *comm, const char *cause, struct phrase *why) {
    int first = comm_first_rank(comm, cause != NULL);
    if (first < 0)
        return true;
    *why = phrase_format("NCCL does not start on rank %d: %s", first, cause ? cause : "");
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

static bool await_keepers(struct comm *comm, const struct nccl_link *link, struct phrase *why) {
    struct phrase silence = phrase_format("no answer in %d s", START_SECONDS);
    for (double start = clock_seconds();; usleep(POLL_MICROSECONDS)) {
        bool ready = link->stage == KEEPER_WATCHING;
        bool late = !ready && clock_seconds() - start > START_SECONDS;
        if (!all_are_sound(comm, link->failed ? link->why.text : late ? silence.text : NULL, why))
            return false;
        if (comm_first_rank(comm, !ready) < 0)
            return true;
    }
}

// A keeper that NCCL still holds up is left behind, with its link.
static void dismiss(struct nccl_link *link, enum keeper_order order) {
    link->order = (int)order;
    for (double start = clock_seconds(); clock_seconds() - start < END_SECONDS; usleep(POLL_MICROSECONDS)) {
        if (link->stage == KEEPER_ENDED) {
            free(link);
            return;
        }
    }
}

bool nccl_connect(struct comm *comm, int64_t *bytes, struct phrase *why) {
    int64_t free_before = free_gpu_bytes();
    struct nccl_link *link = calloc(1, sizeof *link);
    if (!all_are_sound(comm, link ? prepare(link, comm) : "out of memory", why) || !link) {
        free(link);
        return false;
    }
    comm_broadcast(comm, 0, &link->id, sizeof link->id);
    pthread_t keeper;
    if (pthread_create(&keeper, NULL, nccl_keep, link) == 0) {
        pthread_detach(keeper);
    } else {
        link->why = phrase_format("cannot start a thread");
        link->failed = true;
        link->stage = KEEPER_ENDED;
    }
    if (!await_keepers(comm, link, why)) {
        dismiss(link, KEEPER_GIVE_UP);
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
    dismiss(comm->nccl, KEEPER_CLOSE);
    comm->nccl = NULL;
}

#endif
