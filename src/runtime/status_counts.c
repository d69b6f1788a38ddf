#include "runtime/status_counts.h"

#include "core/job.h"

#include <inttypes.h>
#include <string.h>

static void explain(const struct job_record *record, const struct cause *cause) {
    struct phrase place = cause_place(record, cause);
    struct phrase problems = !record->job.batched ? phrase_format("the problem is")
                             : cause->count == 1
                                 ? phrase_format("problem %" PRId64 " is", cause->problem)
                                 : phrase_format("problems %" PRId64 " to %" PRId64 " are", cause->problem,
                                                 cause->problem + cause->count - 1);
    job_error(record, place.text[0] ? place.text : NULL, "%s (%s %s)", cause->text.text, problems.text,
              status_name(cause->status));
}

void tally_start(struct tally *tally) {
    for (int status = 0; status <= STATUS_INVALID; status++)
        tally->by_status[status] = tally->earlier[status];
}

// A shortage or a fault tends to strike chunk after chunk.
static bool is_news(const struct tally *tally, const struct cause *cause) {
    return cause->status == STATUS_INVALID || tally->causes_of_last_job == 0 ||
           strcmp(cause->text.text, tally->last_cause.text) != 0;
}

void tally_add(struct tally *tally, const struct job_record *record, const struct verdicts *verdicts) {
    for (int64_t i = 0; i < verdicts->count; i++) {
        if (verdicts->statuses[i] == STATUS_PENDING)
            continue;
        tally->by_status[verdicts->statuses[i]]++;
        tally->unexplained += !verdicts_is_open(verdicts, i);
    }
    if (verdicts->causes->count > 0 && tally->last_job != record) {
        tally->last_job = record;
        tally->causes_of_last_job = 0;
    }
    for (int i = 0; i < verdicts->causes->count && tally->causes_of_last_job < MAX_CAUSES; i++) {
        const struct cause *cause = &verdicts->causes->causes[i];
        if (!is_news(tally, cause))
            continue;
        explain(record, cause);
        tally->last_cause = cause->text;
        tally->causes_of_last_job++;
        tally->unexplained -= cause->count;
    }
}

static int64_t count_up_to(const int64_t *by_status, enum status last) {
    int64_t count = 0;
    for (int status = 0; status <= (int)last; status++)
        count += by_status[status];
    return count;
}

int64_t tally_finished(const struct tally *tally) {
    return count_up_to(tally->by_status, STATUS_FAILED);
}

bool tally_shows_progress(const struct tally *tally) {
    return count_up_to(tally->by_status, STATUS_INVALID) > count_up_to(tally->earlier, STATUS_INVALID);
}

int64_t tally_answers(const struct tally *tally) {
    return count_up_to(tally->by_status, STATUS_INCONSISTENT);
}

struct phrase tally_describe(const struct tally *tally) {
    int64_t problems = tally->problems;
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
