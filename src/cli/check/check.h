// Telling what a run of a problem file would find and take, without running it.
#pragma once

#include "runtime/plan.h"

struct screening {
    int64_t invalid, unreadable; // problems
};

// Finds the problems that a run would reject for their values, in bounded memory. It reads every input, those
// of faulty jobs too, and reports its faults. False if there is no memory for that.
bool screen_values(struct problem_file *problems, struct screening *found);

struct forecast {
    struct problem_file *problems;
    struct job_plan *plans;
    struct cluster cluster;
    int64_t memory_limit; // or 0
};

// About what the job adds to a result file.
int64_t job_result_bytes(const struct job_record *record);

// Lists the jobs, their totals and the memory that their plans add up to.
void forecast_report(const struct forecast *forecast, bool lists_all);
