// The two phases of a run. `books` is used on rank 0 only.
#pragma once

#include "comm/comm.h"
#include "run/books.h"

// The batches, once per process. Rank 0 deals while every other rank follows. At a stop, a worker that is
// deep in a task is left behind. They then return false, and the process must end without closing the back
// end.
bool deal_batches(struct comm *world, struct backend *backend, struct books *books);
bool follow_batches(struct comm *world, struct backend *backend);

// Collective. The problems that stream to rank 0 or span ranks, one at a time, on the main threads.
void run_spanning_problems(struct comm *world, struct backend *backend, struct books *books);
