#include "cli/check/screening.h"

#include "io/h5/file_order.h"
#include "runtime/plan.h"
#include "runtime/status_counts.h"
#include "util/stage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct screen {
    struct problem_file *problems;
    const struct job_record *record;
    struct tally tally;
    int64_t bytes_read;
    uint8_t statuses[MOST_CHUNK_PROBLEMS]; // by one input, so that no fault hides that of another
    uint8_t worst[MOST_CHUNK_PROBLEMS];
    uint64_t values[STAGING_BYTES / sizeof(uint64_t)];
};

static void apply_rules(struct screen *screen, int input, struct range elements, struct verdicts *verdicts) {
    const struct job *job = &screen->record->job;
    const struct checker *checker = kind_of(job)->checker;
    int64_t bytes = elements.count * dtype_size(job->inputs[input].type);
    screen->bytes_read += verdicts->count * bytes;
    stage_reach(screen->bytes_read);
    if (!checker || !checker->screen || job->inputs[input].axes == 2)
        return;
    for (int64_t i = 0; i < verdicts->count; i++)
        if (verdicts_is_open(verdicts, i))
            checker->screen(job, (struct stretch){input, (char *)screen->values + i * bytes, elements},
                            verdicts, i);
}

// In the file's order. An input that was never written has one value throughout.
static void screen_in_tiles(struct screen *screen, int input, struct verdicts *verdict) {
    const struct job *job = &screen->record->job;
    const struct job_array *array = &job->inputs[input];
    struct tile whole =
        screen->record->sources[input].is_unwritten ? (struct tile){0, 0, 1, 1} : whole_tile(array);
    struct tiling tiling = tiling_start(whole.rows, whole.cols, STAGING_BYTES / dtype_size(array->type),
                                        is_transposed(job, array));
    while (verdicts_is_open(verdict, 0) && tiling_next(&tiling)) {
        struct tile tile = tiling.tile;
        problem_file_read_tile(screen->problems, screen->record, input, tile, verdict, screen->values);
        apply_rules(screen, input, (struct range){tile.row, tile.rows * tile.cols}, verdict);
    }
}

static void report_faults(struct screen *screen, const struct verdicts *verdicts) {
    if (verdicts->causes->count == 0 || watch_check_reads(screen->problems->watch, screen->record->files))
        tally_add(&screen->tally, screen->record, verdicts);
}

static bool varies(const struct job_record *record, int input) {
    return record->job.inputs[input].batched && !record->sources[input].is_unwritten &&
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
        struct cause_list causes;
        causes.count = 0;
        struct verdicts verdict = {0, 1, &status, &causes};
        screen_in_tiles(screen, input, &verdict);
        causes.causes[0].count = record->job.count;
        report_faults(screen, &verdict);
        worst = status > worst ? status : worst;
    }
    return worst;
}

static void screen_group(struct screen *screen, int input, struct range group) {
    const struct job_array *array = &screen->record->job.inputs[input];
    struct cause_list causes;
    causes.count = 0;
    struct verdicts verdicts = {group.first, group.count, screen->statuses, &causes};
    memset(screen->statuses, STATUS_OK, (size_t)group.count);
    if (array_bytes(array) > STAGING_BYTES) {
        screen_in_tiles(screen, input, &verdicts);
    } else {
        problem_file_read(screen->problems, screen->record, input, &verdicts, screen->values);
        apply_rules(screen, input, (struct range){0, array_elements(array)}, &verdicts);
    }
    report_faults(screen, &verdicts);
    for (int64_t i = 0; i < group.count; i++)
        screen->worst[i] = screen->statuses[i] > screen->worst[i] ? screen->statuses[i] : screen->worst[i];
}

static void screen_job(struct screen *screen, int64_t by_status[FINAL_STATUSES]) {
    const struct job *job = &screen->record->job;
    uint8_t shared_status = screen_shared(screen);
    int64_t widest = 0;
    for (int input = 0; input < MAX_INPUTS; input++)
        widest = max_size(widest, varies(screen->record, input) ? array_bytes(&job->inputs[input]) : 0);
    if (widest == 0) {
        by_status[shared_status] += job->count;
        return;
    }
    int64_t step = clamp_size(STAGING_BYTES / widest, 1, MOST_CHUNK_PROBLEMS);
    for (int64_t first = 0; first < job->count && !watch_has_failed(screen->problems->watch); first += step) {
        struct range group = {first, min_size(step, job->count - first)};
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
        if (screen->tally.last_job == record && screen->tally.causes_of_last_job == MAX_CAUSES)
            job_error(record, NULL,
                      "would leave %" PRId64 " of its %s without an answer; only %d causes are shown",
                      record->job.count - by_status[STATUS_OK],
                      phrase_count(record->job.count, "problem").text, MAX_CAUSES);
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
