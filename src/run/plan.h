// How each job is divided among the ranks.
#pragma once

#include "base/backend.h"
#include "io/problem_file.h"

enum distribution { DISTRIBUTE_AUTO, DISTRIBUTE_ALWAYS, DISTRIBUTE_NEVER };

enum { MOST_CHUNK_PROBLEMS = 1 << 18 };

struct job_plan {
    bool spans;     // each problem in turn, in row blocks over all ranks
    int64_t chunk;  // otherwise: problems per task
    int64_t pieces; // or, if more than 1, tasks for its one problem
    int64_t tasks;
};

// Fills in one job_plan per job. It takes all ranks to be like the one that owns `backend`.
void plan_jobs(const struct problem_file *problems, const struct backend *backend, int ranks,
               enum distribution distribution, struct job_plan *plans);

void plan_report(const struct problem_file *problems, const struct job_plan *plans, int ranks);
