// What the checks of a file have found so far, and the telling of it.
#pragma once

#include "jobs/common/tools/tools.h"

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
