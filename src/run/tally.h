// Counting finished problems, and telling the user of those without an answer.
#pragma once

#include "base/job.h"
#include "base/verdicts.h"

struct tally {
    int64_t by_status[FINAL_STATUSES];
    int64_t unexplained;               // problems without an answer whose causes were not printed
    const struct job_record *last_job; // to have had a cause printed
    int causes_of_last_job;
};

void tally_add(struct tally *tally, const struct job_record *record, const struct verdicts *verdicts);

int64_t tally_answers(const struct tally *tally);

// "12 ok, 1 singular"
struct phrase tally_describe(const struct tally *tally, int64_t problems);
