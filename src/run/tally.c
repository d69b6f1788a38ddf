#include "run/tally.h"

#include <inttypes.h>

// "a[7,2,2]", with the indices that HDF5 shows.
static struct phrase place_of(const struct job_record *record, const struct cause *cause) {
    const struct job_array *array = &record->job.inputs[cause->input];
    const struct source *source = &record->sources[cause->input];
    int64_t position = (array->batched ? cause->problem * array_elements(array) : 0) + cause->element;
    int64_t index[MAX_AXES];
    for (int axis = source->axes - 1; axis >= 0; axis--) {
        index[axis] = position % source->shape[axis];
        position /= source->shape[axis];
    }
    struct phrase place = phrase_format("%s", record->schema->inputs[cause->input].name);
    for (int axis = 0; axis < source->axes; axis++)
        phrase_append(&place, "%s%" PRId64 "%s", axis ? "," : "[", index[axis],
                      axis + 1 == source->axes ? "]" : "");
    return place;
}

static void explain(const struct job_record *record, const struct cause *cause, int status) {
    struct phrase place = cause->input == NO_INPUT ? (struct phrase){""} : place_of(record, cause);
    struct phrase problem = record->job.batched ? phrase_format("problem %" PRId64, cause->problem)
                                                : phrase_format("the problem");
    job_error(record, place.text[0] ? place.text : NULL, "%s (%s is %s)", cause->text.text, problem.text,
              status_name(status));
}

void tally_add(struct tally *tally, const struct job_record *record, const struct verdicts *verdicts) {
    for (int64_t i = 0; i < verdicts->count; i++) {
        tally->by_status[verdicts->statuses[i]]++;
        tally->unexplained += !verdicts_is_open(verdicts, i);
    }
    if (verdicts->causes->count > 0 && tally->last_job != record) {
        tally->last_job = record;
        tally->causes_of_last_job = 0;
    }
    for (int i = 0; i < verdicts->causes->count && tally->causes_of_last_job < MAX_CAUSES; i++) {
        const struct cause *cause = &verdicts->causes->causes[i];
        explain(record, cause, verdicts->statuses[cause->problem - verdicts->first]);
        tally->causes_of_last_job++;
        tally->unexplained--;
    }
}

int64_t tally_answers(const struct tally *tally) {
    int64_t answers = 0;
    for (int status = 0; status_is_answer(status); status++)
        answers += tally->by_status[status];
    return answers;
}

struct phrase tally_describe(const struct tally *tally, int64_t problems) {
    struct phrase counts = phrase_format("%" PRId64 " ok", tally->by_status[STATUS_OK]);
    for (int status = 0; status < FINAL_STATUSES; status++) {
        if (status != STATUS_OK && tally->by_status[status] > 0)
            phrase_append(&counts, ", %" PRId64 " %s", tally->by_status[status], status_name(status));
        problems -= tally->by_status[status];
    }
    if (problems > 0)
        phrase_append(&counts, ", %" PRId64 " pending", problems);
    return counts;
}
