#include "run/plan.h"

#include "jobs/kind.h"

#include <inttypes.h>

static int64_t problem_bytes(const struct job *job) {
    return size_add(job_input_bytes(job), job_output_bytes(job));
}

static bool is_large(const struct job *job) {
    return kind_of(job)->run_collective && problem_bytes(job) > CHUNK_BYTES;
}

static bool should_span(const struct job *job, const struct backend *backend, int ranks,
                        enum distribution distribution, int64_t large_problems) {
    if (!kind_of(job)->run_collective)
        return false;
    if (ranks == 1 && is_large(job)) // it then streams from the file to the device
        return true;
    if (distribution == DISTRIBUTE_ALWAYS) // a matrix of one row block would land on one rank anyway
        return job->count == 1 || job->inputs[0].rows > ROW_BLOCK;
    if (distribution == DISTRIBUTE_NEVER || !is_large(job))
        return false;
    bool fits_one_rank =
        size_add(kind_of(job)->spanning_bytes(job, 1), problem_bytes(job)) <= backend->memory_limit &&
        problem_bytes(job) <= backend->host_memory_limit;
    return large_problems < ranks || !fits_one_rank;
}

static int64_t chunk_size(const struct job *job, const struct backend *backend, int ranks) {
    int64_t bytes = size_add(job_output_bytes(job), 1);
    for (int input = 0; input < MAX_INPUTS; input++)
        if (job->inputs[input].batched)
            bytes = size_add(bytes, array_bytes(&job->inputs[input]));
    int64_t most_by_bytes = min_size(CHUNK_BYTES, RING_BYTES / (2 * ranks + 2)) / bytes;

    double operations = backend->is_gpu ? GPU_CHUNK_OPERATIONS : CPU_CHUNK_OPERATIONS * backend->threads;
    double most_by_cost = fmax(operations / (kind_of(job)->cost(job) + 100), backend->threads);
    double for_balance = ranks > 1 ? ceil((double)job->count / (4.0 * ranks)) : (double)job->count;
    double size = fmin(most_by_cost, fmax(for_balance, most_by_cost / CHUNK_SHRINK_LIMIT));
    return clamp_size((int64_t)size, 1, clamp_size(most_by_bytes, 1, MOST_CHUNK_PROBLEMS));
}

void plan_jobs(const struct problem_file *problems, const struct backend *backend, int ranks,
               enum distribution distribution, struct job_plan *plans) {
    int64_t large_problems = 0;
    for (int64_t i = 0; i < problems->job_count; i++)
        if (is_large(&problems->jobs[i].job))
            large_problems = size_add(large_problems, problems->jobs[i].job.count);
    for (int64_t i = 0; i < problems->job_count; i++) {
        const struct job *job = &problems->jobs[i].job;
        struct job_plan *plan = &plans[i];
        *plan = (struct job_plan){.spans = should_span(job, backend, ranks, distribution, large_problems)};
        if (plan->spans)
            continue;
        plan->pieces = kind_of(job)->piece_count ? kind_of(job)->piece_count(job) : 1;
        plan->chunk = chunk_size(job, backend, ranks);
        plan->tasks = plan->pieces > 1 ? plan->pieces : ceil_div(job->count, plan->chunk);
    }
}

static struct phrase describe_inputs(const struct job_record *record) {
    struct phrase inputs = {""};
    for (int i = 0; i < MAX_INPUTS; i++) {
        const struct source *source = &record->sources[i];
        if (source->present && source->axes > 0)
            phrase_append(&inputs, "%s %s, ", record->schema->inputs[i].name,
                          phrase_shape(source->axes, source->shape).text);
    }
    return inputs;
}

void plan_report(const struct problem_file *problems, const struct job_plan *plans, int ranks) {
    enum { MOST_LISTED = 40 };
    int64_t unlisted_column_major = 0;
    for (int64_t i = 0; i < problems->job_count; i++) {
        const struct job_record *record = &problems->jobs[i];
        if (i >= MOST_LISTED) {
            unlisted_column_major += record->job.column_major;
            continue;
        }
        struct phrase division = plans[i].spans
                                     ? phrase_format("row blocks over %s", phrase_count(ranks, "rank").text)
                                     : phrase_count(plans[i].tasks, plans[i].pieces > 1 ? "piece" : "chunk");
        report_info("%s: %s, %s, %sorder %s, in %s", record->path, record->schema->kind,
                    phrase_count(record->job.count, "problem").text, describe_inputs(record).text,
                    record->job.column_major ? "F" : "C", division.text);
    }
    if (problems->job_count > MOST_LISTED)
        report_info("and %s, %" PRId64 " of them in order F",
                    phrase_count(problems->job_count - MOST_LISTED, "more job").text, unlisted_column_major);
}
