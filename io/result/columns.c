#include "io/result/columns.h"

#include "core/status.h"
#include "io/h5/format.h"
#include "io/h5/raw.h"
#include "io/problem/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(RECORD_BYTES == 1 + TEXT_REFERENCE_BYTES + sizeof(struct hash),
               "a status, a cause and a digest");

int copied_input(const struct schema *schema) {
    for (int input = 0; schema->inputs[input].name; input++)
        if (schema->inputs[input].parameter)
            return input;
    return NO_INPUT;
}

const char *result_array_name(const struct schema *schema, int array) {
    static const char *const names[] = {"status", "seconds", "cause", "digest"};
    if (array == RESULT_PARAMETER)
        return copied_input(schema) == NO_INPUT ? NULL : schema->inputs[copied_input(schema)].name;
    return array < MAX_OUTPUTS ? schema->outputs[array].name : names[array - RESULT_STATUS];
}

static hid_t status_type(void) {
    hid_t type = H5Tenum_create(H5T_NATIVE_UINT8);
    for (int status = 0; status < FINAL_STATUSES; status++)
        H5Tenum_insert(type, status_name(status), &(uint8_t){(uint8_t)status});
    H5Tenum_insert(type, status_name(STATUS_PENDING), &(uint8_t){STATUS_PENDING});
    return type;
}

static hid_t seconds_type(void) {
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct job_seconds));
    H5Tinsert(type, "read", offsetof(struct job_seconds, read), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "move", offsetof(struct job_seconds, move), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "compute", offsetof(struct job_seconds, compute), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "write", offsetof(struct job_seconds, write), H5T_NATIVE_DOUBLE);
    return type;
}

hid_t result_array_type(int array) {
    static hid_t types[RESULT_ARRAYS];
    if (types[RESULT_STATUS] <= 0) {
        types[RESULT_STATUS] = status_type();
        types[RESULT_SECONDS] = seconds_type();
        types[RESULT_CAUSE] = hdf_text_type();
        types[RESULT_DIGEST] = H5T_NATIVE_UINT64;
        for (int each = RESULT_STATUS; each < RESULT_ARRAYS; each++)
            format_type_of(types[each]); // so that their datasets count as plain
    }
    return types[array];
}

static bool job_has_array(const struct job_record *record, int array) {
    int input = array == RESULT_PARAMETER ? copied_input(record->schema) : NO_INPUT;
    return array < MAX_OUTPUTS
               ? record->job.outputs[array].present
               : array != RESULT_PARAMETER || (input != NO_INPUT && record->job.inputs[input].present);
}

struct column column_of(const struct job_record *record, int array) {
    if (!job_has_array(record, array))
        return (struct column){0};
    const struct source *parameter =
        array == RESULT_PARAMETER ? &record->sources[copied_input(record->schema)] : NULL;
    struct column column = {result_array_name(record->schema, array), .held = {0, 1}};
    column.type = array < MAX_OUTPUTS ? hdf_native_type(record->job.outputs[array].type)
                  : parameter         ? hdf_native_type(parameter_type(parameter))
                                      : result_array_type(array);
    column.problem_bytes = array < MAX_OUTPUTS      ? array_bytes(&record->job.outputs[array])
                           : array == RESULT_CAUSE  ? TEXT_REFERENCE_BYTES
                           : array == RESULT_DIGEST ? (int64_t)sizeof(struct hash)
                                                    : (int64_t)H5Tget_size(column.type);
    if (array == RESULT_SECONDS || (parameter && !parameter->varies && record->job.count != 1))
        return column;
    column.axes = column.batch_axes = record->grid.axes;
    memcpy(column.shape, record->grid.shape, sizeof column.shape);
    if (array < MAX_OUTPUTS)
        column.axes = job_output_shape(record, array, column.shape);
    if (array == RESULT_DIGEST)
        column.shape[column.axes++] = 2;
    column.held = array == RESULT_DIGEST && record->has_all_digests ? (struct range){0, record->job.count}
                                                                    : record->held;
    if (column.held.count < record->job.count && column.problem_bytes > 0)
        column.extent = column.held.count > 0 ? HELD_SOME : HELD_NONE;
    return column;
}

struct strbuf column_stored_name(const struct column *column) {
    return strbuf_format("%s%s", column->extent == HELD_SOME ? SHARD_PREFIX : "", column->name);
}

// Some of a job's problems lie along one axis.
int column_stored_shape(const struct column *column, hsize_t shape[MAX_AXES]) {
    int axes = 0;
    if (column->extent == HELD_SOME)
        shape[axes++] = (hsize_t)column->held.count;
    for (int axis = axes ? column->batch_axes : 0; axis < column->axes; axis++)
        shape[axes++] = (hsize_t)column->shape[axis];
    return axes;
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

// A box of the grid at a time.
static bool map_held(hid_t creation, hid_t space, const char *job_path, const struct column *column) {
    hsize_t part[MAX_AXES];
    int axes = column_stored_shape(column, part);
    hid_t stored = H5Screate_simple(axes, part, NULL);
    char *path = source_path(job_path, column_stored_name(column).text);
    bool mapped = path != NULL;
    for (int64_t done = 0; mapped && done < column->held.count;) {
        struct run_box box = box_of_run(column->batch_axes, column->shape, column->held.first + done,
                                        column->held.count - done);
        for (int axis = column->batch_axes; axis < column->axes; axis++)
            box.count[axis] = (hsize_t)column->shape[axis];
        part[0] = (hsize_t)box.elements;
        mapped = H5Sselect_hyperslab(space, H5S_SELECT_SET, box.start, NULL, box.count, NULL) >= 0 &&
                 H5Sselect_hyperslab(stored, H5S_SELECT_SET, (hsize_t[MAX_AXES]){(hsize_t)done}, NULL, part,
                                     NULL) >= 0 &&
                 H5Pset_virtual(creation, space, ".", path, stored) >= 0;
        done += box.elements;
    }
    H5Sclose(stored);
    free(path);
    return mapped && H5Sselect_all(space) >= 0;
}

bool column_create_view(hid_t group, const char *job_path, const struct column *column) {
    if (column->extent == HELD_ALL)
        return true;
    hsize_t shape[MAX_AXES];
    memcpy(shape, column->shape, sizeof shape);
    hid_t space = H5Screate_simple(column->axes, shape, NULL);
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

int64_t column_reserve(struct skeleton *skeleton, const struct column *column) {
    hsize_t shape[MAX_AXES];
    int axes = column_stored_shape(column, shape);
    return column_origin(
        column, skeleton_add_dataset(skeleton, column_stored_name(column).text, column->type, axes, shape));
}

bool column_find(const struct column *column, const struct item *stored, int64_t file_bytes,
                 int64_t *origin) {
    hsize_t shape[MAX_AXES];
    int axes = column_stored_shape(column, shape);
    int64_t start = item_offset(stored);
    // A later release may name more statuses.
    bool are_statuses = H5Tget_class(column->type) == H5T_ENUM && H5Tget_class(stored->type) == H5T_ENUM &&
                        H5Tget_size(stored->type) == 1;
    *origin = column_origin(column, start);
    return stored->axes == axes && memcmp(stored->shape, shape, (size_t)axes * sizeof *shape) == 0 &&
           (are_statuses || H5Tequal(stored->type, column->type) > 0) && start > 0 &&
           size_add(start, size_mul(column->held.count, column->problem_bytes)) <= file_bytes;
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
