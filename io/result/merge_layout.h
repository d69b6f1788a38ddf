// The structure of a merged file, which is that of any of its shards with room for everything.
#pragma once

#include "io/result/causes.h"
#include "io/result/header.h"
#include "io/result/settings.h"

struct merged_dataset {
    char name[32];
    int64_t offset, elements, element_bytes;
    int axes;
};

struct merged_job {
    char *path;
    struct result_settings settings;
    int64_t problems;
    int64_t copied; // problems so far
    struct job_seconds seconds;
    int dataset_count;
    struct merged_dataset *datasets;
};

struct merged_layout {
    struct merged_job *jobs;
    int64_t job_count, value_bytes;
    struct cause_table causes;
};

// Writes the lock's draft, or reports why not. The layout must be freed whatever this returns.
bool merged_layout_write(struct merged_layout *layout, const struct output_lock *output_lock,
                         const char *shard_path, const struct provenance *provenance,
                         const struct catalogue *catalogue);
void merged_layout_free(struct merged_layout *layout);
