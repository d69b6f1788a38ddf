// The best rates of the hardware at hand.
#pragma once

#include "base/backend.h"
#include "comm/comm.h"
#include "jobs/bench/table.h"

// Collective. Operations, or bytes read and written, per second, of all ranks at once. After reporting a
// fault it returns 0.
double ceiling_measure(struct backend *backend, struct comm *world, enum ceiling ceiling, int64_t shrink);
