// The HDF5 structure of a result file: every group, attribute and dataset, with no results in it yet.
#pragma once

#include "io/h5/hdf.h"
#include "io/result/answers.h"

#define FORMAT_ATTRIBUTE "format_version"
#define RELEASE_ATTRIBUTE "quintet_version"
#define DIGEST_ATTRIBUTE "quintet_input_digest"
#define OUTLINE_ATTRIBUTE "quintet_outline_digest"
#define SHARD_ATTRIBUTE "quintet_shard"
#define HELD_ATTRIBUTE "quintet_shard_problems"

// Where problem 0 of a job lies in the file, or would if the file held it, in bytes.
struct job_offsets {
    int64_t arrays[RESULT_ARRAYS];
    int64_t group; // its address, while the file is laid out
};

// The disk space that a job's values need in this run.
int64_t result_layout_bytes(const struct job_record *record);

// How many problems the file has room for.
int64_t result_layout_problems(const struct problem_file *problems);

// Writes the lock's draft, and fills in one job_offsets per job. Unless a stop is overdue, it
// reports why it fails.
bool result_layout_write(const struct result_request *request, int descriptor, struct problem_file *problems,
                         const struct provenance *provenance, const struct digest *digest,
                         struct job_offsets *offsets);

// The root attributes that every result file has. Returns false after an HDF5 error.
bool result_header_write(hid_t file, const struct provenance *provenance, const struct digest *digest);

// The lock's draft, which is an HDF5 file already, open for writing; or a negative number, after saying why.
hid_t result_layout_open(const struct output_lock *output_lock, bool has_views);
