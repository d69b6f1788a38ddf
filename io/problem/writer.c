// HDF5 writes the structure, and values go straight to their offsets, as in a result file.
#include "io/problem/writer.h"

#include "io/h5/output_lock.h"
#include "io/h5/raw.h"
#include "io/problem/attributes.h"

#include <stdlib.h>
#include <string.h>

struct problem_writer {
    struct output_lock output_lock;
    int descriptor;
    hid_t file, group;
    hid_t links, groups, datasets; // how each is created
    bool sound;
};

static bool check_hdf(struct problem_writer *writer, bool done) {
    writer->sound =
        done || report_error("%s: cannot be written: %s", writer->output_lock.path, hdf_cause().text);
    return writer->sound;
}

static bool check_errno(struct problem_writer *writer, int error) {
    writer->sound = !error || output_lock_report(&writer->output_lock, error);
    return writer->sound;
}

static hid_t without_times(hid_t creation) {
    H5Pset_obj_track_times(creation, false);
    return creation;
}

static bool create_draft(struct problem_writer *writer) {
    hdf_start_thread();
    writer->links = hdf_links_with_parents();
    writer->groups = without_times(H5Pcreate(H5P_GROUP_CREATE));
    writer->datasets = without_times(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_alloc_time(writer->datasets, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(writer->datasets, H5D_FILL_TIME_NEVER);
    H5Pset_dset_no_attrs_hint(writer->datasets,
                              true); // spare room in headers would be a third of a small job's bytes
    hid_t creation = without_times(H5Pcreate(H5P_FILE_CREATE));
    hid_t access = hdf_file_access();
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    writer->file = H5Fcreate(writer->output_lock.draft, H5F_ACC_TRUNC, creation, access);
    if (writer->file >= 0)
        writer->group = H5Gopen2(writer->file, "/", H5P_DEFAULT);
    check_hdf(writer, writer->group > 0);
    H5Pclose(access);
    H5Pclose(creation);
    return writer->sound;
}

struct problem_writer *problem_writer_open(const char *path, bool replace, char *const *inputs,
                                           int input_count) {
    struct problem_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        report_error("%s: cannot be written: %s", path, strerror(ENOMEM));
        return NULL;
    }
    struct guard guard = {0};
    output_lock_init(&writer->output_lock, path, &guard);
    writer->descriptor = -1;
    bool is_apart = true;
    for (int i = 0; is_apart && i < input_count; i++)
        if (guard_find(&guard, inputs[i]))
            is_apart = report_error("%s: is an input, and writing %s would destroy it", inputs[i], path);
    if (is_apart && output_lock_take(&writer->output_lock, replace) &&
        (writer->descriptor = output_lock_open_draft(&writer->output_lock)) >= 0 && create_draft(writer))
        return writer;
    problem_writer_close(writer);
    return NULL;
}

bool problem_writer_has_room(struct problem_writer *writer, int64_t bytes) {
    int64_t free_bytes = output_lock_free_bytes(&writer->output_lock);
    if (writer->sound && bytes > free_bytes)
        writer->sound = report_error("%s: needs %s, but its disk has %s free", writer->output_lock.path,
                                     strbuf_bytes(bytes).text, strbuf_bytes(free_bytes).text);
    return writer->sound;
}

// One level at a time, because the parents that HDF5 makes by itself record the time.
static bool enter_group(struct problem_writer *writer, const char *path) {
    char *names = strdup(path);
    if (!names)
        return check_errno(writer, ENOMEM);
    H5Gclose(writer->group);
    writer->group = H5Gopen2(writer->file, "/", H5P_DEFAULT);
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name && writer->sound; name = strtok_r(NULL, "/", &rest)) {
        hid_t parent = writer->group;
        writer->group = H5Lexists(parent, name, H5P_DEFAULT) > 0
                            ? H5Gopen2(parent, name, H5P_DEFAULT)
                            : H5Gcreate2(parent, name, writer->links, writer->groups, H5P_DEFAULT);
        check_hdf(writer, writer->group >= 0);
        H5Gclose(parent);
    }
    free(names);
    return writer->sound;
}

bool problem_writer_begin_job(struct problem_writer *writer, const struct job_record *record) {
    if (!writer->sound || !enter_group(writer, record->path))
        return false;
    if (H5Aexists(writer->group, "kind") > 0)
        writer->sound =
            report_error("%s: two jobs would be named %s", writer->output_lock.path, record->path);
    return writer->sound && check_hdf(writer, attributes_write_given(writer->group, record));
}

bool problem_writer_text(struct problem_writer *writer, const char *name, const char *text) {
    return writer->sound && check_hdf(writer, attribute_write_text(writer->group, name, text));
}

