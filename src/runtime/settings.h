// What the user asks of a run.
#pragma once

#include "io/result/file.h"
#include "runtime/devices.h"
#include "runtime/plan.h"

struct run_settings {
    const char *problem_path, *result_path;
    const char *trace_path; // or NULL
    enum device_choice device;
    enum distribution distribution;
    enum transport transport;
    bool force, resume, verifies;
    struct shard shard;
    const char **patterns; // of the jobs to run
    int pattern_count;
    const char **old_paths; // of the results whose answers are reused
    int old_count;
    double time_limit;    // in seconds from `start`, or 0
    int64_t memory_limit; // or 0
    double start;         // of the process, by clock_seconds
    const char *command_line;
};
