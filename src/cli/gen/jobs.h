// The jobs that a sweep falls into.
#pragma once

#include "cli/gen/generation.h"
#include "util/hash.h"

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

// Saturates.
int64_t sweep_job_count(const struct sweep *sweep);

// Reports why there can be no such job, in a file of that name.
bool sweep_job_at(const struct sweep *sweep, const char *file, int64_t index, struct sweep_job *job);

// The input of that name, or -1.
int parameter_input(const struct schema *schema, const struct parameter *parameter);

// "256", "1e12", "0.25", "float32" or "64x1000"
struct strbuf parameter_text(const struct parameter *parameter, uint64_t value,
                             const struct extents *extents);
