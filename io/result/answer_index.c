#include "io/result/answer_index.h"

#include "util/report.h"
#include "util/stop.h"

#include <stdlib.h>

static bool lacks_memory(const struct result_reader *reader) {
    return report_error("%s: there is not enough memory to list its answers", reader->path);
}

static bool add_window(struct answer_index *index, struct result_reader *reader, struct range problems,
                       int64_t *answers) {
    uint8_t status_codes[CAUSE_WINDOW];
    struct hash digests[CAUSE_WINDOW];
    if (!results_read_statuses(reader, problems, status_codes, NULL) ||
        !results_read_digests(reader, problems, digests))
        return false;
    if (index->count + problems.count > index->room) {
        index->room = 2 * index->room + CAUSE_WINDOW;
        struct known_answer *longer = realloc(index->answers, (size_t)index->room * sizeof *longer);
        if (!longer)
            return lacks_memory(reader);
        index->answers = longer;
    }
    for (int64_t i = 0; i < problems.count; i++) {
        *answers += status_is_answer(status_codes[i]);
        if (status_is_answer(status_codes[i]) && hash_is_known(digests[i]))
            index->answers[index->count++] =
                (struct known_answer){digests[i], problems.first + i, index->job_count - 1, status_codes[i]};
    }
    return !stop_is_overdue();
}

static bool add_file(struct answer_index *index, struct result_reader *reader) {
    if (!results_list_own_jobs(reader))
        return false;
    int64_t job_count = index->job_count + reader->job_count;
    struct indexed_job *jobs =
        job_count < INT32_MAX ? realloc(index->jobs, (size_t)job_count * sizeof *jobs) : NULL;
    if (!jobs)
        return lacks_memory(reader);
    index->jobs = jobs;
    int64_t known_before = index->count;
    int64_t answers = 0;
    stage_begin("listing old answers", "job", reader->job_count);
    for (int64_t job = 0; job < reader->job_count; stage_reach(++job)) {
        jobs[index->job_count++] = (struct indexed_job){reader, job};
        if (!results_open_listed_job(reader, job))
            return false;
        struct range held = reader->record.held;
        for (int64_t first = held.first, end = first + held.count; first < end; first += CAUSE_WINDOW)
            if (!add_window(index, reader, (struct range){first, min_size(CAUSE_WINDOW, end - first)},
                            &answers))
                return false;
    }
    return answers == 0 || index->count > known_before ||
           report_error(
               "%s: cannot be reused, because it has no digests of its problems; to add them, run its own "
               "input once more with -o %s --resume",
               reader->path, reader->path);
}

static const struct known_answer **slot_of(const struct answer_index *index, struct hash digest) {
    int64_t slot = (int64_t)(digest.low % (uint64_t)index->slot_count);
    while (index->slots[slot] && !hashes_are_equal(index->slots[slot]->digest, digest))
        slot = slot + 1 < index->slot_count ? slot + 1 : 0;
    return &index->slots[slot];
}

bool answer_index_build(struct answer_index *index, const char *const *paths, int count,
                        const struct catalogue *catalogue) {
    *index = (struct answer_index){(struct result_reader **)calloc((size_t)count, sizeof(void *))};
    if (!index->readers)
        return report_error("out of memory for the list of old results");
    for (int i = 0; i < count; i++) {
        struct result_reader *reader = index->readers[index->reader_count++] =
            results_open(paths[i], "reused", catalogue);
        if (!reader || !add_file(index, reader))
            return false;
    }
    index->slot_count = 2 * index->count + 1;
    index->slots = (const struct known_answer **)calloc((size_t)index->slot_count, sizeof(void *));
    if (!index->slots)
        return lacks_memory(index->readers[count - 1]);
    for (int64_t i = index->count - 1; i >= 0; i--)
        *slot_of(index, index->answers[i].digest) = &index->answers[i];
    return true;
}

void answer_index_free(struct answer_index *index) {
    for (int i = 0; i < index->reader_count; i++)
        results_close(index->readers[i]);
    free((void *)index->readers);
    free(index->jobs);
    free(index->answers);
    free((void *)index->slots);
}

const struct known_answer *answer_index_find(const struct answer_index *index, struct hash digest) {
    return *slot_of(index, digest);
}
