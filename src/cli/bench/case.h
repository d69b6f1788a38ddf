// One benchmark row, with its data in back-end memory. A single matrix spans the ranks; a batch is split
// among them.
#pragma once

#include "api/executor.h"
#include "jobs/common/tools/tools.h"

// From best to worst.
enum bench_status { BENCH_PASSED, BENCH_SKIPPED, BENCH_FAILED };

struct bench_outcome {
    enum bench_status result;
    struct strbuf reason;
};

struct bench_case {
    struct backend *backend;
    struct comm *comm;
    struct bench_problems problems;
    const struct job *job;
    bool spans;
    struct statuses statuses; // of the problems whose results this rank holds
    struct error_list errors;
    struct problem_error first_error;
    struct call call;               // their arrays; if it spans, this rank's rows of the inputs
    struct gen_instance *instances; // for each thread, one per array
    void *pinned[MAX_OUTPUTS];      // an output, or the window through which it is read off a GPU
    struct bench_outcome outcome;
    struct allocation *mark;
};

// Divides the row's sizes by up to `factor`, and keeps its proportions.
struct bench_row bench_row_shrunk(const struct bench_table *table, struct bench_row row, int64_t factor);

// These four are collective, and return whether all is well so far. If not, every rank has the worst outcome.
bool bench_case_agree(struct bench_case *bench);
bool bench_case_open(struct bench_case *bench, struct backend *backend, struct comm *comm, int kind,
                     struct bench_row row);
bool bench_case_run(struct bench_case *bench, double *seconds); // those of the slowest rank
bool bench_case_verify(struct bench_case *bench);

// Blanks the outputs, so that an earlier run's cannot pass for the next one's.
void bench_case_spoil(struct bench_case *bench);

// Also after bench_case_open has failed.
void bench_case_close(struct bench_case *bench);

// The rest are for verifying. Arrays are numbered as verifiers do.

#define BENCH_WINDOW_BYTES (VERIFY_TILE_ELEMENTS * (int64_t)sizeof(uint64_t))

// The first reason stands. Safe from any thread.
void bench_case_give_up(struct bench_case *bench, enum bench_status result, struct strbuf reason);

// Elements of an input or a known output, in whole rows, counting on through all the job's problems. Within a
// parallel region, `threads` must be 1.
void bench_case_generate(const struct bench_case *bench, int array, struct range elements, void *data,
                         int threads);
