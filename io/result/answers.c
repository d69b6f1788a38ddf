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

const char *answers_digest(const struct result_reader *reader) {
    return reader->digest.text[0] ? reader->digest.text : NULL;
}

// Only the outputs need their exact types.
static bool open_array(struct result_reader *reader, int array, struct column column) {
    const struct job_record *record = &reader->record;
    const struct item *item = &reader->items[array];
    const char *input_path = reader->problems->path;
    if (!results_open_array(reader, array))
        return !reader->is_refused &&
               job_error(record, column.name, "is missing; the job in %s calls for it", input_path);
    int64_t shape[MAX_AXES];
    for (int axis = 0; axis < column.shape.axes; axis++)
        shape[axis] = (int64_t)column.shape.sizes[axis];
    if (item->axes != column.shape.axes ||
        memcmp(item->shape, shape, (size_t)item->axes * sizeof *shape) != 0)
        return job_error(record, column.name, "has shape %s; the job in %s calls for %s",
                         strbuf_shape(item->axes, item->shape).text, input_path,
                         strbuf_shape(column.shape.axes, shape).text);
    return array >= MAX_OUTPUTS || H5Tequal(item->type, column.type) > 0 ||
           job_error(record, column.name, "has another type than the job in %s calls for", input_path);
}

bool answers_turn_to(struct result_reader *reader, const struct job_record *record) {
    if (!results_open_job(reader, record))
        return job_error(&reader->record, NULL, "is missing; %s has a job there", record->file);
    bool fits = results_settings_fit(reader);
    fits &= open_array(reader, RESULT_STATUS, column_per_problem(record, "status", H5T_NATIVE_UINT8));
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (record->job.outputs[output].present)
            fits &= open_array(reader, output, column_of_output(record, output));
    int input = copied_input(record->schema);
    return (input == NO_INPUT || !record->job.inputs[input].present ||
            open_array(reader, RESULT_PARAMETER, column_of_parameter(record, input))) &&
           fits;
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
    if (array == RESULT_PARAMETER && !shape_of(&reader->record, array)->batched)
        problems = (struct range){0, 1};
    return read_tiles(reader, array, problems, whole_tile(shape_of(&reader->record, array)), data);
}

bool answers_read_tile(struct result_reader *reader, int array, int64_t problem, struct tile tile,
                       void *data) {
    return read_tiles(reader, array, (struct range){problem, 1}, tile, data);
}
