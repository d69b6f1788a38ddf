// One dataset of a job's results.
//
// A shard's datasets have their full shapes, but room only for its own problems. Where those are some of a
// job's, they lie in a dataset `shard_NAME`, and NAME is a virtual view that is blank elsewhere.
#pragma once

#include "core/job.h"
#include "io/h5/hdf.h"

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
struct strbuf column_stored_name(const struct column *column);
hid_t column_create_stored(hid_t reserved, hid_t group, const struct column *column);
bool column_create_view(hid_t group, const char *job_path, const struct column *column);

// These give the offset at which problem 0 lies, or would if it were held. The first creates whichever of the
// above the column needs, and the second checks that an existing dataset is just that.
bool column_reserve(hid_t reserved, hid_t group, const char *job_path, struct column column, int64_t *offset);
bool column_find(const struct column *column, const struct item *stored, int64_t file_bytes, int64_t *offset);

// The scalar outputs of a pending problem are blank, so that a table of them shows no plausible 0. Its arrays
// are not, since writing those twice would double the cost of many a run.

// Where problem 0's status and scalar outputs lie in a result file, in bytes.
struct scalar_places {
    int64_t status;
    int count;
    struct scalar_place {
        int64_t offset, size;
        uint8_t blank;
    } outputs[MAX_OUTPUTS];
};

// Blanks those of the pending ones among the problems. They may hold zeros from an earlier release, or values
// whose status never followed. It writes only where it must. Returns 0, or the error's number.
int blank_pending_scalars(int descriptor, const struct scalar_places *places, struct range problems);
