// What rank 0 keeps for a run: the two files, the plan and the count so far.
#pragma once

#include "comm/comm.h"
#include "io/result/file.h"
#include "runtime/plan.h"
#include "runtime/progress.h"
#include "runtime/run.h"
#include "runtime/run_state.h"
#include "runtime/status_counts.h"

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

// Collective. The result file comes last, so that a refusal leaves nothing written. The books are rank 0's.
bool open_books(struct comm *world, struct devices *devices, const struct run_settings *settings,
                struct books *books);

// Whether or not that worked, and once the result file is closed.
void put_books_away(struct books *books);

// The end of a run, on rank 0: the last commit, the summary and the exit code.
enum exit_code close_books(struct books *books, const struct comm *world,
                           const struct run_settings *settings);

// The batches, once per process. Rank 0 deals while every other rank follows. At a stop, a worker that is
// deep in a task is left behind. They then return false, and the process must end without closing the back
// end.
bool deal_batches(struct comm *world, struct backend *backend, struct books *books);
bool follow_batches(struct comm *world, struct backend *backend);

// Collective. The problems that stream to rank 0 or span ranks, one at a time, on the main threads.
void run_spanning_problems(struct comm *world, struct backend *backend, struct books *books);
