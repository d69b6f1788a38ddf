// The HDF5 structure of a result file: every group, attribute and dataset, with no results in it yet.
#pragma once

#include "io/result_file.h"

// Where a job's contiguous datasets start in the file, in bytes.
struct job_offsets {
    int64_t outputs[MAX_OUTPUTS];
    int64_t status, seconds;
};

// The bytes of raw data that a job adds.
int64_t result_layout_bytes(const struct job_record *record);

// Writes the file `path`, which messages call `shown_path`, and fills in one job_offsets per job.
bool result_layout_write(const char *path, const char *shown_path, struct problem_file *problems,
                         const struct provenance *provenance, struct job_offsets *offsets);
