// Putting each problem of one job before its kind's verifier.
#pragma once

#include "cli/verify/budget.h"
#include "cli/verify/stats.h"
#include "io/result/answers.h"

struct verification {
    struct problem_file *problems;
    struct result_reader *results;
    struct verify_stats stats;
    struct recompute_budget budget;
    uint64_t seed;
    int threads;
    int64_t memory;
    int64_t problems_done;
};

// Returns false after reporting that the result file does not fit the job, or cannot be read.
bool verify_job(struct verification *verification, const struct job_record *record);
