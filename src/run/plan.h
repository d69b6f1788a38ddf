// How each job's unfinished problems are divided among the ranks.
#pragma once

#include "io/problem_file.h"
#include "run/placement.h"

enum { MOST_CHUNK_PROBLEMS = 1 << 18 };

struct job_plan {
    enum placement placement;
    int64_t chunk;  // in batches: the most problems per task
    int64_t pieces; // or, if more than 1, tasks for its one problem
    int64_t tasks;  // at least
};

// The work of one problem, reading and writing included, in arithmetic operations.
double problem_weight(const struct job *job);

// Fills in one job_plan per job, and settles how the inputs are read. Returns whether some problem is placed
// in row blocks.
bool plan_jobs(struct problem_file *problems, struct cluster cluster, enum distribution distribution,
               struct job_plan *plans);

void plan_report(const struct problem_file *problems, const struct job_plan *plans, int ranks);
