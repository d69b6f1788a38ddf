// The thread that starts, watches and ends a rank's NCCL communicator.
//
// NCCL's start-up blocks for ever if it fails on another rank, and a kernel spins for ever on a broken
// connection. So the main thread stays free to hear of the first, and the watchdog looks out for the second.
#pragma once

#include "comm/nccl_link.h"

#ifdef QUINTET_HAS_NCCL

#include <nccl.h>
#include <stdatomic.h>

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
};

// The thread's function, of a link. It does not touch that once the stage is KEEPER_ENDED.
void *nccl_watchdog(void *context);

// Ends the whole job unless the result is a success.
void nccl_insist(ncclResult_t result);

#endif
