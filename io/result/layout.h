// The HDF5 structure of a result file: every group, attribute and dataset, with no results in it yet.
#pragma once

#include "io/h5/hdf.h"
#include "io/result/causes.h"
#include "io/result/file.h"

#define FORMAT_ATTRIBUTE "format_version"
#define RELEASE_ATTRIBUTE "quintet_version"
#define DIGEST_ATTRIBUTE "quintet_input_digest"
#define SHARD_ATTRIBUTE "quintet_shard"
#define HELD_ATTRIBUTE "quintet_shard_problems"

// Where problem 0 of a job lies in the file, or would if the file held it, in bytes.
struct job_offsets {
    int64_t outputs[MAX_OUTPUTS];
    int64_t status, seconds;
};

// The disk space that a job's values need in this run.
int64_t result_layout_bytes(const struct job_record *record);

// How many problems the file has room for.
int64_t result_layout_problems(const struct problem_file *problems);

// Writes the lock's draft, and fills in the table and one job_offsets per job. Unless a stop is overdue, it
// reports why it fails.
bool result_layout_write(const struct result_request *request, struct problem_file *problems,
                         const struct provenance *provenance, const struct digest *digest,
                         struct cause_table *causes, struct job_offsets *offsets);

// The root attributes that every result file has. Returns false after an HDF5 error.
bool result_header_write(hid_t file, const struct provenance *provenance, const struct digest *digest);

// The caller closes these.
hid_t result_status_type(void);
hid_t result_seconds_type(void);

// The lock's draft as an empty HDF5 file; or a negative number, after saying why.
hid_t result_layout_create(const struct output_lock *output_lock, bool has_views);
