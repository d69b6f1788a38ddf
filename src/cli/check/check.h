// Telling what a run of a problem file would find and take, without running it.
#pragma once

#include "runtime/devices.h"
#include "runtime/placement.h"

enum { MOST_CHECKED_RANKS = 1 << 14 };

struct check_settings {
    const char *problem_path;
    // What the run is assumed to have.
    int ranks;
    int threads; // of each rank, or 0 for a share of this machine's
    enum device_choice device;
    enum distribution distribution;
    int64_t memory_limit; // or 0

    bool skips_values, lists_all;
};

enum exit_code check_file(const struct check_settings *settings);
