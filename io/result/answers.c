#include "io/h5/file_order.h"
#include "io/problem/open_inputs.h"
#include "io/result/columns.h"
#include "io/result/reader.h"

#include <stdlib.h>
#include <string.h>

struct result_reader *answers_open(const char *path, struct problem_file *problems) {
    struct result_reader *reader = results_open(path, NULL, problems->catalogue);
    if (!reader)
        return NULL;
    reader->problems = problems;
    bool fits = !reader->held || reader->held_count == problems->job_count;
    for (int64_t i = 0; fits && i < reader->held_count; i++)
        fits = results_find_held(reader, i, &problems->jobs[i]);
    for (int64_t i = 0; i < problems->job_count; i++)
        results_recall_whole_values(reader, &problems->jobs[i]);
    if (fits)
        return reader;
    report_error("%s: is a shard of other problems than those of %s", path, problems->path);
    results_close(reader);
    return NULL;
}

bool answers_have_digest(const struct result_reader *reader) {
    return reader->digest.text[0];
}

struct comparison {
    struct result_reader *reader;
    bool is_same;
};

// That of a pending problem may be from an input that changed while it was read.
static bool compare_problems(void *context, struct range problems, const struct hash *digests) {
    struct comparison *comparison = context;
    struct range held = comparison->reader->record.held;
    uint8_t status_codes[CAUSE_WINDOW];
    struct hash recorded[CAUSE_WINDOW];
    for (int64_t done = 0; done < problems.count; done += CAUSE_WINDOW) {
        struct range window = {problems.first + done, min_size(CAUSE_WINDOW, problems.count - done)};
        if (!results_read_statuses(comparison->reader, window, status_codes, NULL) ||
            !results_read_digests(comparison->reader, window, recorded))
            return false;
        for (int64_t i = 0; i < window.count; i++)
            if (status_stands(status_codes[i]) || window.first + i >= held.first + held.count)
                comparison->is_same &= !hashes_disagree(recorded[i], digests[done + i]);
    }
    return true;
}

bool answers_compare_input(struct result_reader *reader, struct problem_file *problems, int threads,
                           bool *is_same) {
    struct digest digest;
    if (!digest_compute(problems, threads, reader->digest.is_outline, &digest))
        return false;
    struct comparison comparison = {reader, strcmp(digest.text, reader->digest.text) == 0};
    if (digest.is_outline)
        stage_begin("computing the digest", "job", problems->job_count);
    for (int64_t i = 0; i < problems->job_count; i++) {
        struct job_record *record = &problems->jobs[i];
        record->has_all_digests = results_have_all_digests(reader);
        if (!digest.is_outline || !comparison.is_same)
            continue;
        stage_reach(i);
        bool is_open = results_find_held(reader, i, record);
        if (!results_open_job(reader, record) || !is_open || !results_open_array(reader, RESULT_STATUS))
            return results_refuse_changed(reader, "status");
        if (!digests_visit(problems, record, column_of(record, RESULT_DIGEST).held, compare_problems,
                           &comparison))
            return false;
    }
    *is_same = comparison.is_same;
    return true;
}

// Only the outputs need their exact types.
static bool open_array(struct result_reader *reader, int array) {
    const struct job_record *record = &reader->record;
    const struct item *item = &reader->items[array];
    const char *input_path = reader->problems->path;
    struct column column = column_of(record, array);
    if (!column.name)
        return true;
    if (!results_open_array(reader, array))
        return !reader->is_refused &&
               job_error(record, column.name, "is missing; the job in %s calls for it", input_path);
    if (item->axes != column.axes ||
        memcmp(item->shape, column.shape, (size_t)item->axes * sizeof *column.shape) != 0)
        return job_error(record, column.name, "has shape %s; the job in %s calls for %s",
                         strbuf_shape(item->axes, item->shape).text, input_path,
                         strbuf_shape(column.axes, column.shape).text);
    return array >= MAX_OUTPUTS || H5Tequal(item->type, column.type) > 0 ||
           job_error(record, column.name, "has another type than the job in %s calls for", input_path);
}

bool answers_turn_to(struct result_reader *reader, const struct job_record *record) {
    if (!results_open_job(reader, record))
        return job_error(&reader->record, NULL, "is missing; %s has a job there", record->file);
    bool fits = results_settings_fit(reader);
    fits &= open_array(reader, RESULT_STATUS);
    for (int array = 0; array <= RESULT_PARAMETER; array++)
        fits &= open_array(reader, array);
    return fits;
}

static const struct job_array *shape_of(const struct job_record *record, int array) {
    static const struct job_array status = {true, true, DTYPE_U8, 0, 1, 1};
    if (array == RESULT_PARAMETER)
        return &record->job.inputs[copied_input(record->schema)];
    return array == RESULT_STATUS ? &status : &record->job.outputs[array];
}

// The same tile of `count` consecutive problems. More than one means whole arrays.
static bool read_tiles(struct result_reader *reader, int array, struct range problems, struct tile tile,
                       void *data) {
    const struct job *job = &reader->record.job;
    const struct job_array *shape = shape_of(&reader->record, array);
    const struct item *item = &reader->items[array];
    struct tile stored = tile_in_file(job, shape, tile);
    int64_t count = problems.count * tile.rows * tile.cols;
    int64_t first = problems.first * array_elements(shape) + stored.row * stored.cols;
    if (count == 0)
        return true;
    void *scratch = is_transposed(job, shape) ? malloc((size_t)(count * dtype_size(shape->type))) : NULL;
    void *as_read = is_transposed(job, shape) ? scratch : data;
    struct conversion none = {shape->type, shape->type};
    bool read = as_read && (stored.cols < tile_in_file(job, shape, whole_tile(shape)).cols
                                ? item_read_tile(item, shape->type, problems.first, stored, as_read)
                                : item_read_directly(item, none, first, count, as_read,
                                                     reader->problems->read_threads) ||
                                      item_read_run(item, shape->type, first, count, as_read));
    if (read && scratch)
        transpose_each(data, scratch, shape->type, problems.count, stored.rows, stored.cols);
    free(scratch);
    return read || job_error(&reader->record, results_array_name(reader, array), "cannot be read: %s",
                             hdf_cause().text);
}

bool answers_read(struct result_reader *reader, int array, struct range problems, void *data) {
    if (array == RESULT_PARAMETER && !reader->record.sources[copied_input(reader->record.schema)].varies)
        problems = (struct range){0, 1};
    return read_tiles(reader, array, problems, whole_tile(shape_of(&reader->record, array)), data);
}

bool answers_read_tile(struct result_reader *reader, int array, int64_t problem, struct tile tile,
                       void *data) {
    return read_tiles(reader, array, (struct range){problem, 1}, tile, data);
}
