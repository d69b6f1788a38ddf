// One benchmark row, with its data in back-end memory. A single problem spans the ranks; a batch is split
// among them.
#pragma once

#include "jobs/common/kind.h"
#include "jobs/common/tools/bench_table.h"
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
    struct bench_row row;
    struct job job;
    bool spans;
    int64_t first, count; // the problems whose results this rank holds
    // The problems' arrays, one below the other.
    struct matrix inputs[MAX_INPUTS], outputs[MAX_OUTPUTS];
    bool resident_outputs[MAX_OUTPUTS];
    void *pinned[MAX_OUTPUTS];
    uint8_t *status_codes;
    struct error_list errors;
    struct bench_outcome outcome;
    struct allocation *mark;
};

// Divides the row's sizes by up to `factor`, and keeps its proportions.
struct bench_row bench_row_shrunk(const struct bench_table *table, struct bench_row row, int64_t factor);

static inline struct process_group bench_case_group(const struct bench_case *bench,
                                                    const struct block_io *io) {
    return (struct process_group){.backend = bench->backend, .comm = bench->comm, .io = io};
}

// Parameters are the inputs that stay on the host.
static inline bool bench_case_is_parameter(const struct bench_case *bench, int input) {
    return kind_of(&bench->job)->schema.inputs[input].parameter;
}

static inline bool bench_case_is_on_host(const struct bench_case *bench, int input) {
    return bench_case_is_parameter(bench, input) || tools_of(kind_of(&bench->job))->bench->has_host_inputs;
}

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

// The rest are for verifiers.

// The first reason stands.
void bench_case_fail(struct bench_case *bench, struct strbuf reason);

// Fails unless every status is `ok`.
void bench_case_require_ok(struct bench_case *bench);

// In host memory, until the verifier returns. Its data is NULL after a fault.
struct matrix bench_case_whole_output(const struct bench_case *bench, int output);

// As many lines of an output as are cheap to get, from `line` on but at most `most`, in host memory until
// the next call.
struct matrix bench_case_output_lines(const struct bench_case *bench, int output, int64_t line, int64_t most);
