// Rank 0's reads and writes, by tiles, for one problem that streams or for several that are folded.
#pragma once

#include "runtime/run_state.h"

struct file_access {
    struct comm *world;
    struct run_state *state;
    struct job_record *record;
    struct statuses *statuses;
    double weight_before; // that the run had done when these problems began
    void *scratch;        // for a tile
};

// For a block_io, whose context is a file_access.
bool file_access_read(void *context, int input, struct tile tile, void *data);
bool file_access_write(void *context, int output, struct tile tile, const void *data);
