// The one road from arrays to answers, for `run`, `bench` and the library alike. It checks and converts the
// inputs, calls the kind, tries again in parts where memory is short, and blanks what has no answer.
#pragma once

#include "api/shared_inputs.h"

// Consecutive problems of a job. Each array holds those problems' elements in order, or one problem's if they
// share it. Arrays on a GPU need a back end on that GPU.
struct call {
    const struct job *job;
    struct statuses *statuses; // those that are already rejected stay so
    struct array inputs[MAX_INPUTS];
    struct array outputs[MAX_OUTPUTS]; // of the job's types
    int64_t skipped;                   // problems that the arrays hold before these,
    int64_t shared_slabs[MAX_INPUTS];  // and slabs before the one that these share
    bool are_inputs_checked;           // as a file's are, by its reader
    bool blanks_if_cancelled;          // which may take long; never if all problems are left pending
    const struct piece *piece;         // NULL for whole problems
    const void *carry;                 // the piece's
    struct progress_hook progress;
    struct patience patience;
};

// Start with only `backend` and `rank` set.
struct executor {
    struct backend *backend;
    int rank; // for messages, or NO_RANK if there is no other

    // What it keeps from one call of a job to the next.
    bool has_job;
    struct allocation *floor;
    struct shared_inputs shared_inputs;
    struct job_cache job_cache;
};

enum { NO_RANK = -1 };

// Every problem gets a status, and no fault is left in the back end. All work is complete on return.
// Returns true only if all are `ok`.
bool executor_run(struct executor *executor, const struct call *call);

// Call it before turning to another job, unless the last call was for a whole one.
void executor_forget_job(struct executor *executor);

// Collective. One problem over the ranks of a group, through the group's io. Only the root's status counts.
void execute_collective(const struct process_group *group, const struct job *job, struct statuses *statuses);
