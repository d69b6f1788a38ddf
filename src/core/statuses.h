// The statuses of a run of problems, and why some have no answer.
#pragma once

#include "core/status.h"
#include "util/report.h"

enum { NO_INPUT = -1 };
enum { MOST_TOLD_ERRORS = 32 }; // of a job, in messages and by the library

struct problem_error {
    int64_t problem, count; // neighbours share a cause that names no input, or one that they share
    enum status status;
    int input;       // the one at fault, or NO_INPUT
    int64_t element; // within that problem's share of the input, in the file's order
    struct strbuf text;
};

// Start it as {0} to keep every cause, or with `most` alone, and free it. Causes that find no room are
// dropped.
struct error_list {
    struct problem_error *errors;
    int count, room;
    int most; // or 0
};

// A list that needs no freeing, and keeps only the first cause.
#define FIRST_ERROR_ONLY                                                                                     \
    { &(struct problem_error){0}, 0, 1, 1 }

// Returns whether it has room for so many in all.
bool error_list_reserve(struct error_list *list, int count);
void error_list_free(struct error_list *list);

// Sorting them by their problems allows a search, which gives NULL for a problem without a cause.
void error_list_sort(struct error_list *list);
const struct problem_error *error_list_find(const struct error_list *list, int64_t problem);

static inline bool error_list_is_full(const struct error_list *list) {
    return list->most > 0 && list->count == list->most;
}

struct statuses {
    int64_t first, count;
    uint8_t *status_codes; // they start as STATUS_OK
    struct error_list *errors;
};

// Here `index` counts from statuses->first.
static inline bool statuses_is_open(const struct statuses *statuses, int64_t index) {
    return status_is_answer(statuses->status_codes[index]);
}

static inline struct statuses statuses_slice(const struct statuses *all, int64_t index, int64_t count) {
    return (struct statuses){all->first + index, count, all->status_codes + index, all->errors};
}

bool statuses_are_all(const struct statuses *statuses, enum status status);

// The end of the problems from `index` on that are all open, or all rejected.
int64_t statuses_run_end(const struct statuses *statuses, int64_t index);

// Takes an answer. The higher status stands, so STATUS_FEASIBLE is only for a problem that is open.
static inline void statuses_answer(struct statuses *statuses, int64_t index, enum status status) {
    if (statuses->status_codes[index] < status)
        statuses->status_codes[index] = (uint8_t)status;
}

void statuses_answer_each(struct statuses *statuses, const uint8_t *status_codes);

// Leaves a problem without an answer. The first cause stands, and STATUS_PENDING needs none.
void statuses_reject(struct statuses *statuses, int64_t index, enum status status, struct strbuf text);
void statuses_reject_all(struct statuses *statuses, enum status status, struct strbuf text);
void statuses_reject_input(struct statuses *statuses, int64_t index, int input, int64_t element,
                           struct strbuf text);

// For a cause that was found in another problem, and holds for this one too.
void statuses_reject_like(struct statuses *statuses, int64_t index, enum status status,
                          struct problem_error error);
void statuses_reject_all_like(struct statuses *statuses, enum status status, struct problem_error error);

// The first cause of a problem with that status, or NULL.
const struct problem_error *statuses_find_error(const struct statuses *statuses, enum status status);

// For another try at the problems with that status. No later problem may have it.
void statuses_reopen(struct statuses *statuses, enum status status);

// The same for those that are too large, or have an answer.
void statuses_start_over(struct statuses *statuses);
