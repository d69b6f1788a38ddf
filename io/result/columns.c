#include "io/result/columns.h"
#include "core/status.h"
#include "io/h5/file_order.h"
#include "io/h5/raw.h"
#include "io/problem/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct shape batch_shape(const struct job *job) {
    return (struct shape){.axes = job->batched, .sizes = {(hsize_t)job->count}};
}

static struct shape output_shape(const struct job_record *record, int output) {
    const struct job_array *array = &record->job.outputs[output];
    struct shape shape = batch_shape(&record->job);
    if (array->tensor) {
        for (int axis = 0; axis < record->sources[0].axes; axis++)
            shape.sizes[shape.axes++] = (hsize_t)record->sources[0].shape[axis];
        return shape;
    }
    struct tile whole = tile_in_file(&record->job, array, whole_tile(array));
    if (array->axes >= 1)
        shape.sizes[shape.axes++] = (hsize_t)whole.rows;
    if (array->axes == 2)
        shape.sizes[shape.axes++] = (hsize_t)whole.cols;
    return shape;
}

static struct column column_of(const struct job_record *record, const char *name, hid_t type,
                               struct shape shape, int64_t problem_bytes) {
    struct range held = record->held;
    bool is_whole = held.count == record->job.count || problem_bytes == 0;
    return (struct column){name,          type, shape,
                           problem_bytes, held, is_whole ? HELD_ALL : held.count > 0 ? HELD_SOME : HELD_NONE};
}

struct column column_of_output(const struct job_record *record, int output) {
    const struct job_array *array = &record->job.outputs[output];
    return column_of(record, record->schema->outputs[output].name, hdf_native_type(array->type),
                     output_shape(record, output), array_bytes(array));
}

struct column column_of_one_value(const char *name, hid_t type) {
    return (struct column){name, type, .problem_bytes = (int64_t)H5Tget_size(type), .held = {0, 1}};
}

struct column column_per_problem(const struct job_record *record, const char *name, hid_t type) {
    return column_of(record, name, type, batch_shape(&record->job), (int64_t)H5Tget_size(type));
}

struct column column_of_parameter(const struct job_record *record, int input) {
    const char *name = record->schema->inputs[input].name;
    hid_t type = hdf_native_type(parameter_type(&record->sources[input]));
    bool per_problem = record->job.inputs[input].batched || record->job.count == 1;
    return per_problem ? column_per_problem(record, name, type) : column_of_one_value(name, type);
}

struct strbuf column_stored_name(const struct column *column) {
    return strbuf_format("%s%s", column->extent == HELD_SOME ? SHARD_PREFIX : "", column->name);
}

static hid_t stored_space(const struct column *column) {
    struct shape shape = column->shape;
    if (column->extent == HELD_SOME)
        shape.sizes[0] = (hsize_t)column->held.count;
    return H5Screate_simple(shape.axes, shape.sizes, NULL);
}

// An empty dataset has no offset, and is never written.
static int64_t offset_of(hid_t dataset, const struct column *column) {
    return (int64_t)H5Dget_offset(dataset) - column->held.first * column->problem_bytes;
}

// A virtual dataset takes % in its source's name as a pattern. The caller frees the result.
static char *source_path(const char *job_path, const char *name) {
    char *path = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&path, &length);
    if (!stream)
        return NULL;
    for (const char *letter = job_path; *letter; letter++)
        fputs(*letter == '%' ? "%%" : (char[]){*letter, '\0'}, stream);
    fprintf(stream, "/%s", name);
    fclose(stream);
    return path;
}

static bool map_held(hid_t creation, hid_t space, const char *job_path, const struct column *column) {
    struct shape box = column->shape;
    box.sizes[0] = (hsize_t)column->held.count;
    hsize_t corner[MAX_AXES] = {(hsize_t)column->held.first};
    char *path = source_path(job_path, column_stored_name(column).text);
    hid_t stored = stored_space(column);
    bool mapped = path && H5Sselect_hyperslab(space, H5S_SELECT_SET, corner, NULL, box.sizes, NULL) >= 0 &&
                  H5Pset_virtual(creation, space, ".", path, stored) >= 0 && H5Sselect_all(space) >= 0;
    H5Sclose(stored);
    free(path);
    return mapped;
}

