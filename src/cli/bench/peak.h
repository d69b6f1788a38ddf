// The best rates of the hardware at hand.
#pragma once

#include "comm/comm.h"
#include "core/backend.h"
#include "jobs/common/tools/bench_table.h"

// Collective. Operations, or bytes read and written, per second, of all ranks at once. After reporting a
// fault it returns 0.
double peak_measure(struct backend *backend, struct comm *world, enum peak peak, int64_t shrink);
