#include "runtime/plan.h"

#include "jobs/common/fold.h"
#include "runtime/buffers.h"

#include <inttypes.h>

double problem_weight(const struct job *job) {
    return kind_of(job)->cost(job) + OPERATIONS_PER_FILE_BYTE * (double)own_bytes(job) +
           OPERATIONS_PER_JOB / (double)max_size(job->count, 1);
}

int64_t plan_chunk_size(const struct job *job, int64_t count, const struct cluster *cluster) {
    int ranks = cluster->ranks;
    int64_t bytes = own_bytes(job);
    bool several_in_flight = cluster->on_gpu && kind_of(job)->run_collective;
    int64_t fold = job_fold(job);
    int64_t wanted_bytes =
        max_size(CHUNK_BYTES, size_mul(max_size(fold, several_in_flight ? GPU_IN_FLIGHT : 1), bytes));
    int64_t most_by_bytes =
        min_size(wanted_bytes, ring_bytes(cluster->host_memory) / ring_tasks(ranks)) / bytes;

    double operations = cluster->on_gpu ? GPU_CHUNK_OPERATIONS : CPU_CHUNK_OPERATIONS * cluster->threads;
    double most_by_cost = fmax(operations / (kind_of(job)->cost(job) + 100), cluster->threads);
    double for_balance = ranks > 1 ? ceil((double)count / (4.0 * ranks)) : (double)count;
    double size = fmin(most_by_cost, fmax(for_balance, most_by_cost / CHUNK_SHRINK_LIMIT));
    return clamp_size(max_size((int64_t)size, fold), 1, clamp_size(most_by_bytes, 1, MOST_CHUNK_PROBLEMS));
}

static struct job unfinished_part(const struct job_record *record) {
    struct job job = record->job;
    job.count = record->unfinished;
    return job;
}

// A piece of several runs leaves a band of chunks half used at each of them.
static int64_t bands_of_piece(const struct source *source, struct piece piece) {
    int64_t runs_per_band = source->band_bytes[ALONG_ROWS] / dtype_size(source->type) / piece.run_step;
    return ceil_div(piece.runs, max_size(runs_per_band, 1));
}

static void plan_batches(struct job_record *record, const struct cluster *cluster, struct job_plan *plan) {
    struct job *job = &record->job;
    job->piece_bytes = min_size(cluster->memory, cluster->host_memory) / PIECES_IN_MEMORY + 1;
    plan->pieces = kind_of(job)->piece_count ? kind_of(job)->piece_count(job) : 1;
    for (int input = 0; input < MAX_INPUTS; input++)
        record->sources[input].bands =
            plan->pieces > 1 && job->inputs[input].tensor
                ? bands_of_piece(&record->sources[input], kind_of(job)->piece(job, 0))
                : 1;
    plan->chunk = plan_chunk_size(job, record->unfinished, cluster);
    plan->tasks = plan->pieces > 1 ? plan->pieces : ceil_div(record->unfinished, plan->chunk);
}

// A matrix that streams can come by columns as well as by rows, if its chunks are tall.
static void choose_directions(struct job_record *record, bool streams) {
    for (int input = 0; input < MAX_INPUTS; input++) {
        struct source *source = &record->sources[input];
        int64_t along = source->band_bytes[ALONG_ROWS];
        bool across = streams && record->job.inputs[input].axes == 2 && along > STAGING_BYTES &&
                      source->band_bytes[ACROSS_ROWS] < along / 2;
        source->direction = across ? ACROSS_ROWS : ALONG_ROWS;
    }
}

