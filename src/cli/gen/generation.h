// Writes a sweep of generated problems: every combination of the values in its lists.
#pragma once

#include "jobs/common/tools/tools.h"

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

// What lies along a job's batch axis, where there is a list of moduli or capacities. The other makes jobs.
enum sweep_batch { BATCH_AUTO, BATCH_COUNT, BATCH_LIST };

struct sweep {
    const struct kind *kind;
    struct job_record record; // the schema and the outputs
    struct sweep_list lists[SWEEP_LISTS];
    struct extents *shapes;
    int64_t count; // problems per combination; 0 for one, without a batch axis
    enum sweep_batch batch;
};

struct generation_outcome {
    int64_t jobs, problems, bytes;
};

// It leaves nothing if it fails or is stopped, and says why.
bool generate(const struct sweep *sweep, const char *path, bool replace, struct generation_outcome *outcome);
