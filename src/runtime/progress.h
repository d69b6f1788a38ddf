// Telling the user how far a run is: by a bar on a terminal, and elsewhere by a line now and then.
#pragma once

#include "runtime/queue.h"

#include <stdatomic.h>

struct progress {
    int64_t problems; // with those of earlier runs
    double weight;    // of what this run has to do

    // One thread at a time moves these on.
    _Atomic int64_t finished;
    _Atomic double weight_done;
};

// A thread that does the telling.
struct reporter {
    struct ticker ticker;
    const struct progress *progress;
    int64_t finished_at_start;
    bool on_terminal;
    double started_at, next_line_after;
};

// These return whether the thread has started.
bool reporter_follow_solving(struct reporter *reporter, const struct progress *progress);
bool reporter_follow_stages(struct reporter *reporter); // those of util/stage.h

// It takes a reporter that is all zeros, too.
void reporter_stop(struct reporter *reporter);
