// What the two halves of merging share.
#pragma once

#include "io/result/merge.h"
#include "io/result/reader.h"
#include "io/result/shard_set.h"

struct merged_dataset {
    char name[32];
    int64_t offset, elements, element_bytes;
    int axes;
    bool is_text;
};

struct merged_job {
    char *path; // the model owns it
    struct result_settings settings;
    int64_t problems;
    int64_t group, causes, digests; // where they lie; the last may be 0, for none
    int64_t copied;                 // problems so far
    struct job_seconds seconds;
    int dataset_count;
    struct merged_dataset *datasets;
};

struct merger {
    struct output_lock output_lock;
    struct shard_set set;
    struct result_reader *model; // the first shard
    struct merged_job *jobs;     // as many as that lists
    int64_t value_bytes, copied_bytes;
    struct text_heap heap;
    int descriptor;
    uint8_t *buffer; // of STAGING_BYTES
    struct merge_outcome *outcome;
};

// Writes the draft's structure, and fills in the jobs. It reports why it fails.
bool merger_lay_out(struct merger *merger, const struct provenance *provenance);
