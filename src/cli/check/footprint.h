// The memory that a run would take, from its plan. These are upper estimates.
#pragma once

#include "runtime/plan.h"

// Of the largest rank, which is rank 0.
struct footprint {
    int64_t buffers;     // the ring of chunks, up to RING_BYTES
    int64_t working_set; // all else on the host
    int64_t gpu;
    bool is_open_ended; // a hard problem takes more, as far as the rank has it
};

static inline int64_t footprint_host_bytes(struct footprint footprint) {
    return size_add(footprint.buffers, footprint.working_set);
}

// Of a run of these jobs, which may be some of a file's, or one. `cache_limit` bounds the chunks of inputs.
struct footprint footprint_of(const struct job_record *records, const struct job_plan *plans, int64_t count,
                              const struct cluster *cluster, int64_t cache_limit);

// Warns if the job's problems might be too_large.
void footprint_warn_of_size(const struct job_record *record, const struct job_plan *plan,
                            const struct cluster *cluster);
