#include "cli/check/check.h"

#include "io/h5/file_order.h"
#include "runtime/plan.h"
#include "runtime/status_counts.h"
#include "util/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct screen {
    struct problem_file *problems;
    const struct job_record *record;
    struct status_counts counts;
    int64_t bytes_read;
    uint8_t status_codes[MOST_CHUNK_PROBLEMS]; // by one input, so that no fault hides that of another
    uint8_t worst[MOST_CHUNK_PROBLEMS];
    uint64_t values[STAGING_BYTES / sizeof(uint64_t)];
};

static void apply_rules(struct screen *screen, int input, struct range elements, struct statuses *statuses) {
    const struct job *job = &screen->record->job;
    int64_t bytes = elements.count * dtype_size(job->inputs[input].type);
    screen->bytes_read += statuses->count * bytes;
    stage_reach(screen->bytes_read);
    if (!kind_of(job)->screen || job->inputs[input].axes >= 2)
        return;
    for (int64_t i = 0; i < statuses->count; i++)
        if (statuses_is_open(statuses, i))
            kind_of(job)->screen(job, (struct stretch){input, (char *)screen->values + i * bytes, elements},
                                 statuses, i);
}

// In the file's order. An input that was never written has one value throughout.
static void screen_in_tiles(struct screen *screen, int input, struct statuses *statuses) {
    const struct job *job = &screen->record->job;
    const struct job_array *array = &job->inputs[input];
    struct tile whole =
        screen->record->sources[input].is_unwritten ? (struct tile){0, 0, 1, 1} : whole_tile(array);
    struct tiling tiling = tiling_start(whole.rows, whole.cols, STAGING_BYTES / dtype_size(array->type),
                                        is_transposed(job, array));
    while (statuses_is_open(statuses, 0) && tiling_next(&tiling)) {
        struct tile tile = tiling.tile;
        problem_file_read_tile(screen->problems, screen->record, input, tile, statuses, screen->values);
        apply_rules(screen, input, (struct range){tile.row, tile.rows * tile.cols}, statuses);
    }
}

static void report_faults(struct screen *screen, const struct statuses *statuses) {
    if (statuses->errors->count == 0 || watch_check_reads(screen->problems->watch, screen->record->files))
        status_counts_add(&screen->counts, screen->record, statuses);
}

static bool varies(const struct job_record *record, int input) {
    return record->sources[input].varies && !record->sources[input].is_unwritten &&
           array_elements(&record->job.inputs[input]) > 0;
}

// Returns the status that the inputs which are the same in all problems give to all.
static uint8_t screen_shared(struct screen *screen) {
    const struct job_record *record = screen->record;
    uint8_t worst = STATUS_OK;
    for (int input = 0; input < MAX_INPUTS; input++) {
        if (varies(record, input) || array_elements(&record->job.inputs[input]) == 0)
            continue;
        uint8_t status = STATUS_OK;
        struct error_list errors = FIRST_ERROR_ONLY;
        struct statuses statuses = {0, 1, &status, &errors};
        screen_in_tiles(screen, input, &statuses);
        errors.errors[0].count = record->job.count;
        report_faults(screen, &statuses);
        worst = status > worst ? status : worst;
    }
    return worst;
}

static void screen_group(struct screen *screen, int input, struct range group) {
    const struct job_array *array = &screen->record->job.inputs[input];
    struct problem_error told[MOST_TOLD_ERRORS];
    struct error_list errors = {told, 0, MOST_TOLD_ERRORS, MOST_TOLD_ERRORS};
    struct statuses statuses = {group.first, array->batched ? group.count : 1, screen->status_codes, &errors};
    memset(screen->status_codes, STATUS_OK, (size_t)group.count);
    if (array_bytes(array) > STAGING_BYTES) {
        screen_in_tiles(screen, input, &statuses);
    } else {
        problem_file_read(screen->problems, screen->record, input, &statuses, screen->values);
        apply_rules(screen, input, (struct range){0, array_elements(array)}, &statuses);
    }
    if (!array->batched) {
        told[0].count = group.count;
        memset(screen->status_codes, screen->status_codes[0], (size_t)group.count);
    }
    report_faults(screen, &statuses);
    for (int64_t i = 0; i < group.count; i++)
        screen->worst[i] =
            screen->status_codes[i] > screen->worst[i] ? screen->status_codes[i] : screen->worst[i];
}

static void screen_job(struct screen *screen, int64_t by_status[FINAL_STATUSES]) {
    const struct job *job = &screen->record->job;
    uint8_t shared_status = screen_shared(screen);
    int64_t widest = 0;
    for (int input = 0; input < MAX_INPUTS; input++)
        widest = max_size(widest, !varies(screen->record, input) ? 0
                                  : job->inputs[input].batched   ? array_bytes(&job->inputs[input])
                                                                 : 1);
    if (widest == 0) {
        by_status[shared_status] += job->count;
        return;
    }
    int64_t step = clamp_size(STAGING_BYTES / widest, 1, MOST_CHUNK_PROBLEMS);
    for (struct range group = {0}; group.first < job->count && !watch_has_failed(screen->problems->watch);
         group.first += group.count) {
        group = job_within_slice(screen->record, (struct range){group.first, step});
        memset(screen->worst, shared_status, (size_t)group.count);
        for (int input = 0; input < MAX_INPUTS; input++)
            if (varies(screen->record, input))
                screen_group(screen, input, group);
        for (int64_t i = 0; i < group.count; i++)
            by_status[screen->worst[i]]++;
    }
}

static int64_t bytes_to_read(const struct job_record *records, int64_t count) {
    int64_t bytes = 0;
    for (int64_t i = 0; i < count; i++)
        for (int input = 0; input < MAX_INPUTS; input++)
            if (!records[i].sources[input].is_unwritten)
                bytes = size_add(bytes, job_bytes_of(&records[i].job, &records[i].job.inputs[input]));
    return bytes;
}

static void screen_jobs(struct screen *screen, const struct job_record *records, int64_t count,
                        struct screening *found) {
    for (int64_t i = 0; i < count; i++) {
        const struct job_record *record = screen->record = &records[i];
        int64_t by_status[FINAL_STATUSES] = {0};
        if (record->job.count > 0)
            screen_job(screen, by_status);
        found->invalid = size_add(found->invalid, by_status[STATUS_INVALID]);
        found->unreadable = size_add(found->unreadable, by_status[STATUS_FAILED]);
        if (screen->counts.last_job == record && screen->counts.errors_of_last_job == MOST_TOLD_ERRORS)
            job_error(record, NULL,
                      "would leave %" PRId64 " of its %s without an answer; only %d causes are shown",
                      record->job.count - by_status[STATUS_OK],
                      strbuf_count(record->job.count, "problem").text, MOST_TOLD_ERRORS);
    }
}

bool screen_values(struct problem_file *problems, struct screening *found) {
    struct screen *screen = calloc(1, sizeof *screen);
    if (!screen)
        return report_error("%s: out of memory for reading its values", problems->path);
    screen->problems = problems;
    stage_begin("reading values", NULL,
                size_add(bytes_to_read(problems->faulty_jobs, problems->faulty_count),
                         bytes_to_read(problems->jobs, problems->job_count)));
    screen_jobs(screen, problems->faulty_jobs, problems->faulty_count, found);
    screen_jobs(screen, problems->jobs, problems->job_count, found);
    free(screen);
    return true;
}
