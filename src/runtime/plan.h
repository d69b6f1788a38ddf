// How each job's unfinished problems are divided among the ranks.
#pragma once

#include "io/problem/file.h"
#include "runtime/placement.h"

enum { MOST_CHUNK_PROBLEMS = 1 << 18 };

struct job_plan {
    enum placement placement;
    int64_t chunk;  // in batches: the most problems per task
    int64_t pieces; // or, if more than 1, tasks for its one problem
    int64_t tasks;  // at least
    int64_t leader; // the first of the like jobs of one problem with which it shares tasks; or itself
    struct least_memory least; // none for pieces, which are cut to fit
};

// Of an input or output, over all of the job's problems.
static inline int64_t job_bytes_of(const struct job *job, const struct job_array *array) {
    return size_mul(array->batched ? job->count : 1, array_bytes(array));
}

// A job of one problem, as one of so many problems that share nothing.
struct job job_as_batch(const struct job *job, int64_t count);

// The work of one problem, reading and writing included, in arithmetic operations.
double problem_weight(const struct job *job);

// Fills in one job_plan per job, and settles how the inputs are read. Returns whether some problem is placed
// in row blocks.
bool plan_jobs(struct problem_file *problems, struct cluster cluster, enum distribution distribution,
               struct job_plan *plans);

// Two of its steps. The first is for so many of the job's problems. The second only saves time, and so does
// nothing if memory is short.
int64_t plan_chunk_size(const struct job *job, int64_t count, const struct cluster *cluster);
void plan_group_like_jobs(const struct problem_file *problems, const struct cluster *cluster,
                          struct job_plan *plans);

// What the chunks of inputs take of rank 0's memory, by that plan.
int64_t plan_cache_bytes(const struct problem_file *problems);

// "3 chunks", "row blocks over 4 ranks"
struct strbuf plan_describe_division(const struct job_plan *plan, int ranks);

// Warns if the job's chunks do not fit the cache.
void plan_warn_of_chunks(const struct problem_file *problems, const struct job_record *record);

void plan_report(const struct problem_file *problems, const struct job_plan *plans, int ranks);
