// Problems that differ only in their right-hand sides share one elimination. They are "folded": it sees their
// sides, and the outputs that depend on those, side by side as the columns of one problem. Its other outputs
// hold for them all.
#pragma once

#include "jobs/common/kind.h"

enum { MOST_FOLDED = 1 << 16 };

// How many problems it takes to outweigh the elimination itself; 1 if the job cannot be folded.
int64_t job_fold(const struct job *job);

bool job_is_foldable(const struct job *job);

static inline bool output_is_folded(const struct job *job, int output) {
    return kind_of(job)->outputs_of_sides >> output & 1;
}

// Runs the kind's run_collective on a foldable job's problems, on this rank alone.
void batch_run_folded(struct backend *backend, const struct batch *batch);

// The problems that it folds at a time, and its copies of their arrays.
int64_t folded_count(struct workload workload);
int64_t folded_bytes(struct workload workload);
