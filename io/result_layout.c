#include "io/result_layout.h"

#include "base/stop.h"
#include "io/attributes.h"
#include "io/file_order.h"
#include "io/job_reader.h"
#include "io/open_inputs.h"
#include "io/result_header.h"

#include <stdio.h>
#include <stdlib.h>

struct layout {
    struct problem_file *problems;
    hid_t file;
    hid_t reserved, with_parents; // how datasets and groups are created
    hid_t status_type, seconds_type;
};

struct shape {
    int axes;
    hsize_t sizes[MAX_AXES];
};

// A dataset of a job. If `held` is only some of the job's problems, they are the first axis.
struct column {
    const char *name;
    hid_t type;
    struct shape shape;
    int64_t problem_bytes;
    struct range held;
    enum { HELD_ALL, HELD_SOME, HELD_NONE } extent;
};

int64_t result_layout_bytes(const struct job_record *record) {
    const int64_t status_and_parameter = 9;
    return size_mul(record->held.count,
                    size_add(record->left_out ? 0 : job_output_bytes(&record->job), status_and_parameter));
}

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

static struct column output_column(const struct job_record *record, int output) {
    const struct job_array *array = &record->job.outputs[output];
    return column_of(record, record->schema->outputs[output].name, hdf_native_type(array->type),
                     output_shape(record, output), array_bytes(array));
}

static struct column single_value(const char *name, hid_t type) {
    return (struct column){name, type, .problem_bytes = (int64_t)H5Tget_size(type), .held = {0, 1}};
}

static struct phrase stored_name(const struct column *column) {
    return phrase_format("%s%s", column->extent == HELD_SOME ? SHARD_PREFIX : "", column->name);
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
    char *path = source_path(job_path, stored_name(column).text);
    hid_t stored = stored_space(column);
    bool mapped = path && H5Sselect_hyperslab(space, H5S_SELECT_SET, corner, NULL, box.sizes, NULL) >= 0 &&
                  H5Pset_virtual(creation, space, ".", path, stored) >= 0 && H5Sselect_all(space) >= 0;
    H5Sclose(stored);
    free(path);
    return mapped;
}

