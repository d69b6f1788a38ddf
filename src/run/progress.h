// Telling the user how far a run is: by a bar on a terminal, and elsewhere by a line now and then.
#pragma once

#include "base/portable.h"

#include <stdatomic.h>

#define PROGRESS_SECONDS 0.2 // between calls of progress_show

struct progress {
    int64_t problems; // with those of earlier runs
    double weight;    // of what this run has to do

    // One thread at a time moves these on.
    _Atomic int64_t finished;
    _Atomic double weight_done;

    bool on_terminal;
    int64_t finished_at_start;
    double started_at, next_line_after;
};

// Once the first three fields are set.
void progress_start(struct progress *progress);
void progress_show(void *context); // a struct progress
void progress_end(void);
