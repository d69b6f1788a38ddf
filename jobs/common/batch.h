// Finding one's way around a batch.
#pragma once

#include "jobs/common/kind.h"

const void *batch_input(const struct batch *batch, int input, int64_t problem);

// NULL if the output is not wanted.
void *batch_output(const struct batch *batch, int output, int64_t problem);

// An input of `count` problems from `first` on, in back-end memory.
struct operand batch_operand(struct backend *backend, const struct batch *batch, int input, int64_t first,
                             int64_t count);

// A whole output in back-end memory, and its way back.
void *batch_result(struct backend *backend, const struct batch *batch, int output);
void batch_fetch_result(struct backend *backend, const struct batch *batch, int output, const void *result);

// The problems that `statuses`, a slice of the batch's own, is about.
struct batch batch_part(const struct batch *batch, struct statuses *statuses);

// Runs so many problems at a time, and frees each part's memory.
void batch_run_in_parts(struct backend *backend, const struct batch *batch, int64_t most,
                        void run(struct backend *backend, const struct batch *part));

// For `writes_on_backend`, in a kind that gets all its outputs from batch_result.
bool batch_writes_all_on_backend(const struct job *job, int output);

// One problem of a batch, as a group of one rank sees it. It points into itself, and so cannot be copied.
struct lone_problem {
    const struct batch *batch;
    int64_t problem;
    struct comm comm;
    struct block_io io;
    struct process_group group;
};

void lone_problem_start(struct lone_problem *lone, struct backend *backend, const struct batch *batch);

// Turns to that problem, and lets the elimination reach its matrices directly. A GPU gets whole copies of the
// inputs if `copies_inputs`, and otherwise streams those that it lacks.
void lone_problem_bypass_io(struct lone_problem *lone, int64_t problem, bool copies_inputs);

// Runs the kind's run_collective on each open problem, on this rank alone.
void batch_run_one_by_one(struct backend *backend, const struct batch *batch);

// What such problems take, given the back-end memory of one.
struct memory_use elimination_memory(struct workload workload, int64_t each);

// Turns the back end's fault, if it has one, into the status on all these problems.
void reject_on_fault(struct backend *backend, struct statuses *statuses);