// The dataset of full shape that takes no room.
static bool create_view(hid_t group, const char *job_path, const struct column *column) {
    hid_t space = H5Screate_simple(column->shape.axes, column->shape.sizes, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    bool ready = H5Pset_fill_value(creation, column->type, &(uint64_t){UINT64_MAX}) >= 0 &&
                 (column->extent == HELD_NONE || map_held(creation, space, job_path, column));
    hid_t view =
        ready ? H5Dcreate2(group, column->name, column->type, space, H5P_DEFAULT, creation, H5P_DEFAULT)
              : H5I_INVALID_HID;
    H5Pclose(creation);
    H5Sclose(space);
    return view >= 0 && H5Dclose(view) >= 0;
}

static hid_t create_stored(const struct layout *layout, hid_t group, const struct column *column) {
    hid_t space = stored_space(column);
    hid_t dataset = H5Dcreate2(group, stored_name(column).text, column->type, space, H5P_DEFAULT,
                               layout->reserved, H5P_DEFAULT);
    H5Sclose(space);
    return dataset;
}

static bool reserve_column(const struct layout *layout, hid_t group, const char *job_path,
                           struct column column, int64_t *offset) {
    if (column.extent != HELD_NONE) {
        hid_t dataset = create_stored(layout, group, &column);
        if (dataset < 0)
            return false;
        *offset = offset_of(dataset, &column);
        if (H5Dclose(dataset) < 0)
            return false;
    }
    return column.extent == HELD_ALL || create_view(group, job_path, &column);
}

struct parameter_copy {
    hid_t dataset;
    const struct column *column;
};

static bool copy_values(void *context, void *values, int64_t first, int64_t count) {
    const struct parameter_copy *copy = context;
    hsize_t start = (hsize_t)(first - copy->column->held.first);
    hsize_t length = (hsize_t)count;
    hid_t memory = H5Screate_simple(1, &length, NULL);
    hid_t place = H5Dget_space(copy->dataset);
    if (H5Sget_simple_extent_ndims(place) > 0)
        H5Sselect_hyperslab(place, H5S_SELECT_SET, &start, NULL, &length, NULL);
    bool written = H5Dwrite(copy->dataset, copy->column->type, memory, place, H5P_DEFAULT, values) >= 0;
    H5Sclose(place);
    H5Sclose(memory);
    return written;
}

static bool copy_parameter(const struct layout *layout, hid_t group, const struct job_record *record,
                           int input) {
    const char *name = record->schema->inputs[input].name;
    enum dtype type = parameter_type(&record->sources[input]);
    bool per_problem = record->job.inputs[input].batched || record->job.count == 1;
    struct column column = per_problem ? column_of(record, name, hdf_native_type(type),
                                                   batch_shape(&record->job), dtype_size(type))
                                       : single_value(name, hdf_native_type(type));
    if (column.extent != HELD_NONE) {
        const struct item *item = open_input(layout->problems, record, input);
        struct parameter_copy copy = {create_stored(layout, group, &column), &column};
        if (copy.dataset < 0)
            return false;
        bool copied = item && parameter_visit(item, type, column.held, copy_values, &copy);
        if (H5Dclose(copy.dataset) < 0 || !copied)
            return false;
    }
    return column.extent == HELD_ALL || create_view(group, record->path, &column);
}

static bool fill_group(const struct layout *layout, hid_t group, const struct job_record *record,
                       struct job_offsets *offsets) {
    const struct job *job = &record->job;
    hid_t from = H5Gopen2(layout->problems->open->file, record->path, H5P_DEFAULT);
    bool done = attributes_write_job(group, from, record);
    H5Gclose(from);
    for (int i = 0; done && i < MAX_INPUTS; i++)
        if (record->schema->inputs[i].parameter)
            done = copy_parameter(layout, group, record, i);
    for (int i = 0; done && i < MAX_OUTPUTS; i++)
        if (job->outputs[i].present)
            done =
                reserve_column(layout, group, record->path, output_column(record, i), &offsets->outputs[i]);
    struct column status = column_of(record, "status", layout->status_type, batch_shape(job), 1);
    return done && reserve_column(layout, group, record->path, status, &offsets->status) &&
           reserve_column(layout, group, record->path, single_value("seconds", layout->seconds_type),
                          &offsets->seconds);
}

static bool lay_out_job(const struct layout *layout, const char *shown_path, const struct job_record *record,
                        struct job_offsets *offsets) {
    bool is_root = record->path[1] == '\0';
    hid_t group =
        is_root ? H5Gopen2(layout->file, "/", H5P_DEFAULT)
                : H5Gcreate2(layout->file, record->path, layout->with_parents, H5P_DEFAULT, H5P_DEFAULT);
    if (group < 0)
        return job_error(
            record, NULL,
            "cannot have a group in %s (%s); a job inside another must not be named like that one's outputs",
            shown_path, hdf_cause().text);
    bool done = fill_group(layout, group, record, offsets);
    H5Gclose(group);
    return done || job_error(record, NULL, "cannot be laid out in %s: %s", shown_path, hdf_cause().text);
}

static hid_t make_status_type(void) {
    hid_t type = H5Tenum_create(H5T_NATIVE_UINT8);
    for (int status = 0; status < FINAL_STATUSES; status++)
        H5Tenum_insert(type, status_name(status), &(uint8_t){(uint8_t)status});
    H5Tenum_insert(type, status_name(STATUS_PENDING), &(uint8_t){STATUS_PENDING});
    return type;
}

static hid_t make_seconds_type(void) {
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct job_seconds));
    H5Tinsert(type, "read", offsetof(struct job_seconds, read), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "move", offsetof(struct job_seconds, move), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "compute", offsetof(struct job_seconds, compute), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "write", offsetof(struct job_seconds, write), H5T_NATIVE_DOUBLE);
    return type;
}

