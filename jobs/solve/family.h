// Families, whose matrices are sums of `terms` times `coefficients`, and are formed in back-end memory.
#pragma once

#include "jobs/solve/fields.h"

static inline bool is_family(const struct job *job) {
    return job->inputs[SOLVE_TERMS].present;
}

// Gives `a` the shape that the family's matrices have, but leaves it absent.
bool family_validate(struct job_record *record, enum dtype type);

// The job that has those matrices as its input.
struct job family_formed(const struct job *job);

// Forms some matrices at a time, and gives them to the kind's run_batch.
void family_run_batch(struct backend *backend, const struct batch *batch);

// Collective. Returns this rank's rows of one problem's matrix, newly allocated.
struct matrix family_form_rows(const struct process_group *group, const struct job *job);

// Back-end memory per rank for the terms and the formed matrices.
int64_t family_bytes(struct workload workload);
