// Counting finished problems, and telling the user of those without an answer.
#pragma once

#include "core/job.h"
#include "core/statuses.h"

struct status_counts {
    int64_t problems;                  // that the run takes, finished earlier or not
    int64_t earlier[FINAL_STATUSES];   // as a resumed file had them
    int64_t by_status[FINAL_STATUSES]; // with those of `earlier` that stand
    int64_t unexplained;               // problems without an answer whose causes were not printed
    const struct job_record *last_job; // to have had a cause printed
    int errors_of_last_job;
    struct strbuf last_error;
};

// Once `problems` and `earlier` are set.
void status_counts_start(struct status_counts *counts);
void status_counts_add(struct status_counts *counts, const struct job_record *record,
                       const struct statuses *statuses);

int64_t status_counts_finished(const struct status_counts *counts);
int64_t status_counts_answers(const struct status_counts *counts);

// Whether the run has finished a problem for good, which a later one will not take up again.
bool status_counts_shows_progress(const struct status_counts *counts);

// "12 ok, 1 singular, 3 pending"
struct strbuf status_counts_describe(const struct status_counts *counts);
