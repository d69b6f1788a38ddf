// Putting each problem of one job before its kind's verifier.
#pragma once

#include "io/result/reader.h"
#include "runtime/verify/budget.h"
#include "runtime/verify/stats.h"

struct auditor {
    struct problem_file *problems;
    struct result_reader *results;
    struct ledger ledger;
    struct rations rations;
    uint64_t seed;
    int threads;
    int64_t memory;
    int64_t problems_done;
};

// Returns false after reporting that the result file does not fit the job, or cannot be read.
bool audit_job(struct auditor *auditor, const struct job_record *record);