hid_t result_layout_create(const struct claim *claim, bool has_views) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    // 1.8 is the oldest format with large attributes, and 1.10 with virtual datasets.
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, has_views ? H5F_LIBVER_V110 : H5F_LIBVER_V18);
    hid_t file = H5Fcreate(claim->draft, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    if (file < 0)
        report_error("%s: cannot be created: %s", claim->path, hdf_cause().text);
    H5Pclose(access);
    return file;
}

hid_t result_layout_reserved(void) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    return creation;
}

bool result_layout_write(const struct result_request *request, struct problem_file *problems,
                         const struct provenance *provenance, const struct digest *digest,
                         struct job_offsets *offsets) {
    const char *path = request->claim->path;
    bool is_shard = request->shard.count > 0;
    struct layout layout = {.problems = problems, .file = result_layout_create(request->claim, is_shard)};
    if (layout.file < 0)
        return false;
    layout.reserved = result_layout_reserved();
    layout.with_parents = hdf_links_with_parents();
    layout.status_type = make_status_type();
    layout.seconds_type = make_seconds_type();

    bool done = (result_header_write(layout.file, provenance, digest) &&
                 (!is_shard || result_header_write_shard(layout.file, request->shard, problems))) ||
                report_error("%s: cannot be written: %s", path, hdf_cause().text);
    for (int64_t i = 0; done && i < problems->job_count; i++)
        done = !stop_is_overdue() && lay_out_job(&layout, path, &problems->jobs[i], &offsets[i]);

    H5Tclose(layout.seconds_type);
    H5Tclose(layout.status_type);
    H5Pclose(layout.with_parents);
    H5Pclose(layout.reserved);
    if (H5Fclose(layout.file) < 0 && done)
        return report_error("%s: cannot be written: %s", path, hdf_cause().text);
    return done;
}

// A link could lead to another file, whose offsets mean nothing here.
static bool is_own(hid_t group, const char *name) {
    H5L_info_t link;
    return H5Lget_info(group, name, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_HARD;
}

static bool find_column(hid_t group, int64_t file_bytes, struct column column, int64_t *offset) {
    int64_t bytes = size_mul(column.held.count, column.problem_bytes);
    struct item item;
    if (bytes == 0)
        return true;
    if (!is_own(group, stored_name(&column).text) ||
        !item_open(&item, group, stored_name(&column).text, false))
        return false;
    hid_t space = stored_space(&column);
    int64_t start = (int64_t)H5Dget_offset(item.id);
    bool found = H5Sextent_equal(item.space, space) > 0 && H5Tequal(item.type, column.type) > 0 &&
                 start > 0 && size_add(start, bytes) <= file_bytes;
    *offset = offset_of(item.id, &column);
    H5Sclose(space);
    item_close(&item);
    return found;
}

bool result_layout_find(hid_t file, int64_t file_bytes, const struct job_record *record,
                        struct job_offsets *offsets) {
    hid_t group = H5Gopen2(file, record->path, H5P_DEFAULT);
    if (group < 0)
        return false;
    hid_t status_type = make_status_type();
    hid_t seconds_type = make_seconds_type();
    hid_t holder = H5Iget_file_id(group);
    struct column status = column_of(record, "status", status_type, batch_shape(&record->job), 1);
    bool found = holder == file && find_column(group, file_bytes, status, &offsets->status) &&
                 find_column(group, file_bytes, single_value("seconds", seconds_type), &offsets->seconds);
    for (int i = 0; found && i < MAX_OUTPUTS; i++)
        if (record->job.outputs[i].present)
            found = find_column(group, file_bytes, output_column(record, i), &offsets->outputs[i]);
    H5Fclose(holder);
    H5Tclose(seconds_type);
    H5Tclose(status_type);
    H5Gclose(group);
    return found;
}
