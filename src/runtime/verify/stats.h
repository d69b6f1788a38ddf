// What the checks of a file have found so far, and the telling of it.
#pragma once

#include "jobs/common/kind.h"

// Of one kind's problems, or of those that a thread has taken.
struct findings_count {
    int64_t sound;
    int64_t unchecked; // of those
    int64_t by_finding[MAX_FINDINGS];
};

struct ledger {
    const char *result_path;
    struct findings_count *kinds; // by their places in the registry
    int64_t wrong, abandoned, unanswered;
    int64_t told, told_of_job; // wrong or abandoned problems that have had a message
    const struct job_record *last_job;
};

bool ledger_open(struct ledger *ledger, const char *result_path);
void ledger_close(struct ledger *ledger);

void findings_count_add(struct findings_count *count, const struct audit *audit);
void ledger_add_sound(struct ledger *ledger, const struct job *job, const struct findings_count *count);

// For an audit that is wrong or abandoned.
void ledger_add_flawed(struct ledger *ledger, const struct job_record *record, int64_t problem,
                       const struct audit *audit);

// Returns whether every problem has an answer without a flaw; and, if `must_check_all`, none is unchecked.
bool ledger_report(const struct ledger *ledger, bool must_check_all, double seconds);
