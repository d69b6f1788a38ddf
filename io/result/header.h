// What a result file's root attributes say of the run that made it.
#pragma once

#include "io/h5/hdf.h"
#include "io/result/file.h"

struct result_header {
    hid_t file;
    struct digest digest;
    struct shard shard;
    struct range *held; // in a shard: per job, in the order of their paths
    int64_t job_count;  // likewise
    int64_t ranks;
    struct strbuf devices;
};

// Opens the file for reading, or reports why it is no result file that can be `used`, as in "resumed".
// If `used` is NULL, it needs no digest. The header must be closed whatever this returns.
bool result_header_open(struct result_header *header, const char *path, const char *used);
void result_header_close(struct result_header *header);

// These return false after an HDF5 error.
bool result_header_write(hid_t file, const struct provenance *provenance, const struct digest *digest);
bool result_header_write_shard(hid_t file, struct shard shard, const struct problem_file *problems);

// Whether a root attribute of this name is the file's own, rather than a root job's.
bool result_header_has(const char *attribute, bool is_shard);

// Whether an open file was written by a run or a merge, of whatever release.
bool result_header_exists(hid_t file);
