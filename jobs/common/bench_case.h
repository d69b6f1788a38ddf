// One benchmark row, with its data in back-end memory. A single problem spans the ranks; a batch is split
// among them.
#pragma once

#include "jobs/common/bench_table.h"
#include "jobs/common/kind.h"

// From best to worst.
enum trial_result { TRIAL_PASSED, TRIAL_SKIPPED, TRIAL_FAILED };

struct trial_outcome {
    enum trial_result result;
    struct phrase reason;
};

struct trial {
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
    uint8_t *statuses;
    struct cause_list causes;
    struct trial_outcome outcome;
    struct allocation *mark;
};

// Divides the row's sizes by up to `factor`, and keeps its proportions.
struct bench_row bench_row_shrunk(const struct bench_table *table, struct bench_row row, int64_t factor);

static inline struct team trial_team(const struct trial *trial, const struct block_io *io) {
    return (struct team){.backend = trial->backend, .comm = trial->comm, .io = io};
}

// Parameters are the inputs that stay on the host.
static inline bool trial_is_parameter(const struct trial *trial, int input) {
    return kind_of(&trial->job)->schema.inputs[input].parameter;
}

static inline bool trial_is_on_host(const struct trial *trial, int input) {
    return trial_is_parameter(trial, input) || kind_of(&trial->job)->bench->has_host_inputs;
}

// These four are collective, and return whether all is well so far. If not, every rank has the worst outcome.
bool trial_agree(struct trial *trial);
bool trial_open(struct trial *trial, struct backend *backend, struct comm *comm, int kind,
                struct bench_row row);
bool trial_run(struct trial *trial, double *seconds); // those of the slowest rank
bool trial_verify(struct trial *trial);

// Blanks the outputs, so that an earlier run's cannot pass for the next one's.
void trial_spoil(struct trial *trial);

// Also after trial_open has failed.
void trial_close(struct trial *trial);

// The rest are for verifiers.

// The first reason stands.
void trial_fail(struct trial *trial, struct phrase reason);

// Fails unless every status is `ok`.
void trial_require_ok(struct trial *trial);

// In host memory, until the verifier returns. Its data is NULL after a fault.
struct matrix trial_whole_output(const struct trial *trial, int output);

// As many lines of an output as are cheap to get, from `line` on but at most `most`, in host memory until
// the next call.
struct matrix trial_output_lines(const struct trial *trial, int output, int64_t line, int64_t most);
