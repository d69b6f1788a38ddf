#include "runtime/status_counts.h"

#include "core/job.h"

#include <inttypes.h>
#include <string.h>

static void explain(const struct job_record *record, const struct problem_error *error) {
    struct strbuf place = error_place(record, error);
    struct strbuf problems = !record->job.batched ? strbuf_format("the problem is")
                             : error->count == 1
                                 ? strbuf_format("problem %" PRId64 " is", error->problem)
                                 : strbuf_format("problems %" PRId64 " to %" PRId64 " are", error->problem,
                                                 error->problem + error->count - 1);
    job_error(record, place.text[0] ? place.text : NULL, "%s (%s %s)", error->text.text, problems.text,
              status_name(error->status));
}

void status_counts_start(struct status_counts *counts) {
    for (int status = 0; status < FINAL_STATUSES; status++)
        counts->by_status[status] = status_stands(status) ? counts->earlier[status] : 0;
}

// A shortage or a fault tends to strike chunk after chunk.
static bool is_news(const struct status_counts *counts, const struct problem_error *error) {
    return error->status == STATUS_INVALID || counts->errors_of_last_job == 0 ||
           strcmp(error->text.text, counts->last_error.text) != 0;
}

void status_counts_add(struct status_counts *counts, const struct job_record *record,
                       const struct statuses *statuses) {
    for (int64_t i = 0; i < statuses->count; i++) {
        if (statuses->status_codes[i] == STATUS_PENDING)
            continue;
        counts->by_status[statuses->status_codes[i]]++;
        counts->unexplained += !statuses_is_open(statuses, i);
    }
    if (statuses->errors->count > 0 && counts->last_job != record) {
        counts->last_job = record;
        counts->errors_of_last_job = 0;
    }
    for (int i = 0; i < statuses->errors->count && counts->errors_of_last_job < MOST_TOLD_ERRORS; i++) {
        const struct problem_error *error = &statuses->errors->errors[i];
        if (!is_news(counts, error))
            continue;
        explain(record, error);
        counts->last_error = error->text;
        counts->errors_of_last_job++;
        counts->unexplained -= error->count;
    }
}

static int64_t count_those(const int64_t *by_status, bool counts(int status)) {
    int64_t count = 0;
    for (int status = 0; status < FINAL_STATUSES; status++)
        count += counts(status) ? by_status[status] : 0;
    return count;
}

int64_t status_counts_finished(const struct status_counts *counts) {
    return status_counts_answers(counts) + count_those(counts->by_status, status_is_failure);
}

bool status_counts_shows_progress(const struct status_counts *counts) {
    return count_those(counts->by_status, status_stands) > count_those(counts->earlier, status_stands);
}

int64_t status_counts_answers(const struct status_counts *counts) {
    return count_those(counts->by_status, status_is_answer);
}

struct strbuf status_counts_describe(const struct status_counts *counts) {
    int64_t problems = counts->problems;
    struct strbuf text = strbuf_format("%" PRId64 " ok", counts->by_status[STATUS_OK]);
    for (int status = 0; status < FINAL_STATUSES; status++) {
        if (status != STATUS_OK && counts->by_status[status] > 0)
            strbuf_append(&text, ", %" PRId64 " %s", counts->by_status[status], status_name(status));
        problems -= counts->by_status[status];
    }
    if (problems > 0)
        strbuf_append(&text, ", %" PRId64 " pending", problems);
    return text;
}