bool plan_jobs(struct problem_file *problems, struct cluster cluster, enum distribution distribution,
               struct job_plan *plans) {
    struct backlog backlog = {0};
    for (int64_t i = 0; i < problems->job_count; i++) {
        struct job job = unfinished_part(&problems->jobs[i]);
        backlog_add(&backlog, &job, &cluster);
    }
    bool spans = false;
    for (int64_t i = 0; i < problems->job_count; i++) {
        struct job_record *record = &problems->jobs[i];
        struct job job = unfinished_part(record);
        plans[i] = (struct job_plan){job.count > 0 ? place_job(&job, &cluster, &backlog, distribution)
                                                   : PLACE_IN_BATCHES,
                                     .leader = i};
        spans |= plans[i].placement == PLACE_IN_ROW_BLOCKS;
        choose_directions(record, plans[i].placement != PLACE_IN_BATCHES);
        if (plans[i].placement == PLACE_IN_BATCHES && job.count > 0)
            plan_batches(record, &cluster, &plans[i]);
        if (job.count > 0 && plans[i].pieces <= 1)
            plans[i].least = least_memory(&record->job, &cluster, plans[i].placement);
    }
    plan_group_like_jobs(problems, &cluster, plans);
    return spans;
}

int64_t plan_cache_bytes(const struct problem_file *problems) {
    int64_t most = 0;
    for (int64_t i = 0; i < problems->job_count; i++)
        most =
            max_size(most, problems->jobs[i].unfinished > 0 ? job_cache_need(&problems->jobs[i]).wanted : 0);
    return min_size(most, problems->most_cache_bytes);
}

struct strbuf plan_describe_division(const struct job_plan *plan, int ranks) {
    if (plan->placement == PLACE_IN_BATCHES)
        return strbuf_count(plan->tasks, plan->pieces > 1 ? "piece" : "chunk");
    if (plan->placement == PLACE_ON_ROOT)
        return strbuf_format("tiles to rank 0");
    return strbuf_format("row blocks over %s", strbuf_count(ranks, "rank").text);
}

static struct strbuf describe_inputs(const struct job_record *record) {
    struct strbuf inputs = {""};
    for (int i = 0; i < MAX_INPUTS; i++) {
        const struct source *source = &record->sources[i];
        if (source->present && source->axes > 0)
            strbuf_append(&inputs, "%s %s, ", record->schema->inputs[i].name,
                          strbuf_shape(source->axes, source->shape).text);
    }
    return inputs;
}

static struct strbuf describe_count(const struct job_record *record) {
    struct strbuf all = strbuf_count(record->job.count, "problem");
    return record->unfinished == record->job.count
               ? all
               : strbuf_format("%" PRId64 " of %s", record->unfinished, all.text);
}

void plan_warn_of_chunks(const struct problem_file *problems, const struct job_record *record) {
    int64_t needed = job_cache_need(record).least;
    if (needed > problems->most_cache_bytes)
        job_warning(record, NULL,
                    "is slow to read: it needs %s of its chunks at once, and has room for %s; save it with "
                    "chunks that are short along the first axis",
                    strbuf_bytes(needed).text, strbuf_bytes(problems->most_cache_bytes).text);
}

void plan_report(const struct problem_file *problems, const struct job_plan *plans, int ranks) {
    enum { MOST_LISTED = 40 };
    int64_t jobs = 0;
    int64_t unlisted_column_major = 0;
    for (int64_t i = 0; i < problems->job_count; i++) {
        const struct job_record *record = &problems->jobs[i];
        if (record->unfinished == 0 && record->job.count > 0)
            continue;
        plan_warn_of_chunks(problems, record);
        if (++jobs > MOST_LISTED) {
            unlisted_column_major += record->job.column_major;
            continue;
        }
        report_info("%s: %s, %s, %sorder %s, in %s", record->path, record->schema->kind,
                    describe_count(record).text, describe_inputs(record).text,
                    record->job.column_major ? "F" : "C", plan_describe_division(&plans[i], ranks).text);
    }
    if (jobs > MOST_LISTED)
        report_info("and %s, %" PRId64 " of them in order F",
                    strbuf_count(jobs - MOST_LISTED, "more job").text, unlisted_column_major);
}
