#include "run/plan.h"

#include "jobs/kind.h"

#include <inttypes.h>

static int64_t chunk_size(const struct job *job, const struct cluster *cluster) {
    int ranks = cluster->ranks;
    int64_t bytes = size_add(job_output_bytes(job), 1);
    for (int input = 0; input < MAX_INPUTS; input++)
        if (job->inputs[input].batched)
            bytes = size_add(bytes, array_bytes(&job->inputs[input]));
    bool several_in_flight = cluster->on_gpu && kind_of(job)->run_collective;
    int64_t wanted_bytes = max_size(CHUNK_BYTES, several_in_flight ? size_mul(GPU_IN_FLIGHT, bytes) : 0);
    int64_t most_by_bytes = min_size(wanted_bytes, RING_BYTES / (2 * ranks + 2)) / bytes;

    double operations = cluster->on_gpu ? GPU_CHUNK_OPERATIONS : CPU_CHUNK_OPERATIONS * cluster->threads;
    double most_by_cost = fmax(operations / (kind_of(job)->cost(job) + 100), cluster->threads);
    double for_balance = ranks > 1 ? ceil((double)job->count / (4.0 * ranks)) : (double)job->count;
    double size = fmin(most_by_cost, fmax(for_balance, most_by_cost / CHUNK_SHRINK_LIMIT));
    return clamp_size((int64_t)size, 1, clamp_size(most_by_bytes, 1, MOST_CHUNK_PROBLEMS));
}

bool plan_jobs(const struct problem_file *problems, const struct cluster *cluster,
               enum distribution distribution, struct job_plan *plans) {
    struct backlog backlog = {0};
    for (int64_t i = 0; i < problems->job_count; i++)
        backlog_add(&backlog, &problems->jobs[i].job, cluster);
    bool spans = false;
    for (int64_t i = 0; i < problems->job_count; i++) {
        const struct job *job = &problems->jobs[i].job;
        struct job_plan *plan = &plans[i];
        *plan = (struct job_plan){.placement = place_job(job, cluster, &backlog, distribution)};
        spans |= plan->placement == PLACE_IN_ROW_BLOCKS && job->count > 0;
        if (plan->placement != PLACE_IN_BATCHES)
            continue;
        plan->pieces = kind_of(job)->piece_count ? kind_of(job)->piece_count(job) : 1;
        plan->chunk = chunk_size(job, cluster);
        plan->tasks = plan->pieces > 1 ? plan->pieces : ceil_div(job->count, plan->chunk);
    }
    return spans;
}

static struct phrase describe_division(const struct job_plan *plan, int ranks) {
    if (plan->placement == PLACE_IN_BATCHES)
        return phrase_count(plan->tasks, plan->pieces > 1 ? "piece" : "chunk");
    if (plan->placement == PLACE_ON_ROOT)
        return phrase_format("tiles to rank 0");
    return phrase_format("row blocks over %s", phrase_count(ranks, "rank").text);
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
        report_info("%s: %s, %s, %sorder %s, in %s", record->path, record->schema->kind,
                    phrase_count(record->job.count, "problem").text, describe_inputs(record).text,
                    record->job.column_major ? "F" : "C", describe_division(&plans[i], ranks).text);
    }
    if (problems->job_count > MOST_LISTED)
        report_info("and %s, %" PRId64 " of them in order F",
                    phrase_count(problems->job_count - MOST_LISTED, "more job").text, unlisted_column_major);
}
