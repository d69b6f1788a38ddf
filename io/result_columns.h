// One dataset of a job's results.
//
// A shard's datasets have their full shapes, but room only for its own problems. Where those are some of a
// job's, they lie in a dataset `shard_NAME`, and NAME is a virtual view that is blank elsewhere.
#pragma once

#include "io/hdf.h"

#define SHARD_PREFIX "shard_"

struct shape {
    int axes;
    hsize_t sizes[MAX_AXES];
};

// If `held` is only some of the job's problems, they are the first axis.
struct column {
    const char *name;
    hid_t type;
    struct shape shape;
    int64_t problem_bytes;
    struct range held;
    enum { HELD_ALL, HELD_SOME, HELD_NONE } extent;
};

struct column column_of_output(const struct job_record *record, int output);
struct column column_of_parameter(const struct job_record *record, int input);
struct column column_per_problem(const struct job_record *record, const char *name, hid_t type);
struct column column_of_one_value(const char *name, hid_t type);

// The dataset that has the values, unless none are held; and the one of full shape, unless all are.
hid_t column_create_stored(hid_t reserved, hid_t group, const struct column *column);
bool column_create_view(hid_t group, const char *job_path, const struct column *column);

// These give the offset at which problem 0 lies, or would if it were held. The first creates whichever of the
// above the column needs, and the second checks that an existing file has just that.
bool column_reserve(hid_t reserved, hid_t group, const char *job_path, struct column column, int64_t *offset);
bool column_find(hid_t group, int64_t file_bytes, struct column column, int64_t *offset);
