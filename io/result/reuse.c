#include "io/result/reuse.h"

#include "core/cutoffs.h"
#include "io/result/answer_index.h"
#include "util/report.h"
#include "util/stop.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WINDOW = 1 << 16 };  // problems that are copied at a time
#define SKIPPED_BYTES (64 * KIB) // that are cheaper to read than to start reading anew

// A problem, and its answer.
struct match {
    int64_t problem;
    const struct known_answer *answer;
};

struct reuse {
    struct answer_index index;
    struct match *matches; // by job and problem; each job has as many as its `reused`
    int64_t count, room;
    int32_t open_job;                    // of the index's, or -1
    struct match by_answer[MOST_WINDOW]; // of the window, with their places in it as their problems
    struct hash digests[MOST_WINDOW];
    uint8_t status_codes[MOST_WINDOW];
    char *as_read, *in_order; // of STAGING_BYTES
};

struct search {
    struct result_file *file;
    struct job_record *record;
    int64_t *earlier;
    int64_t done;
    struct range unfinished; // the next run of them
};

static bool is_unfinished(struct search *search, int64_t problem) {
    struct range *run = &search->unfinished;
    if (run->count > 0 && problem >= run->first + run->count)
        *run = result_file_find_unfinished(search->file, search->record, problem, MOST_WINDOW);
    return run->count > 0 && problem >= run->first;
}

static bool match_problems(void *context, struct range problems, const struct hash *digests) {
    struct search *search = context;
    struct reuse *reuse = search->file->reuse;
    if (reuse->count + problems.count > reuse->room) {
        reuse->room = 2 * reuse->room + problems.count;
        struct match *longer = realloc(reuse->matches, (size_t)reuse->room * sizeof *longer);
        if (!longer)
            return job_error(search->record, NULL,
                             "there is not enough memory to list the answers that it reuses");
        reuse->matches = longer;
    }
    for (int64_t i = 0; i < problems.count; i++) {
        const struct known_answer *answer = answer_index_find(&reuse->index, digests[i]);
        if (!answer || !is_unfinished(search, problems.first + i))
            continue;
        reuse->matches[reuse->count++] = (struct match){problems.first + i, answer};
        search->record->reused++;
        search->earlier[answer->status] += !search->record->left_out;
    }
    stage_reach(search->done += problems.count);
    return true;
}

bool reuse_find(struct result_file *file, int64_t earlier[FINAL_STATUSES]) {
    struct problem_file *problems = file->problems;
    if (file->request.old_count == 0)
        return true;
    struct reuse *reuse = file->reuse = calloc(1, sizeof *reuse);
    if (!reuse)
        return report_error("out of memory for the old results");
    if (!answer_index_build(&reuse->index, file->request.old_paths, file->request.old_count,
                            problems->catalogue))
        return false;
    stage_begin("matching", "problem", result_layout_problems(problems));
    struct search search = {file, .earlier = earlier};
    for (int64_t i = 0; i < problems->job_count; i++) {
        struct job_record *record = search.record = &problems->jobs[i];
        // A new file may replace the old one, so it takes the answers of jobs that are left out too.
        if (record->left_out && !file->request.resumes)
            record->unfinished = record->held.count;
        search.unfinished = result_file_find_unfinished(file, record, 0, MOST_WINDOW);
        if (record->unfinished > 0 && !digests_visit(problems, record, record->held, match_problems, &search))
            return false;
        record->unfinished = record->left_out ? 0 : record->unfinished - record->reused;
    }
    return watch_check(problems->watch, EVERY_FILE);
}

// Consecutive matches of one job. Unless there is only one, all their outputs fit a buffer.
struct window {
    struct result_file *file;
    const struct job_record *record;
    const struct match *matches;
    int64_t count;
};

static struct result_reader *reader_of(struct reuse *reuse, const struct known_answer *answer) {
    struct indexed_job job = reuse->index.jobs[answer->job];
    bool is_open = reuse->open_job == answer->job || results_open_listed_job(job.reader, job.index);
    reuse->open_job = answer->job;
    return is_open ? job.reader : NULL;
}

// A larger modulus elsewhere in the job has widened its residues. Under `ok` none is blank.
static void widen_blanks(uint64_t *residues, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        residues[i] = residues[i] == UINT32_MAX ? UINT64_MAX : residues[i];
}

// Matches whose answers lie close together in one job. HDF5 converts between the widths of residues and
// texts.
static bool read_span(const struct window *window, int output, struct range elements,
                      const struct match *span, int64_t count) {
    struct reuse *reuse = window->file->reuse;
    const struct job_array *array = &window->record->job.outputs[output];
    struct result_reader *reader = reader_of(reuse, span->answer);
    if (!reader)
        return false;
    const struct item *item = &reader->items[output];
    const char *name = window->record->schema->outputs[output].name;
    int64_t each = array_elements(array);
    if (reader->record.schema != window->record->schema || !results_open_array(reader, output) ||
        item->elements != size_mul(reader->record.job.count, each))
        return results_refuse_changed(reader, name);
    int64_t first = span->answer->problem;
    int64_t size = dtype_size(array->type);
    if (!item_read_run(item, array->type, first * each + elements.first,
                       (span[count - 1].answer->problem - first) * each + elements.count, reuse->as_read))
        return report_unreadable(&reader->record, name);
    bool is_widened = array->type == DTYPE_U64 && H5Tget_size(item->type) < sizeof(uint64_t);
    for (const struct match *match = span; match < span + count; match++) {
        void *to = memcpy(reuse->in_order + match->problem * elements.count * size,
                          reuse->as_read + (match->answer->problem - first) * each * size,
                          (size_t)(elements.count * size));
        if (is_widened && match->answer->status != STATUS_OK)
            widen_blanks(to, elements.count);
    }
    return true;
}

