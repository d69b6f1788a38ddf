// Counting finished problems, and telling the user of those without an answer.
#pragma once

#include "core/job.h"
#include "core/statuses.h"

struct tally {
    int64_t problems;                  // that the run takes, finished earlier or not
    int64_t earlier[FINAL_STATUSES];   // as a resumed file had them
    int64_t by_status[FINAL_STATUSES]; // with those of `earlier` that stand
    int64_t unexplained;               // problems without an answer whose causes were not printed
    const struct job_record *last_job; // to have had a cause printed
    int causes_of_last_job;
    struct phrase last_cause;
};

// Once `problems` and `earlier` are set.
void tally_start(struct tally *tally);
void tally_add(struct tally *tally, const struct job_record *record, const struct verdicts *verdicts);

int64_t tally_finished(const struct tally *tally);
int64_t tally_answers(const struct tally *tally);

// Whether the run has finished a problem for good, which a later one will not take up again.
bool tally_shows_progress(const struct tally *tally);

// "12 ok, 1 singular, 3 pending"
struct phrase tally_describe(const struct tally *tally);
