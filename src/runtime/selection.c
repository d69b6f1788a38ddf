#include "runtime/selection.h"

#include "runtime/plan.h"

#include "jobs/common/kind.h"
#include <fnmatch.h>
#include <stdlib.h>

bool pattern_matches(const char *pattern, const char *path) {
    return fnmatch(pattern, path + (pattern[0] != '/'), 0) == 0;
}

bool select_by_patterns(struct problem_file *problems, const char *const *patterns, int count) {
    struct job_record *end = problems->jobs + problems->job_count;
    for (struct job_record *record = problems->jobs; record < end; record++)
        record->left_out = count > 0;
    for (int i = 0; i < count; i++) {
        bool is_used = false;
        for (struct job_record *record = problems->jobs; record < end; record++) {
            if (pattern_matches(patterns[i], record->path)) {
                record->left_out = false;
                is_used = true;
            }
        }
        if (!is_used)
            return report_error("%s: no job's path matches --only \"%s\"; the first job is %s",
                                problems->path, patterns[i], problems->jobs[0].path);
    }
    return true;
}

// Of a shard so far, or of each of a job's problems.
struct load {
    double weight;
    int64_t index;
};

static bool is_lighter(struct load a, struct load b) {
    return a.weight != b.weight ? a.weight < b.weight : a.index < b.index;
}

static int heaviest_first(const void *left, const void *right) {
    return is_lighter(*(const struct load *)left, *(const struct load *)right) ? 1 : -1;
}

// The shards are a heap with the lightest on top, which has just grown.
static void sink_top(struct load *shards, int64_t count) {
    struct load sinking = shards[0];
    int64_t place = 0;
    for (int64_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && is_lighter(shards[child + 1], shards[child]);
        if (!is_lighter(shards[child], sinking))
            break;
        shards[place] = shards[child];
    }
    shards[place] = sinking;
}

// The lightest shard takes the next helping, and helpings shrink as the problems run out. Only the totals
// count: each shard gets one run of the job's problems, in the order of the shards.
static struct range divide(struct load *shards, struct shard shard, int64_t problems, double weight) {
    struct range held = {0, 0};
    for (int64_t left = problems, helping; left > 0; left -= helping) {
        helping = max_size(left / (2 * shard.count), 1);
        held.first += shards[0].index < shard.index ? helping : 0;
        held.count += shards[0].index == shard.index ? helping : 0;
        shards[0].weight += (double)helping * weight;
        sink_top(shards, shard.count);
    }
    return held;
}

bool select_shard(struct problem_file *problems, struct shard shard) {
    if (shard.count == 0)
        return true;
    struct load *jobs = calloc((size_t)(problems->job_count + shard.count), sizeof *jobs);
    if (!jobs)
        return report_error("out of memory for the list of shards");
    struct load *shards = jobs + problems->job_count;
    for (int64_t i = 0; i < shard.count; i++)
        shards[i].index = i;
    for (int64_t i = 0; i < problems->job_count; i++)
        jobs[i] = (struct load){problem_weight(&problems->jobs[i].job), i};
    qsort(jobs, (size_t)problems->job_count, sizeof *jobs, heaviest_first);
    for (int64_t i = 0; i < problems->job_count; i++) {
        struct job_record *record = &problems->jobs[jobs[i].index];
        record->held = divide(shards, shard, record->job.count, jobs[i].weight);
    }
    free(jobs);
    return true;
}

static const struct schema *schema_at(int kind) {
    return kinds[kind] ? &kinds[kind]->schema : NULL;
}

const struct catalogue kind_catalogue = {schema_at, job_validate};
