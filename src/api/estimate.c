// Rough times of a job, for choosing a device.
#include "api/objects.h"

static double host_bytes(const quintet_job *job) {
    double bytes = 0;
    for (const struct array *array = job->call.inputs; array < job->call.inputs + MAX_INPUTS; array++)
        bytes += array->on_gpu ? 0 : (double)array_count(array) * array->type.bytes;
    for (const struct array *array = job->call.outputs; array < job->call.outputs + MAX_OUTPUTS; array++)
        bytes += array->on_gpu ? 0 : (double)array_count(array) * array->type.bytes;
    return bytes;
}

static bool fits(const struct backend *backend, const struct job *job) {
    struct memory_use use = memory_use_of((struct workload){job, 1, 1, backend->threads, backend->is_gpu});
    int64_t arrays = size_add(job_input_bytes(job), job_output_bytes(job));
    return size_add(use.backend, backend->is_gpu ? arrays : use.host) <= backend->memory_limit;
}

quintet_forecast quintet_estimate(const quintet_job *prepared) {
    const struct backend *backend = &prepared->context->backend;
    const struct job *job = &prepared->record.job;
    const struct kind *kind = kind_of(job);
    double operations = kind->cost(job) * (double)job->count;
    double cpu_threads = fmin(backend->threads, 1 + operations / CPU_OPERATIONS_PER_THREAD);
    double bytes = host_bytes(prepared);
    // Pivots are chosen one after another, whatever else goes on at the same time.
    double pivots = kind->cost_model ? kind->cost_model(job, true).pivots : 0;
    return (quintet_forecast){
        .cpu_seconds = pivots * CPU_COLUMN_SECONDS + operations / CPU_OPERATIONS_PER_SECOND / cpu_threads +
                       bytes / PAGEABLE_BYTES_PER_SECOND / 2,
        .gpu_seconds = GPU_CALL_SECONDS + pivots * GPU_COLUMN_SECONDS +
                       operations / GPU_OPERATIONS_PER_SECOND + bytes / PAGEABLE_BYTES_PER_SECOND,
        .may_take_longer = kind->is_unpredictable && kind->is_unpredictable(job),
        .fits = fits(backend, job)};
}
