// Problems of different sizes arrive as many jobs, and a launch for each would leave a GPU idle. So jobs of
// one problem that differ only in their values share tasks.
#include "runtime/plan.h"

#include <stdlib.h>
#include <string.h>

struct job job_as_batch(const struct job *job, int64_t count) {
    struct job batch = *job;
    batch.count = count;
    batch.batched = true;
    for (int input = 0; input < MAX_INPUTS; input++)
        batch.inputs[input].batched = batch.inputs[input].present;
    return batch;
}

struct likeness {
    struct hash hash;
    int64_t job;
};

static struct hash hash_arrays(struct hash hash, const struct job_array *arrays, int count) {
    for (int i = 0; i < count; i++) {
        const struct job_array *array = &arrays[i];
        const int64_t fields[] = {i,           array->type,  array->axes,      array->rows,
                                  array->cols, array->depth, array->spare_bits};
        hash = array->present ? hash_bytes(hash, fields, sizeof fields) : hash;
    }
    return hash;
}

// Of all that a kind can see of the job.
static struct hash hash_job(const struct job *job) {
    struct hash hash =
        hash_number(hash_number(hash_number((struct hash){0}, job->kind), job->variant), job->column_major);
    hash = hash_bytes(hash_bytes(hash, job->options, sizeof job->options), job->derived, sizeof job->derived);
    return hash_arrays(hash_arrays(hash, job->inputs, MAX_INPUTS), job->outputs, MAX_OUTPUTS);
}

static int by_likeness(const void *left, const void *right) {
    const struct likeness *a = left;
    const struct likeness *b = right;
    int order = memcmp(&a->hash, &b->hash, sizeof a->hash);
    return order ? order : (a->job > b->job) - (a->job < b->job);
}

static bool may_share_tasks(const struct job_record *record, const struct job_plan *plan) {
    const struct kind *kind = kind_of(&record->job);
    return record->job.count == 1 && plan->tasks == 1 && !kind->piece_count &&
           !(kind->is_unpredictable && kind->is_unpredictable(&record->job));
}

void plan_group_like_jobs(const struct problem_file *problems, const struct cluster *cluster,
                          struct job_plan *plans) {
    struct likeness *jobs = calloc((size_t)problems->job_count, sizeof *jobs);
    if (!jobs)
        return;
    int64_t count = 0;
    for (int64_t i = 0; i < problems->job_count; i++)
        if (may_share_tasks(&problems->jobs[i], &plans[i]))
            jobs[count++] = (struct likeness){hash_job(&problems->jobs[i].job), i};
    qsort(jobs, (size_t)count, sizeof *jobs, by_likeness);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && hashes_are_equal(jobs[end].hash, jobs[first].hash))
            end++;
        struct job batch = job_as_batch(&problems->jobs[jobs[first].job].job, end - first);
        int64_t chunk = plan_chunk_size(&batch, batch.count, cluster);
        for (int64_t i = first; i < end && chunk > 1; i++) {
            plans[jobs[i].job].leader = jobs[first].job;
            plans[jobs[i].job].chunk = chunk;
        }
    }
    free(jobs);
}
