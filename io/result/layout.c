#include "io/result/layout.h"

#include "io/problem/attributes.h"
#include "io/problem/open_inputs.h"
#include "io/problem/source.h"
#include "io/result/columns.h"
#include "util/report.h"
#include "util/stop.h"

#include <stdlib.h>

struct layout {
    struct problem_file *problems;
    hid_t file;
    hid_t reserved, with_parents; // how datasets and groups are created
    hid_t status_type, seconds_type;
};

int64_t result_layout_bytes(const struct job_record *record) {
    int64_t bytes = 9; // of the status and the parameter
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (!record->left_out || record->job.outputs[output].axes == 0)
            bytes = size_add(bytes, array_bytes(&record->job.outputs[output]));
    return size_mul(record->held.count, bytes);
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
    struct column column = column_of_parameter(record, input);
    if (column.extent != HELD_NONE) {
        const struct item *item = open_input(layout->problems, record, input);
        struct parameter_copy copy = {column_create_stored(layout->reserved, group, &column), &column};
        if (copy.dataset < 0)
            return false;
        bool copied = item && parameter_visit(item, &record->sources[input], column.held, copy_values, &copy);
        if (H5Dclose(copy.dataset) < 0 || !copied)
            return false;
    }
    return column.extent == HELD_ALL || column_create_view(group, record->path, &column);
}

static bool fill_group(const struct layout *layout, hid_t group, const struct job_record *record,
                       struct job_offsets *offsets) {
    const struct job *job = &record->job;
    hid_t from = H5Gopen2(layout->problems->open->file, record->path, H5P_DEFAULT);
    bool done = attributes_write_job(group, from, record);
    H5Gclose(from);
    for (int i = 0; done && i < MAX_INPUTS; i++)
        if (record->schema->inputs[i].parameter && job->inputs[i].present)
            done = copy_parameter(layout, group, record, i);
    for (int i = 0; done && i < MAX_OUTPUTS; i++)
        if (job->outputs[i].present)
            done = column_reserve(layout->reserved, group, record->path, column_of_output(record, i),
                                  &offsets->outputs[i]);
    struct column status = column_per_problem(record, "status", layout->status_type);
    return done && column_reserve(layout->reserved, group, record->path, status, &offsets->status) &&
           column_reserve(layout->reserved, group, record->path,
                          column_of_one_value("seconds", layout->seconds_type), &offsets->seconds);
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

hid_t result_status_type(void) {
    hid_t type = H5Tenum_create(H5T_NATIVE_UINT8);
    for (int status = 0; status < FINAL_STATUSES; status++)
        H5Tenum_insert(type, status_name(status), &(uint8_t){(uint8_t)status});
    H5Tenum_insert(type, status_name(STATUS_PENDING), &(uint8_t){STATUS_PENDING});
    return type;
}

hid_t result_seconds_type(void) {
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct job_seconds));
    H5Tinsert(type, "read", offsetof(struct job_seconds, read), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "move", offsetof(struct job_seconds, move), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "compute", offsetof(struct job_seconds, compute), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "write", offsetof(struct job_seconds, write), H5T_NATIVE_DOUBLE);
    return type;
}

hid_t result_layout_create(const struct output_lock *output_lock, bool has_views) {
    hid_t access = hdf_file_access();
    // 1.8 is the oldest format with large attributes, and 1.10 with virtual datasets.
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, has_views ? H5F_LIBVER_V110 : H5F_LIBVER_V18);
    hid_t file = H5Fcreate(output_lock->draft, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    if (file < 0)
        report_error("%s: cannot be created: %s", output_lock->path, hdf_cause().text);
    H5Pclose(access);
    return file;
}

bool result_header_write(hid_t file, const struct provenance *provenance, const struct digest *digest) {
    return attribute_write_integer(file, FORMAT_ATTRIBUTE, FORMAT_VERSION) &&
           attribute_write_text(file, RELEASE_ATTRIBUTE, provenance->version) &&
           attribute_write_text(file, "command_line", provenance->command_line) &&
           attribute_write_integer(file, "ranks", provenance->ranks) &&
           attribute_write_text(file, "devices", provenance->devices) &&
           attribute_write_text(file, DIGEST_ATTRIBUTE, digest->text);
}

static bool write_shard(hid_t file, struct shard shard, const struct problem_file *problems) {
    struct range *held = calloc((size_t)problems->job_count, sizeof *held);
    for (int64_t i = 0; held && i < problems->job_count; i++)
        held[i] = problems->jobs[i].held;
    bool written =
        held && attribute_write_integers(file, SHARD_ATTRIBUTE, 1, (hsize_t[]){2}, &shard) &&
        attribute_write_integers(file, HELD_ATTRIBUTE, 2, (hsize_t[]){(hsize_t)problems->job_count, 2}, held);
    free(held);
    return written;
}

int64_t result_layout_problems(const struct problem_file *problems) {
    int64_t count = 0;
    for (int64_t i = 0; i < problems->job_count; i++)
        count = size_add(count, problems->jobs[i].held.count);
    return count;
}

bool result_layout_write(const struct result_request *request, struct problem_file *problems,
                         const struct provenance *provenance, const struct digest *digest,
                         struct cause_table *causes, struct job_offsets *offsets) {
    const char *path = request->output_lock->path;
    bool is_shard = request->shard.count > 0;
    struct layout layout = {.problems = problems,
                            .file = result_layout_create(request->output_lock, is_shard)};
    if (layout.file < 0)
        return false;
    layout.reserved = hdf_reserved_dataset();
    layout.with_parents = hdf_links_with_parents();
    layout.status_type = result_status_type();
    layout.seconds_type = result_seconds_type();

    bool done =
        (result_header_write(layout.file, provenance, digest) &&
         cause_table_create(causes, layout.file, result_layout_problems(problems), request->shard.count) &&
         (!is_shard || write_shard(layout.file, request->shard, problems))) ||
        report_error("%s: cannot be written: %s", path, hdf_cause().text);
    stage_begin("laying out", "job", problems->job_count);
    for (int64_t i = 0; done && i < problems->job_count; i++) {
        done = !stop_is_overdue() && lay_out_job(&layout, path, &problems->jobs[i], &offsets[i]);
        stage_reach(i + 1);
    }

    H5Tclose(layout.seconds_type);
    H5Tclose(layout.status_type);
    H5Pclose(layout.with_parents);
    H5Pclose(layout.reserved);
    if (H5Fclose(layout.file) < 0 && done)
        return report_error("%s: cannot be written: %s", path, hdf_cause().text);
    return done;
}
