// The two phases of a run. `books` is used on rank 0 only.
#pragma once

#include "comm/comm.h"
#include "run/books.h"

// The batches. Rank 0 deals while every other rank follows. Dealing fails, with a message, if
// some rank cannot start its threads.
bool deal_batches(struct comm *world, struct backend *backend, struct books *books);
void follow_batches(struct comm *world, struct backend *backend);

// Collective. The problems that stream to rank 0 or span ranks, one at a time, on the main threads.
void run_spanning_problems(struct comm *world, struct backend *backend, struct books *books);
