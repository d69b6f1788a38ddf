// What rank 0 keeps for a run: the two files, the plan and the count so far.
#pragma once

#include "io/result_file.h"
#include "run/plan.h"
#include "run/tally.h"

struct books {
    struct problem_file problems;
    struct job_plan *plans;
    struct result_file *results;
    struct tally tally;
    int64_t tasks_dealt, tasks_kept; // all, and those that rank 0 ran itself
};

// For problems whose outputs, or blanks, are all written.
static inline void books_settle(struct books *books, const struct job_record *record,
                                const struct verdicts *verdicts) {
    if (!result_file_is_sound(books->results))
        return;
    result_file_settle(books->results, record, verdicts);
    tally_add(&books->tally, record, verdicts);
}
