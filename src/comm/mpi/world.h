// The communicator of all the ranks that a launcher has started. Only the program has this, not the library.
#pragma once

#include "comm/comm.h"
#include "util/strbuf.h"

// Collective. Starts MPI only under a launcher. Where ranks cannot work together, one says why, and all exit
// with code 2.
struct comm comm_start(void);
void comm_stop(void);

// Prints the cause from this rank, and ends the whole job with exit code 1. It is for faults that would leave
// other ranks waiting for ever, so any thread may call it.
_Noreturn void comm_abort(const char *cause);

// A notice is an empty message. Neither side waits: with none to take, the sender's rank comes back as -1.
void comm_notify(int to, enum comm_tag tag);
int comm_take_notice(const struct comm *comm, enum comm_tag tag);

// Ranks call this while they wait, so that a signal to any of them becomes a stop on rank 0.
void comm_relay_stop(struct comm *comm);

bool nccl_is_built_in(void);

// Collective, with each rank's GPU current. Loads NCCL, has it carry the blocks on every rank, and sets
// `bytes` to the GPU memory that went into it. Otherwise it returns false on every rank, with the same `why`.
bool nccl_connect(struct comm *comm, int64_t *bytes, struct strbuf *why);

// Collective, after nccl_connect has succeeded. Back to MPI.
void nccl_disconnect(struct comm *comm);

extern const struct message_ops mpi_messages;
extern const struct block_ops mpi_blocks;
