#pragma once

#include "jobs/kind.h"

// Goes through the batch's integers on the host, and rejects it at the first output that does not fit.
// `call` is the one whose kernel reported an overflow.
void scan_reject_overflow(struct backend *backend, const struct batch *batch, struct scan_call call);
