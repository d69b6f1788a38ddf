#include "core/statuses.h"

#include <string.h>

void verdicts_answer_each(struct verdicts *verdicts, const uint8_t *statuses) {
    uint8_t *standing = verdicts->statuses;
    for (int64_t i = 0, count = verdicts->count; i < count; i++)
        standing[i] = standing[i] < statuses[i] ? statuses[i] : standing[i];
}

static bool follows(const struct cause *cause, const struct cause *last) {
    return cause->input == NO_INPUT && last->input == NO_INPUT && cause->status == last->status &&
           cause->problem == last->problem + last->count && strcmp(cause->text.text, last->text.text) == 0;
}

void verdicts_reject_like(struct verdicts *verdicts, int64_t index, enum status status, struct cause cause) {
    if (!verdicts_is_open(verdicts, index))
        return;
    verdicts->statuses[index] = (uint8_t)status;
    cause.problem = verdicts->first + index;
    cause.count = 1;
    cause.status = status;
    struct cause_list *list = verdicts->causes;
    if (list->count > 0 && follows(&cause, &list->causes[list->count - 1]))
        list->causes[list->count - 1].count++;
    else if (list->count < MAX_CAUSES && status != STATUS_PENDING)
        list->causes[list->count++] = cause;
}

void verdicts_reject(struct verdicts *verdicts, int64_t index, enum status status, struct phrase text) {
    verdicts_reject_like(verdicts, index, status, (struct cause){.input = NO_INPUT, .text = text});
}

void verdicts_reject_all(struct verdicts *verdicts, enum status status, struct phrase text) {
    for (int64_t index = 0; index < verdicts->count; index++)
        verdicts_reject(verdicts, index, status, text);
}

void verdicts_reject_input(struct verdicts *verdicts, int64_t index, int input, int64_t element,
                           struct phrase text) {
    verdicts_reject_like(verdicts, index, STATUS_INVALID,
                         (struct cause){.input = input, .element = element, .text = text});
}

const struct cause *verdicts_find_cause(const struct verdicts *verdicts, enum status status) {
    for (int i = 0; i < verdicts->causes->count; i++)
        if (verdicts->causes->causes[i].status == status)
            return &verdicts->causes->causes[i];
    return NULL;
}

void verdicts_reopen(struct verdicts *verdicts, enum status status) {
    for (int64_t index = 0; index < verdicts->count; index++)
        if (verdicts->statuses[index] == status)
            verdicts->statuses[index] = STATUS_OK;
    struct cause_list *list = verdicts->causes;
    int kept = 0;
    for (int i = 0; i < list->count; i++)
        if (list->causes[i].status != status)
            list->causes[kept++] = list->causes[i];
    list->count = kept;
}
