// One dataset of a job's results.
//
// A shard's datasets have their full shapes, but room only for its own problems. Where those are some of a
// job's, they lie in a dataset `shard_NAME`, and NAME is a virtual view that is blank elsewhere.
#pragma once

#include "io/h5/skeleton.h"
#include "io/result/answers.h"

#define SHARD_PREFIX "shard_"

struct column {
    const char *name; // NULL if the job has no such dataset
    hid_t type;
    int axes, batch_axes; // the latter come first
    int64_t shape[MAX_AXES];
    int64_t problem_bytes;
    struct range held;
    enum { HELD_ALL, HELD_SOME, HELD_NONE } extent;
};

// NULL if the kind lacks it.
const char *result_array_name(const struct schema *schema, int array);

// Of one of those that every job has, from RESULT_STATUS on. It stays open.
hid_t result_array_type(int array);

struct column column_of(const struct job_record *record, int array);

// The dataset that has the values, unless none are held.
struct strbuf column_stored_name(const struct column *column);
int column_stored_shape(const struct column *column, hsize_t shape[MAX_AXES]);

// The one of full shape, if that is another.
bool column_create_view(hid_t group, const char *job_path, const struct column *column);

// Where problem 0 would lie, given where the stored dataset starts.
static inline int64_t column_origin(const struct column *column, int64_t offset) {
    return offset - column->held.first * column->problem_bytes;
}

// These give that. The second checks that an existing dataset is just what the first makes.
int64_t column_reserve(struct skeleton *skeleton, const struct column *column);
bool column_find(const struct column *column, const struct item *stored, int64_t file_bytes, int64_t *origin);

// The scalar outputs of a pending problem are blank, so that a table of them shows no plausible 0, and it has
// no cause. Its arrays are not, since writing those twice would double the cost of many a run.

// Where problem 0's status, scalar outputs and cause lie in a result file, in bytes.
struct scalar_places {
    int64_t status;
    int count;
    struct scalar_place {
        int64_t offset, size;
        uint8_t blank;
    } outputs[MAX_OUTPUTS + 1];
};

// Blanks those of the pending ones among the problems. They may hold zeros from an earlier release, or values
// whose status never followed. It writes only where it must. Returns 0, or the error's number.
int blank_pending_scalars(int descriptor, const struct scalar_places *places, struct range problems);
