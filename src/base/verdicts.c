#include "base/verdicts.h"

void verdicts_answer_each(struct verdicts *verdicts, const uint8_t *statuses) {
    uint8_t *standing = verdicts->statuses;
    for (int64_t i = 0, count = verdicts->count; i < count; i++)
        standing[i] = standing[i] < statuses[i] ? statuses[i] : standing[i];
}

void verdicts_reject_like(struct verdicts *verdicts, int64_t index, enum status status, struct cause cause) {
    if (!verdicts_is_open(verdicts, index))
        return;
    verdicts->statuses[index] = (uint8_t)status;
    cause.problem = verdicts->first + index;
    if (verdicts->causes->count < MAX_CAUSES)
        verdicts->causes->causes[verdicts->causes->count++] = cause;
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
