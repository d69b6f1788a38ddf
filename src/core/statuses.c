#include "core/statuses.h"

#include <string.h>

void statuses_answer_each(struct statuses *statuses, const uint8_t *status_codes) {
    uint8_t *standing = statuses->status_codes;
    for (int64_t i = 0, count = statuses->count; i < count; i++)
        standing[i] = standing[i] < status_codes[i] ? status_codes[i] : standing[i];
}

static bool follows(const struct problem_error *error, const struct problem_error *last) {
    return error->input == NO_INPUT && last->input == NO_INPUT && error->status == last->status &&
           error->problem == last->problem + last->count && strcmp(error->text.text, last->text.text) == 0;
}

void statuses_reject_like(struct statuses *statuses, int64_t index, enum status status,
                          struct problem_error error) {
    if (!statuses_is_open(statuses, index))
        return;
    statuses->status_codes[index] = (uint8_t)status;
    error.problem = statuses->first + index;
    error.count = 1;
    error.status = status;
    struct error_list *list = statuses->errors;
    if (list->count > 0 && follows(&error, &list->errors[list->count - 1]))
        list->errors[list->count - 1].count++;
    else if (list->count < MAX_ERRORS && status != STATUS_PENDING)
        list->errors[list->count++] = error;
}

void statuses_reject(struct statuses *statuses, int64_t index, enum status status, struct strbuf text) {
    statuses_reject_like(statuses, index, status, (struct problem_error){.input = NO_INPUT, .text = text});
}

void statuses_reject_all(struct statuses *statuses, enum status status, struct strbuf text) {
    for (int64_t index = 0; index < statuses->count; index++)
        statuses_reject(statuses, index, status, text);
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
    for (int i = 0; i < list->count; i++)
        if (list->errors[i].status != status)
            list->errors[kept++] = list->errors[i];
    list->count = kept;
}