// The end of the matches from `first` on that are of consecutive problems.
static int64_t run_end(const struct window *window, int64_t first) {
    int64_t end = first + 1;
    while (end < window->count && window->matches[end].problem == window->matches[end - 1].problem + 1)
        end++;
    return end;
}

static bool copy_elements(const struct window *window, int output, struct range elements) {
    struct reuse *reuse = window->file->reuse;
    const struct job_array *array = &window->record->job.outputs[output];
    int64_t bytes = array_bytes(array);
    const struct match *sorted = reuse->by_answer;
    for (int64_t first = 0, end; first < window->count; first = end) {
        const struct known_answer *start = sorted[first].answer;
        for (end = first + 1; end < window->count && sorted[end].answer->job == start->job; end++) {
            int64_t problem = sorted[end].answer->problem;
            if ((problem - sorted[end - 1].answer->problem - 1) * bytes > SKIPPED_BYTES ||
                (problem - start->problem + 1) * bytes > STAGING_BYTES)
                break;
        }
        if (!read_span(window, output, elements, sorted + first, end - first))
            return false;
    }
    int64_t size = dtype_size(array->type);
    int64_t origin = offsets_of(window->file, window->record)->arrays[output] + elements.first * size;
    for (int64_t first = 0, end; first < window->count; first = end) {
        end = run_end(window, first);
        result_write_at(window->file, origin + window->matches[first].problem * bytes,
                        reuse->in_order + first * elements.count * size,
                        (end - first) * elements.count * size);
    }
    return window->file->sound && !stop_is_overdue();
}

static int by_answer(const void *left, const void *right) {
    const struct known_answer *a = ((const struct match *)left)->answer;
    const struct known_answer *b = ((const struct match *)right)->answer;
    return (a > b) - (a < b);
}

static bool copy_window(const struct window *window) {
    struct reuse *reuse = window->file->reuse;
    bool is_sorted = true;
    for (int64_t i = 0; i < window->count; i++) {
        const struct known_answer *answer = window->matches[i].answer;
        is_sorted &= i == 0 || answer >= window->matches[i - 1].answer;
        reuse->by_answer[i] = (struct match){i, answer};
        reuse->digests[i] = answer->digest;
        reuse->status_codes[i] = answer->status;
    }
    if (!is_sorted)
        qsort(reuse->by_answer, (size_t)window->count, sizeof *reuse->by_answer, by_answer);
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct job_array *array = &window->record->job.outputs[output];
        int64_t step = max_size(STAGING_BYTES / dtype_size(array->type), 1);
        for (int64_t done = 0, each = array_elements(array); done < each; done += step)
            if (!copy_elements(window, output, (struct range){done, min_size(step, each - done)}))
                return false;
    }
    for (int64_t first = 0, end; first < window->count; first = end) {
        end = run_end(window, first);
        struct range problems = {window->matches[first].problem, end - first};
        result_file_write_digests(window->file, window->record, problems, reuse->digests + first);
        result_file_settle(window->file, window->record,
                           &(struct statuses){problems.first, problems.count, reuse->status_codes + first,
                                              &(struct error_list){0}});
    }
    return true;
}

bool reuse_copy(struct result_file *file) {
    struct reuse *reuse = file->reuse;
    if (!reuse || reuse->count == 0)
        return true;
    reuse->open_job = -1;
    reuse->as_read = malloc(STAGING_BYTES);
    reuse->in_order = malloc(STAGING_BYTES);
    if (!reuse->as_read || !reuse->in_order)
        return result_check(file, ENOMEM);
    stage_begin("reusing", "problem", reuse->count);
    struct window window = {file, file->problems->jobs, reuse->matches};
    for (; window.record < file->problems->jobs + file->problems->job_count; window.record++) {
        int64_t most =
            clamp_size(STAGING_BYTES / max_size(job_output_bytes(&window.record->job), 1), 1, MOST_WINDOW);
        for (int64_t left = window.record->reused; left > 0;
             left -= window.count, window.matches += window.count) {
            window.count = min_size(most, left);
            if (!copy_window(&window))
                return false;
            stage_reach(window.matches + window.count - reuse->matches);
        }
    }
    result_file_commit(file);
    return file->sound && !watch_has_failed(file->problems->watch);
}

void reuse_free(struct reuse *reuse) {
    if (!reuse)
        return;
    answer_index_free(&reuse->index);
    free(reuse->matches);
    free(reuse->as_read);
    free(reuse->in_order);
    free(reuse);
}
