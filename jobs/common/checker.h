// What a kind can tell of its problems without solving them, for `quintet check`.
#pragma once

#include "core/job.h"
#include "core/statuses.h"

// Consecutive elements of one problem's share of an input.
struct stretch {
    int input;
    const void *values;
    struct range elements;
};

// The problems that a rank works on at once.
struct workload {
    const struct job *job;
    int64_t count;
    int threads;
    bool on_gpu;
};

// An upper estimate of the memory that run_batch takes, besides the inputs and outputs.
struct working_set {
    int64_t backend, host; // on CPUs they add up
    bool is_open_ended;    // a hard problem takes more, as far as the rank has it
    bool is_too_large;     // whatever the memory
};

// Each of these is optional.
struct checker {
    // Rejects the problem for a number that run_batch would reject it for. Matrices do not come here.
    void (*screen)(const struct job *job, struct stretch stretch, struct statuses *statuses, int64_t problem);
    struct working_set (*working_set)(struct workload workload);
};

// For kinds whose problems can span ranks: of a batch, and the host's part of one problem.
struct working_set elimination_working_set(struct workload workload);
int64_t elimination_host_bytes(const struct job *job);
