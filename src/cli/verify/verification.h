// What the parts of a verification share.
#pragma once

#include "cli/verify/verify.h"
#include "io/result/answers.h"
#include "jobs/common/tools/tools.h"

// Which problems are worked out again, among those that have no certificate.

// Problems are classed by the binary digits of their cost. The cheap classes are recomputed whole, and the
// one at which the budget ends by random sample.
struct recompute_budget {
    enum recomputing recomputing;
    int last_class;
    double share_of_last;
};

struct recompute_budget recompute_budget_plan(const struct problem_file *problems,
                                              enum recomputing recomputing);

// What a job's problems may spend, and the chance that each of them gets to.
struct job_budget {
    double steps, chance;
};

struct job_budget job_budget_of(const struct recompute_budget *budget, const struct job *job);

// What the checks of a file have found so far, and the telling of it.

// Of one kind's problems, or of those that a thread has taken.
struct findings_count {
    int64_t sound;
    int64_t unchecked; // of those
    int64_t by_finding[MAX_FINDINGS];
};

struct verify_stats {
    const char *result_path;
    struct findings_count *kinds; // by their places in the registry
    int64_t wrong, abandoned, unanswered;
    int64_t told, told_of_job; // wrong or abandoned problems that have had a message
    const struct job_record *last_job;
};

bool verify_stats_open(struct verify_stats *stats, const char *result_path);
void verify_stats_close(struct verify_stats *stats);

void findings_count_add(struct findings_count *count, const struct verify_context *ctx);
void verify_stats_add_sound(struct verify_stats *stats, const struct job *job,
                            const struct findings_count *count);

// For a check that is wrong or abandoned.
void verify_stats_add_flawed(struct verify_stats *stats, const struct job_record *record, int64_t problem,
                             const struct verify_context *ctx);

// Returns whether every problem has an answer without a flaw; and, if `must_check_all`, none is unchecked.
bool verify_stats_report(const struct verify_stats *stats, bool must_check_all, double seconds);

// Putting each problem of one job before its kind's verifier.

struct verification {
    struct problem_file *problems;
    struct result_reader *results;
    struct verify_stats stats;
    struct recompute_budget budget;
    struct backend *helper;
    uint64_t seed;
    int threads;
    int64_t memory;
    int64_t problems_done;
    struct chunk *waiting; // jobs that are read, but not yet verified, the latest first
    int64_t waiting_bytes;
};

// Returns false after reporting that the result file does not fit the job, or cannot be read.
bool verify_job(struct verification *verification, const struct job_record *record);

// After the last job.
void verify_waiting_jobs(struct verification *verification);
