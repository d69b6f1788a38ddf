#include "io/result_layout.h"

#include "io/attributes.h"
#include "io/file_order.h"
#include "io/job_reader.h"
#include "io/open_inputs.h"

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

int64_t result_layout_bytes(const struct job_record *record) {
    const int64_t status_and_parameter = 9;
    return size_mul(record->job.count, size_add(job_output_bytes(&record->job), status_and_parameter));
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

static hid_t create_dataset(const struct layout *layout, hid_t group, const char *name, hid_t type,
                            struct shape shape) {
    hid_t space = H5Screate_simple(shape.axes, shape.sizes, NULL);
    hid_t dataset = H5Dcreate2(group, name, type, space, H5P_DEFAULT, layout->reserved, H5P_DEFAULT);
    H5Sclose(space);
    return dataset;
}

static bool reserve_dataset(const struct layout *layout, hid_t group, const char *name, hid_t type,
                            struct shape shape, int64_t *offset) {
    hid_t dataset = create_dataset(layout, group, name, type, shape);
    if (dataset < 0)
        return false;
    *offset = (int64_t)H5Dget_offset(dataset); // an empty dataset has none, and is never written
    return H5Dclose(dataset) >= 0;
}

struct parameter_copy {
    hid_t dataset, type;
};

static bool copy_values(void *context, void *values, int64_t first, int64_t count) {
    const struct parameter_copy *copy = context;
    hsize_t start = (hsize_t)first;
    hsize_t length = (hsize_t)count;
    hid_t memory = H5Screate_simple(1, &length, NULL);
    hid_t place = H5Dget_space(copy->dataset);
    if (H5Sget_simple_extent_ndims(place) > 0)
        H5Sselect_hyperslab(place, H5S_SELECT_SET, &start, NULL, &length, NULL);
    bool written = H5Dwrite(copy->dataset, copy->type, memory, place, H5P_DEFAULT, values) >= 0;
    H5Sclose(place);
    H5Sclose(memory);
    return written;
}

static bool copy_parameter(const struct layout *layout, hid_t group, const struct job_record *record,
                           int input) {
    const struct item *item = open_input(layout->problems, record, input);
    enum dtype type = parameter_type(&record->sources[input]);
    bool per_problem = record->job.inputs[input].batched || record->job.count == 1;
    struct shape shape = per_problem ? batch_shape(&record->job) : (struct shape){0};
    struct parameter_copy copy = {.type = hdf_native_type(type)};
    copy.dataset = create_dataset(layout, group, record->schema->inputs[input].name, copy.type, shape);
    if (copy.dataset < 0)
        return false;
    bool copied = item && parameter_visit(item, type, copy_values, &copy);
    return H5Dclose(copy.dataset) >= 0 && copied;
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
            done = reserve_dataset(layout, group, record->schema->outputs[i].name,
                                   hdf_native_type(job->outputs[i].type), output_shape(record, i),
                                   &offsets->outputs[i]);
    return done &&
           reserve_dataset(layout, group, "status", layout->status_type, batch_shape(job),
                           &offsets->status) &&
           reserve_dataset(layout, group, "seconds", layout->seconds_type, (struct shape){0},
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

bool result_layout_write(const char *path, const char *shown_path, struct problem_file *problems,
                         const struct provenance *provenance, struct job_offsets *offsets) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18); // the oldest format with large attributes
    struct layout layout = {.problems = problems,
                            .file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access)};
    bool done = layout.file >= 0 || report_error("%s: cannot be created: %s", shown_path, hdf_cause().text);
    H5Pclose(access);
    if (!done)
        return false;
    layout.reserved = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(layout.reserved, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(layout.reserved, H5D_FILL_TIME_NEVER);
    layout.with_parents = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(layout.with_parents, 1);
    H5Pset_char_encoding(layout.with_parents, H5T_CSET_UTF8);
    layout.status_type = make_status_type();
    layout.seconds_type = make_seconds_type();

    done = attributes_write_root(layout.file, provenance) ||
           report_error("%s: cannot be written: %s", shown_path, hdf_cause().text);
    for (int64_t i = 0; done && i < problems->job_count; i++)
        done = lay_out_job(&layout, shown_path, &problems->jobs[i], &offsets[i]);

    H5Tclose(layout.seconds_type);
    H5Tclose(layout.status_type);
    H5Pclose(layout.with_parents);
    H5Pclose(layout.reserved);
    if (H5Fclose(layout.file) < 0 && done)
        return report_error("%s: cannot be written: %s", shown_path, hdf_cause().text);
    return done;
}
