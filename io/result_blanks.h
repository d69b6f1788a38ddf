// The scalar outputs of a pending problem are blank, so that a table of them shows no plausible 0. Its arrays
// are not, since writing those twice would double the cost of many a run.
#pragma once

#include "base/job.h"

// Where problem 0's status and scalar outputs lie in a result file, in bytes.
struct scalar_places {
    int64_t status;
    int count;
    struct scalar_place {
        int64_t offset, size;
    } outputs[MAX_OUTPUTS];
};

// Blanks those of the pending ones among the problems. They may hold zeros from an earlier release, or values
// whose status never followed. It writes only where it must. Returns 0, or the error's number.
int blank_pending_scalars(int descriptor, const struct scalar_places *places, struct range problems);
