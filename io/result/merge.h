// Joining the result files of --shard runs into the file that one run would have written.
#pragma once

#include "io/result/file.h"

struct merge_request {
    char *const *shard_paths;
    int64_t shard_count;
    const char *path;
    bool replace;
    struct provenance provenance; // without ranks and devices, which the shards give
    const struct catalogue *catalogue;
};

struct merge_outcome {
    int64_t problems;
    int64_t by_status[FINAL_STATUSES];
};

// If it fails it has reported why, and has written nothing.
bool merge_shards(const struct merge_request *request, struct merge_outcome *outcome);
