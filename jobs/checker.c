#include "jobs/kind.h"

int64_t elimination_host_bytes(const struct job *job) {
    const int64_t per_line = 128; // of pivots, scales and norms
    return size_mul(size_add(job->inputs[0].rows, job->inputs[0].cols), per_line);
}

struct working_set elimination_working_set(struct workload workload) {
    const struct job *job = workload.job;
    int64_t most_in_flight = workload.on_gpu ? GPU_IN_FLIGHT : workload.threads;
    int64_t in_flight =
        array_elements(&job->inputs[0]) <= IN_FLIGHT_ELEMENTS ? min_size(most_in_flight, workload.count) : 1;
    int64_t each = kind_of(job)->spanning_bytes(job, 1);
    // Small matrices are copied many at a time. Larger ones pass through tiles, of which each has its own.
    int64_t copies = min_size(size_mul(each, workload.count), CHUNK_BYTES);
    int64_t tiles = STAGING_BUFFERS * min_size(each, STAGING_BYTES);
    return (struct working_set){
        .backend = size_mul(in_flight, each),
        .host = size_add(size_mul(in_flight, size_add(elimination_host_bytes(job), tiles)), copies)};
}
