// Writes a sweep of generated problems: every combination of the values in its lists.
#pragma once

#include "cli/authoring.h"
#include "jobs/common/tools/tools.h"
#include "util/hash.h"

// A sweep's lists. Later ones vary faster, so that jobs with the same arrays follow each other.
enum {
    SWEEP_SEED,
    SWEEP_OPTIONS,
    SWEEP_PARAMETERS = SWEEP_OPTIONS + MAX_OPTIONS,
    SWEEP_LISTS = SWEEP_PARAMETERS + MAX_PARAMETERS
};

struct sweep_list {
    uint64_t *values; // no two alike; of a choice or a shape, its index
    int64_t count;    // 0 if there is no value
    bool is_given;    // and so is part of the jobs' names
};

// What lies along a job's batch axis, where there is a list of moduli or capacities. The other makes jobs,
// unless both are the axes of a grid.
enum sweep_batch { BATCH_AUTO, BATCH_COUNT, BATCH_LIST, BATCH_GRID };

struct sweep {
    const struct kind *kind;
    struct job_record record; // the schema and the outputs
    struct sweep_list lists[SWEEP_LISTS];
    struct extents *shapes;
    int64_t count; // problems per combination; 0 for one, without a batch axis
    enum sweep_batch batch;
};

struct sweep_job {
    struct gen_spec spec; // its record points to `path`
    struct strbuf path;
    uint64_t seed;
    struct hash key;        // of all that the draws depend on, but for a problem's index
    struct range instances; // the indices of its problems
    bool has_batch_axis;    // its arrays do
    bool repeats_arrays;    // of the job before
    // The inputs that are parameters: one value, or all of a list as the job's batch.
    struct sweep_list given_inputs[MAX_INPUTS];
};

// sweep_lists.c: each reports a text that is not such a list, and drops repeats. The caller frees the values,
// after a failure too.

// A list of shapes goes into sweep->shapes.
bool parse_parameter_list(const struct parameter *parameter, const char *text, struct sweep *sweep,
                          struct sweep_list *list);

bool parse_option_list(const struct option_field *option, const char *text, struct sweep_list *list);

// jobs.c: the jobs that a sweep falls into.

// Saturates.
int64_t sweep_job_count(const struct sweep *sweep);

// Reports why there can be no such job, in a file of that name.
bool sweep_job_at(const struct sweep *sweep, const char *file, int64_t index, struct sweep_job *job);

// The input that a parameter becomes, or -1.
int parameter_input(const struct schema *schema, const struct parameter *parameter);

// "256", "1e12", "0.25", "float32" or "64x1000"
struct strbuf parameter_text(const struct parameter *parameter, uint64_t value,
                             const struct extents *extents);

// generation.c

// Opens the file and writes all jobs. Unless a stop is requested, it reports why it fails.
bool generate(const struct sweep *sweep, struct new_file *file);
