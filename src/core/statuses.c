#include "core/statuses.h"

#include "util/sizes.h"

#include <stdlib.h>
#include <string.h>

bool error_list_reserve(struct error_list *list, int count) {
    if (count <= list->room || (list->most > 0 && count > list->most))
        return count <= list->room;
    int room = list->most > 0 ? list->most : (int)max_size(count, 2 * (int64_t)list->room);
    struct problem_error *errors = realloc(list->errors, (size_t)room * sizeof *errors);
    if (errors)
        *list = (struct error_list){errors, list->count, room, list->most};
    return errors != NULL;
}

void error_list_free(struct error_list *list) {
    free(list->errors);
    *list = (struct error_list){.most = list->most};
}

// Those that overlap are equal.
static int by_problems(const void *left, const void *right) {
    const struct problem_error *a = left;
    const struct problem_error *b = right;
    return (a->problem >= b->problem + b->count) - (b->problem >= a->problem + a->count);
}

void error_list_sort(struct error_list *list) {
    if (list->count > 1)
        qsort(list->errors, (size_t)list->count, sizeof *list->errors, by_problems);
}

const struct problem_error *error_list_find(const struct error_list *list, int64_t problem) {
    return list->count == 0 ? NULL
                            : bsearch(&(struct problem_error){problem, 1}, list->errors, (size_t)list->count,
                                      sizeof *list->errors, by_problems);
}

void statuses_answer_each(struct statuses *statuses, const uint8_t *status_codes) {
    uint8_t *standing = statuses->status_codes;
    for (int64_t i = 0, count = statuses->count; i < count; i++)
        standing[i] = standing[i] < status_codes[i] ? status_codes[i] : standing[i];
}

static bool follows(const struct problem_error *error, const struct problem_error *last) {
    return error->input == NO_INPUT && last->input == NO_INPUT && error->status == last->status &&
           error->problem == last->problem + last->count && strcmp(error->text.text, last->text.text) == 0;
}

// They are all open.
static void reject_run(struct statuses *statuses, int64_t index, int64_t count, struct problem_error error) {
    memset(statuses->status_codes + index, (int)error.status, (size_t)count);
    error.problem = statuses->first + index;
    error.count = count;
    struct error_list *list = statuses->errors;
    if (list->count > 0 && follows(&error, &list->errors[list->count - 1]))
        list->errors[list->count - 1].count += count;
    else if (error.status != STATUS_PENDING && error_list_reserve(list, list->count + 1))
        list->errors[list->count++] = error;
}

void statuses_reject_like(struct statuses *statuses, int64_t index, enum status status,
                          struct problem_error error) {
    error.status = status;
    if (statuses_is_open(statuses, index))
        reject_run(statuses, index, 1, error);
}

int64_t statuses_run_end(const struct statuses *statuses, int64_t index) {
    bool is_open = statuses_is_open(statuses, index);
    while (index < statuses->count && statuses_is_open(statuses, index) == is_open)
        index++;
    return index;
}

bool statuses_are_all(const struct statuses *statuses, enum status status) {
    const uint8_t *codes = statuses->status_codes;
    return statuses->count == 0 ||
           (codes[0] == status && memcmp(codes, codes + 1, (size_t)statuses->count - 1) == 0);
}

void statuses_reject(struct statuses *statuses, int64_t index, enum status status, struct strbuf text) {
    statuses_reject_like(statuses, index, status, (struct problem_error){.input = NO_INPUT, .text = text});
}

void statuses_reject_all(struct statuses *statuses, enum status status, struct strbuf text) {
    statuses_reject_all_like(statuses, status, (struct problem_error){.input = NO_INPUT, .text = text});
}

void statuses_reject_all_like(struct statuses *statuses, enum status status, struct problem_error error) {
    error.status = status;
    for (int64_t index = 0, end; index < statuses->count; index = end) {
        end = statuses_run_end(statuses, index);
        if (statuses_is_open(statuses, index))
            reject_run(statuses, index, end - index, error);
    }
}

void statuses_reject_input(struct statuses *statuses, int64_t index, int input, int64_t element,
                           struct strbuf text) {
    statuses_reject_like(statuses, index, STATUS_INVALID,
                         (struct problem_error){.input = input, .element = element, .text = text});
}

const struct problem_error *statuses_find_error(const struct statuses *statuses, enum status status) {
    for (int i = 0; i < statuses->errors->count; i++)
        if (statuses->errors->errors[i].status == status)
            return &statuses->errors->errors[i];
    return NULL;
}

void statuses_reopen(struct statuses *statuses, enum status status) {
    for (int64_t index = 0; index < statuses->count; index++)
        if (statuses->status_codes[index] == status)
            statuses->status_codes[index] = STATUS_OK;
    struct error_list *list = statuses->errors;
    int kept = 0;
    for (int i = 0; i < list->count; i++) {
        struct problem_error *error = &list->errors[i];
        if (error->status == status)
            error->count = min_size(error->count, statuses->first - error->problem);
        if (error->count > 0)
            list->errors[kept++] = *error;
    }
    list->count = kept;
}

void statuses_start_over(struct statuses *statuses) {
    for (int64_t index = 0; index < statuses->count; index++)
        if (statuses_is_open(statuses, index))
            statuses->status_codes[index] = STATUS_OK;
    statuses_reopen(statuses, STATUS_TOO_LARGE);
}
