#include "io/result/reader.h"

#include "io/h5/file_order.h"
#include "io/problem/direct_read.h"
#include "io/result/columns.h"
#include "io/result/header.h"
#include "io/result/settings.h"

#include <stdlib.h>
#include <string.h>

struct result_reader {
    const char *path;
    struct problem_file *problems;
    struct result_header header;
    struct job_record record; // of the current job, but with the result file as its place
    struct job_array arrays[RESULT_ARRAYS];
    const char *names[RESULT_ARRAYS];
    struct item items[RESULT_ARRAYS];
};

int copied_input(const struct schema *schema) {
    for (int input = 0; schema->inputs[input].name; input++)
        if (schema->inputs[input].parameter)
            return input;
    return NO_INPUT;
}

static bool take_shard(const struct result_reader *reader) {
    const struct result_header *header = &reader->header;
    bool fits = header->job_count == reader->problems->job_count;
    for (int64_t i = 0; fits && i < header->job_count; i++) {
        struct job_record *record = &reader->problems->jobs[i];
        struct range held = record->held = header->held[i];
        fits = held.first >= 0 && held.count >= 0 && size_add(held.first, held.count) <= record->job.count;
    }
    return fits || report_error("%s: is a shard of other problems than those of %s", reader->path,
                                reader->problems->path);
}

struct result_reader *result_reader_open(const char *path, struct problem_file *problems) {
    struct result_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        report_error("%s: out of memory", path);
        return NULL;
    }
    reader->path = path;
    reader->problems = problems;
    if (result_header_open(&reader->header, path, NULL) && (!reader->header.held || take_shard(reader)))
        return reader;
    result_reader_close(reader);
    return NULL;
}

static void close_items(struct result_reader *reader) {
    for (int array = 0; array < RESULT_ARRAYS; array++)
        item_close(&reader->items[array]);
}

void result_reader_close(struct result_reader *reader) {
    close_items(reader);
    result_header_close(&reader->header);
    free(reader);
}

const char *result_reader_digest(const struct result_reader *reader) {
    return reader->header.digest.text[0] ? reader->header.digest.text : NULL;
}

// Without `exact`, any type of number will do.
static bool open_item(struct result_reader *reader, hid_t group, int array, struct column column,
                      bool exact) {
    struct item *item = &reader->items[array];
    reader->names[array] = column.name;
    if (!item_open(item, group, column.name, false))
        return job_error(&reader->record, column.name, "is missing; the job in %s calls for it",
                         reader->problems->path);
    int64_t shape[MAX_AXES];
    for (int axis = 0; axis < column.shape.axes; axis++)
        shape[axis] = (int64_t)column.shape.sizes[axis];
    if (item->axes != column.shape.axes ||
        memcmp(item->shape, shape, (size_t)item->axes * sizeof *shape) != 0)
        return job_error(&reader->record, column.name, "has shape %s; the job in %s calls for %s",
                         strbuf_shape(item->axes, item->shape).text, reader->problems->path,
                         strbuf_shape(column.shape.axes, shape).text);
    return !exact || H5Tequal(item->type, column.type) > 0 ||
           job_error(&reader->record, column.name, "has another type than the job in %s calls for",
                     reader->problems->path);
}

static bool open_items(struct result_reader *reader, hid_t group, const struct job_record *record) {
    const struct job *job = &record->job;
    memcpy(reader->arrays, job->outputs, sizeof job->outputs);
    reader->arrays[RESULT_STATUS] = (struct job_array){true, true, DTYPE_U8, 0, 1, 1};
    bool fits = open_item(reader, group, RESULT_STATUS,
                          column_per_problem(record, "status", H5T_NATIVE_UINT8), false);
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (job->outputs[output].present)
            fits &= open_item(reader, group, output, column_of_output(record, output), true);
    int input = copied_input(record->schema);
    if (input == NO_INPUT)
        return fits;
    reader->arrays[RESULT_PARAMETER] = job->inputs[input];
    return open_item(reader, group, RESULT_PARAMETER, column_of_parameter(record, input), false) && fits;
}

bool result_reader_turn_to(struct result_reader *reader, const struct job_record *record) {
    close_items(reader);
    reader->record = *record;
    reader->record.file = reader->path;
    hid_t group = H5Gopen2(reader->header.file, record->path, H5P_DEFAULT);
    if (group < 0)
        return job_error(&reader->record, NULL, "is missing; %s has a job there", reader->problems->path);
    bool fits = result_settings_fit(group, reader->path, record, reader->problems->catalogue);
    fits &= open_items(reader, group, record);
    H5Gclose(group);
    return fits;
}

// The same tile of `count` consecutive problems. More than one means whole arrays.
static bool read_tiles(struct result_reader *reader, int array, struct range problems, struct tile tile,
                       void *data) {
    const struct job *job = &reader->record.job;
    const struct job_array *shape = &reader->arrays[array];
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
    return read || job_error(&reader->record, reader->names[array], "cannot be read: %s", hdf_cause().text);
}

bool result_reader_read(struct result_reader *reader, int array, struct range problems, void *data) {
    if (array == RESULT_PARAMETER && !reader->arrays[array].batched)
        problems = (struct range){0, 1};
    return read_tiles(reader, array, problems, whole_tile(&reader->arrays[array]), data);
}

bool result_reader_read_tile(struct result_reader *reader, int array, int64_t problem, struct tile tile,
                             void *data) {
    return read_tiles(reader, array, (struct range){problem, 1}, tile, data);
}