bool column_create_view(hid_t group, const char *job_path, const struct column *column) {
    hid_t space = H5Screate_simple(column->shape.axes, column->shape.sizes, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    bool ready = (H5Tget_class(column->type) == H5T_STRING ||
                  H5Pset_fill_value(creation, column->type, (uint64_t[]){UINT64_MAX, UINT64_MAX}) >= 0) &&
                 (column->extent == HELD_NONE || map_held(creation, space, job_path, column));
    hid_t view =
        ready ? H5Dcreate2(group, column->name, column->type, space, H5P_DEFAULT, creation, H5P_DEFAULT)
              : H5I_INVALID_HID;
    H5Pclose(creation);
    H5Sclose(space);
    return view >= 0 && H5Dclose(view) >= 0;
}

hid_t column_create_stored(hid_t reserved, hid_t group, const struct column *column) {
    hid_t space = stored_space(column);
    hid_t dataset = H5Dcreate2(group, column_stored_name(column).text, column->type, space, H5P_DEFAULT,
                               reserved, H5P_DEFAULT);
    H5Sclose(space);
    return dataset;
}

bool column_reserve(hid_t reserved, hid_t group, const char *job_path, struct column column,
                    int64_t *offset) {
    if (column.extent != HELD_NONE) {
        hid_t dataset = column_create_stored(reserved, group, &column);
        if (dataset < 0)
            return false;
        *offset = offset_of(dataset, &column);
        if (H5Dclose(dataset) < 0)
            return false;
    }
    return column.extent == HELD_ALL || column_create_view(group, job_path, &column);
}

bool column_find(const struct column *column, const struct item *stored, int64_t file_bytes,
                 int64_t *offset) {
    hid_t space = stored_space(column);
    int64_t start = (int64_t)H5Dget_offset(stored->id);
    // A later release may name more statuses.
    bool are_statuses = H5Tget_class(column->type) == H5T_ENUM && H5Tget_class(stored->type) == H5T_ENUM &&
                        H5Tget_size(stored->type) == 1;
    bool found = H5Sextent_equal(stored->space, space) > 0 &&
                 (are_statuses || H5Tequal(stored->type, column->type) > 0) && start > 0 &&
                 size_add(start, size_mul(column->held.count, column->problem_bytes)) <= file_bytes;
    *offset = offset_of(stored->id, column);
    H5Sclose(space);
    return found;
}

enum { WINDOW = 1 << 14 }; // problems

static bool is_blank(const uint8_t *data, int64_t bytes, uint8_t blank) {
    return data[0] == blank && memcmp(data, data + 1, (size_t)bytes - 1) == 0;
}

static int blank_window(int descriptor, struct scalar_place output, struct range window,
                        const uint8_t *status_codes) {
    int64_t offset = output.offset + window.first * output.size;
    int64_t bytes = window.count * output.size;
    uint8_t *values = calloc((size_t)bytes, 1);
    int error = values ? raw_read(descriptor, offset, values, bytes) : ENOMEM;
    bool has_changed = false;
    bool has_values = !error && !is_blank(values, bytes, output.blank);
    for (uint8_t *value = values; has_values && value < values + bytes; value += output.size) {
        if (*status_codes++ == STATUS_PENDING && !is_blank(value, output.size, output.blank)) {
            memset(value, output.blank, (size_t)output.size);
            has_changed = true;
        }
    }
    error = has_changed ? raw_write(descriptor, offset, values, bytes) : error;
    free(values);
    return error;
}

int blank_pending_scalars(int descriptor, const struct scalar_places *places, struct range problems) {
    int error = 0;
    int64_t step = WINDOW;
    for (int i = 0; i < places->count; i++)
        step = clamp_size(MIB / places->outputs[i].size, 1, step);
    for (int64_t done = 0; !error && places->count > 0 && done < problems.count; done += step) {
        struct range window = {problems.first + done, min_size(step, problems.count - done)};
        uint8_t status_codes[WINDOW];
        error = raw_read(descriptor, places->status + window.first, status_codes, window.count);
        bool has_pending = !error && memchr(status_codes, STATUS_PENDING, (size_t)window.count);
        for (int i = 0; has_pending && !error && i < places->count; i++)
            error = blank_window(descriptor, places->outputs[i], window, status_codes);
    }
    return error;
}
