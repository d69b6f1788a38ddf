// NCCL's block operations are a module, so that NCCL and CUDA are loaded only by a run that uses them.
//
// Transfers join the back end's current stream and return at once. They run one at a time, in the order of
// their calls. A pair of ranks is connected beforehand only for sending to rank 0; others wait for each other
// once.
#pragma once

#include "comm/comm.h"
#include "util/strbuf.h"

#define NCCL_MODULE_FILE "quintet-nccl-" QUINTET_VERSION ".so"
#define NCCL_MODULE_SYMBOL "quintet_nccl_module"

struct nccl_module {
    // As nccl_connect, but sets only comm->connection. Any later error goes to `end_job`, from any thread.
    bool (*connect)(struct comm *comm, void (*end_job)(const char *cause), int64_t *bytes,
                    struct strbuf *why);
    struct block_ops blocks;
};

// Collective. `cause` is NULL on the ranks that have none; `why` gets the first.
static inline bool nccl_all_are_sound(struct comm *comm, const char *cause, struct strbuf *why) {
    int first = comm_first_rank(comm, cause != NULL);
    if (first < 0)
        return true;
    *why = strbuf_format("NCCL does not start on rank %d: %s", first, cause ? cause : "");
    comm_broadcast(comm, first, why, sizeof *why);
    return false;
}
