// The list of jobs, and the totals, that `quintet check` prints.
#pragma once

#include "cli/check/footprint.h"

struct forecast {
    struct problem_file *problems;
    struct job_plan *plans;
    struct cluster cluster;
    int64_t memory_limit; // or 0
};

// About what the job adds to a result file.
int64_t job_result_bytes(const struct job_record *record);

void forecast_report(const struct forecast *forecast, bool lists_all);
