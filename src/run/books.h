// What rank 0 keeps for a run: the two files, the plan and the count so far.
#pragma once

#include "io/result_file.h"
#include "run/plan.h"
#include "run/progress.h"
#include "run/tally.h"

struct books {
    struct problem_file problems;
    struct claim claim;
    struct result_file *results;
    bool is_resumed;
    struct job_plan *plans;
    struct tally tally;
    struct progress progress;
    int64_t tasks_dealt, tasks_kept; // all, and those that rank 0 ran itself
    struct {
        double starting, checking, laying_out, solving; // one after another
        struct job_seconds earlier;                     // of the runs that this one resumes
    } seconds;
};

static inline struct job_seconds books_job_seconds(const struct books *books) {
    struct job_seconds sum = {0};
    for (int64_t i = 0; i < books->problems.job_count; i++)
        job_seconds_add(&sum, books->problems.jobs[i].seconds);
    return sum;
}

// For problems whose outputs, or blanks, are all written. Those that are `pending` stay so.
static inline void books_settle(struct books *books, const struct job_record *record,
                                const struct verdicts *verdicts) {
    if (!result_file_is_sound(books->results))
        return;
    result_file_settle(books->results, record, verdicts);
    if (verdicts->causes->count > 0 && !watch_check_reads(books->problems.watch, record->files))
        return; // they may be no faults of the real input
    tally_add(&books->tally, record, verdicts);
    books->progress.finished = tally_finished(&books->tally);
}
