// How each job is divided among the ranks.
#pragma once

#include "io/problem_file.h"
#include "run/placement.h"

enum { MOST_CHUNK_PROBLEMS = 1 << 18 };

struct job_plan {
    enum placement placement;
    int64_t chunk;  // in batches: problems per task
    int64_t pieces; // or, if more than 1, tasks for its one problem
    int64_t tasks;
};

// Fills in one job_plan per job. Returns whether some problem is placed in row blocks.
bool plan_jobs(const struct problem_file *problems, const struct cluster *cluster,
               enum distribution distribution, struct job_plan *plans);

void plan_report(const struct problem_file *problems, const struct job_plan *plans, int ranks);
