// How a problem, and the program, can end. The numbers are part of the file format and the command line.
#pragma once

#include "util/portable.h"

enum status {
    STATUS_OK = 0,
    STATUS_SINGULAR = 1,
    STATUS_ILL_CONDITIONED = 2,
    STATUS_INCONSISTENT = 3,
    STATUS_INVALID = 4,
    STATUS_TOO_LARGE = 5,
    STATUS_FAILED = 6,
    STATUS_FEASIBLE = 7,
    STATUS_PENDING = 255
};

enum { FINAL_STATUSES = STATUS_FEASIBLE + 1 };

enum exit_code { EXIT_ANSWERED = 0, EXIT_INCOMPLETE = 1, EXIT_REFUSED = 2, EXIT_STOPPED = 75 };

static inline bool status_is_answer(int status) {
    return status < STATUS_INVALID || status == STATUS_FEASIBLE;
}

// Whether resuming leaves the problem alone.
static inline bool status_stands(int status) {
    return status_is_answer(status) || status == STATUS_INVALID;
}

// Whether a run has given up on the problem: it is `invalid`, `too_large` or `failed`.
static inline bool status_is_failure(int status) {
    return !status_is_answer(status) && status < FINAL_STATUSES;
}

static inline const char *status_name(int status) {
    static const char *const names[FINAL_STATUSES] = {
        "ok", "singular", "ill_conditioned", "inconsistent", "invalid", "too_large", "failed", "feasible"};
    return status < FINAL_STATUSES ? names[status] : "pending";
}
