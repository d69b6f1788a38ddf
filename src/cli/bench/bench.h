// Timing the kinds' benchmark rows against what the hardware can do.
#pragma once

#include "runtime/devices.h"

enum { MAX_BENCH_REPEATS = 1000 };

struct bench_settings {
    enum device_choice device;
    enum transport transport;
    uint64_t kinds;     // a bit for each index in the registry
    const char **globs; // a row's name must match one of them, if there are any
    int glob_count;
    int repeats; // 0 leaves it to each row's speed
    int64_t shrink;
    bool huge, json;
};

// Collective.
enum exit_code run_bench(struct comm *world, const struct bench_settings *settings);
