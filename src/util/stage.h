// How far this process is with a step other than solving. One thread moves it on, and any may look.
#pragma once

#include "util/portable.h"

struct stage {
    const char *activity; // "laying out"; NULL between stages
    const char *unit;     // "job"; NULL for bytes
    int64_t done, total;  // a total of 0 is not known
    double started_at;
};

// The texts must outlive the stage. It replaces the one before.
void stage_begin(const char *activity, const char *unit, int64_t total);
void stage_reach(int64_t done);
void stage_end(void);

struct stage stage_now(void);