static bool write_number(struct problem_writer *writer, const char *name, enum dtype type,
                         const void *value) {
    return writer->sound && check_hdf(writer, attribute_write_number(writer->group, name, type, value));
}

bool problem_writer_integer(struct problem_writer *writer, const char *name, int64_t value) {
    return write_number(writer, name, DTYPE_I64, &value);
}

bool problem_writer_unsigned(struct problem_writer *writer, const char *name, uint64_t value) {
    return write_number(writer, name, DTYPE_U64, &value);
}

bool problem_writer_real(struct problem_writer *writer, const char *name, double value) {
    return write_number(writer, name, DTYPE_F64, &value);
}

// Space before the end of the file may have held something that HDF5 has since moved.
static int reserve_zeros(int descriptor, int64_t offset, int64_t bytes) {
    static const char zeros[4 * KIB];
    int64_t used_end = min_size(offset + bytes, lseek(descriptor, 0, SEEK_END));
    int error = 0;
    for (int64_t at = offset; !error && at < used_end; at += COUNT_OF(zeros))
        error = raw_write(descriptor, at, zeros, min_size(COUNT_OF(zeros), used_end - at));
    return error ? error : raw_reserve(descriptor, offset, bytes);
}

bool problem_writer_dataset(struct problem_writer *writer, const char *name, enum dtype type, int axes,
                            const int64_t *shape, struct problem_dataset *dataset) {
    hsize_t extents[MAX_AXES];
    int64_t bytes = dtype_size(type);
    for (int axis = 0; axis < axes; axis++) {
        extents[axis] = (hsize_t)shape[axis];
        bytes = size_mul(bytes, shape[axis]);
    }
    *dataset = (struct problem_dataset){type, 0, axes ? shape[axes - 1] : 1};
    if (!problem_writer_has_room(writer, bytes))
        return false;
    hid_t space = H5Screate_simple(axes, extents, NULL);
    hid_t id = H5Dcreate2(writer->group, name, hdf_native_type(type), space, writer->links, writer->datasets,
                          H5P_DEFAULT);
    if (id >= 0 && bytes > 0)
        dataset->offset = (int64_t)H5Dget_offset(id);
    check_hdf(writer, id >= 0 && H5Dclose(id) >= 0 && dataset->offset >= 0);
    H5Sclose(space);
    return writer->sound && check_errno(writer, reserve_zeros(writer->descriptor, dataset->offset, bytes));
}

bool problem_writer_texts(struct problem_writer *writer, const char *name, int64_t count,
                          char *const *texts) {
    if (!writer->sound)
        return false;
    hid_t type = hdf_text_type();
    hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    hid_t id = H5Dcreate2(writer->group, name, type, space, writer->links, creation, H5P_DEFAULT);
    check_hdf(writer, id >= 0 && H5Dwrite(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, texts) >= 0);
    if (id >= 0 && H5Dclose(id) < 0 && writer->sound)
        check_hdf(writer, false);
    H5Pclose(creation);
    H5Sclose(space);
    H5Tclose(type);
    return writer->sound;
}

bool problem_writer_link(struct problem_writer *writer, const char *name, const char *earlier_path) {
    if (!writer->sound)
        return false;
    hid_t earlier = H5Gopen2(writer->file, earlier_path, H5P_DEFAULT);
    check_hdf(writer, H5Lcreate_hard(earlier, name, writer->group, name, writer->links, H5P_DEFAULT) >= 0);
    H5Gclose(earlier);
    return writer->sound;
}

bool problem_writer_run(struct problem_writer *writer, const struct problem_dataset *dataset, int64_t first,
                        int64_t count, const void *values) {
    int64_t size = dtype_size(dataset->type);
    return writer->sound && check_errno(writer, raw_write(writer->descriptor, dataset->offset + first * size,
                                                          values, count * size));
}

static bool close_structure(struct problem_writer *writer) {
    if (writer->group > 0)
        H5Gclose(writer->group);
    bool closed = writer->file <= 0 || H5Fclose(writer->file) >= 0;
    writer->group = writer->file = H5I_INVALID_HID;
    return closed;
}

bool problem_writer_publish(struct problem_writer *writer, int64_t *bytes) {
    writer->sound = writer->sound && check_hdf(writer, close_structure(writer)) &&
                    output_lock_publish(&writer->output_lock, writer->descriptor);
    *bytes = lseek(writer->descriptor, 0, SEEK_END);
    return writer->sound;
}

void problem_writer_close(struct problem_writer *writer) {
    if (!writer)
        return;
    close_structure(writer);
    if (writer->descriptor >= 0) {
        H5Pclose(writer->datasets);
        H5Pclose(writer->groups);
        H5Pclose(writer->links);
        close(writer->descriptor);
    }
    output_lock_drop(&writer->output_lock);
    free(writer);
}
