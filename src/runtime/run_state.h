// The steps of a run, and what rank 0 keeps for them: the two files, the plan and the count so far.
#pragma once

#include "comm/comm.h"
#include "io/h5/output_lock.h"
#include "io/problem/file.h"
#include "io/result/file.h"
#include "runtime/plan.h"
#include "runtime/progress.h"
#include "runtime/settings.h"
#include "runtime/status_counts.h"

struct run_state {
    struct problem_file problems;
    struct output_lock output_lock;
    struct result_file *results;
    bool is_resumed;
    struct job_plan *plans;
    struct status_counts counts;
    struct progress progress;
    int64_t tasks_dealt, tasks_kept; // all, and those that rank 0 ran itself
    struct {
        double starting, checking, laying_out, solving; // one after another
        struct job_seconds earlier;                     // of the runs that this one resumes
    } seconds;
};

static inline struct job_seconds run_state_job_seconds(const struct run_state *state) {
    struct job_seconds sum = {0};
    for (int64_t i = 0; i < state->problems.job_count; i++)
        job_seconds_add(&sum, state->problems.jobs[i].seconds);
    return sum;
}

// For problems whose outputs, or blanks, are all written. Those that are `pending` stay so.
static inline void run_state_settle(struct run_state *state, const struct job_record *record,
                                    const struct statuses *statuses) {
    if (!result_file_is_sound(state->results))
        return;
    result_file_settle(state->results, record, statuses);
    if (statuses->errors->count > 0 && !watch_check_reads(state->problems.watch, record->files))
        return; // they may be no faults of the real input
    status_counts_add(&state->counts, record, statuses);
    state->progress.finished = status_counts_finished(&state->counts);
}

// Collective. The result file comes last, so that a refusal leaves nothing written. The state is rank 0's.
bool run_state_open(struct comm *world, struct devices *devices, const struct run_settings *settings,
                    struct run_state *state);

// Whether or not that worked, and once the result file is closed.
void run_state_free(struct run_state *state);

// The end of a run, on rank 0: the last commit, the summary and the exit code.
enum exit_code run_state_finish(struct run_state *state, const struct comm *world,
                                const struct run_settings *settings);

// The batches. Rank 0 deals while every other rank follows.
void schedule_batches(struct comm *world, struct backend *backend, struct run_state *state);
void serve_batches(struct comm *world, struct backend *backend);

// Collective. The problems that stream to rank 0 or span ranks, one at a time, on the main threads.
void run_spanning_problems(struct comm *world, struct backend *backend, struct run_state *state);

// --trace: all ranks' timelines, as JSON in the Trace Event Format, which Perfetto opens.

// Whether that file can be written later, and with no loss. It leaves the disk as it was.
bool trace_file_check(const struct run_settings *settings, const struct output_lock *output_lock);

// Collective. Times count from rank 0's start. On rank 0 it returns whether the file was written.
bool trace_file_write(const struct run_settings *settings, struct comm *world, const struct devices *devices,
                      const struct problem_file *problems);
