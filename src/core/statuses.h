// The statuses of a run of problems, and why some have no answer.
#pragma once

#include "core/status.h"
#include "util/report.h"

enum { MAX_CAUSES = 32, NO_INPUT = -1 };

struct cause {
    int64_t problem, count; // neighbours share a cause that names no input
    enum status status;
    int input;       // the one at fault, or NO_INPUT
    int64_t element; // within that problem's share of the input, in the file's order
    struct phrase text;
};

// Holds no pointers, because it travels between ranks.
struct cause_list {
    int count;
    struct cause causes[MAX_CAUSES];
};

struct verdicts {
    int64_t first, count;
    uint8_t *statuses; // they start as STATUS_OK
    struct cause_list *causes;
};

// Here `index` counts from verdicts->first.
static inline bool verdicts_is_open(const struct verdicts *verdicts, int64_t index) {
    return status_is_answer(verdicts->statuses[index]);
}

static inline struct verdicts verdicts_slice(const struct verdicts *all, int64_t index, int64_t count) {
    return (struct verdicts){all->first + index, count, all->statuses + index, all->causes};
}

// Takes statuses 0 to 3. The higher one stands.
static inline void verdicts_answer(struct verdicts *verdicts, int64_t index, enum status status) {
    if (verdicts->statuses[index] < status)
        verdicts->statuses[index] = (uint8_t)status;
}

void verdicts_answer_each(struct verdicts *verdicts, const uint8_t *statuses);

// Leaves a problem without an answer. The first cause stands, and STATUS_PENDING needs none.
void verdicts_reject(struct verdicts *verdicts, int64_t index, enum status status, struct phrase text);
void verdicts_reject_all(struct verdicts *verdicts, enum status status, struct phrase text);
void verdicts_reject_input(struct verdicts *verdicts, int64_t index, int input, int64_t element,
                           struct phrase text);

// For a cause that was found in another problem, and holds for this one too.
void verdicts_reject_like(struct verdicts *verdicts, int64_t index, enum status status, struct cause cause);

// The first cause of a problem with that status, or NULL.
const struct cause *verdicts_find_cause(const struct verdicts *verdicts, enum status status);

// For another try at the problems with that status.
void verdicts_reopen(struct verdicts *verdicts, enum status status);
