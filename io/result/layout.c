#include "io/result/layout.h"

#include "io/h5/raw.h"
#include "io/problem/attributes.h"
#include "io/problem/labels.h"
#include "io/problem/open_inputs.h"
#include "io/problem/source.h"
#include "io/result/columns.h"
#include "util/report.h"
#include "util/stop.h"

#include <stdlib.h>

int64_t result_layout_bytes(const struct job_record *record) {
    int64_t bytes = RECORD_BYTES + sizeof(uint64_t); // and a parameter
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (!record->left_out || record->reused > 0 || record->job.outputs[output].axes == 0)
            bytes = size_add(bytes, array_bytes(&record->job.outputs[output]));
    return size_mul(record->held.count, bytes);
}

static bool copy_parameter(struct skeleton *skeleton, struct problem_file *problems,
                           const struct job_record *record, struct range held, int64_t origin) {
    int input = copied_input(record->schema);
    const struct source *source = &record->sources[input];
    const struct item *item = open_input(problems, record, input);
    int64_t step = clamp_size(held.count, 1, MIB);
    uint64_t *slabs = calloc(2 * (size_t)step, sizeof *slabs);
    bool is_read = item && slabs;
    for (int64_t first = held.first, end = first + held.count; is_read && !skeleton->error && first < end;) {
        struct range part = {first, min_size(step, end - first)};
        struct range span = grid_span(&record->grid, source->varies, &part);
        uint64_t *values = slabs + step;
        is_read = parameter_read(item, source, span, slabs);
        for (int64_t i = 0; i < part.count; i++)
            values[i] = slabs[input_slab(record, input, first + i) - span.first];
        skeleton->error = raw_write(skeleton->descriptor, origin + first * (int64_t)sizeof *values, values,
                                    part.count * (int64_t)sizeof *values);
        first += part.count;
    }
    free(slabs);
    return is_read ||
           job_error(record, record->schema->inputs[input].name, "cannot be read: %s", hdf_cause().text);
}

static bool reserve_job(struct skeleton *skeleton, struct problem_file *problems,
                        const struct job_record *record, struct job_offsets *offsets) {
    for (int array = 0; array < RESULT_ARRAYS; array++) {
        struct column column = column_of(record, array);
        if (!column.name || column.extent == HELD_NONE)
            continue;
        offsets->arrays[array] = column_reserve(skeleton, &column);
        if (array == RESULT_PARAMETER &&
            !copy_parameter(skeleton, problems, record, column.held, offsets->arrays[array]))
            return false;
    }
    offsets->group = skeleton_end_group(skeleton, record->path[1] == '\0');
    return true;
}

static bool copy_users(hid_t group, const struct problem_file *problems, const struct job_record *record) {
    hid_t from = H5Gopen2(problems->open->file, record->path, H5P_DEFAULT);
    bool done = attributes_copy_users(group, from, record) && labels_copy(group, from, record);
    H5Gclose(from);
    return done;
}

static bool complete_job(hid_t file, const char *shown_path, const struct problem_file *problems,
                         const struct job_record *record, int64_t address) {
    hid_t group = skeleton_link_group(file, address, record->path);
    if (group < 0)
        return job_error(
            record, NULL,
            "cannot have a group in %s (%s); a job inside another must not be named like that one's outputs",
            shown_path, hdf_cause().text);
    bool done = attributes_write_job(group, record) &&
                (!record->may_have_labels || copy_users(group, problems, record));
    for (int array = 0; done && record->held.count < record->job.count && array < RESULT_ARRAYS; array++) {
        struct column column = column_of(record, array);
        done = column_create_view(group, record->path, &column);
    }
    H5Gclose(group);
    return done || job_error(record, NULL, "cannot be laid out in %s: %s", shown_path, hdf_cause().text);
}

hid_t result_layout_open(const struct output_lock *output_lock, bool has_views) {
    hid_t access = hdf_file_access();
    // 1.8 is the oldest format with large attributes, and 1.10 with virtual datasets.
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, has_views ? H5F_LIBVER_V110 : H5F_LIBVER_V18);
    hid_t file = H5Fopen(output_lock->draft, H5F_ACC_RDWR, access);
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
           attribute_write_text(file, digest->is_outline ? OUTLINE_ATTRIBUTE : DIGEST_ATTRIBUTE,
                                digest->text);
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

static bool reserve_jobs(const struct output_lock *output_lock, int descriptor, struct problem_file *problems,
                         struct job_offsets *offsets) {
    struct skeleton skeleton = skeleton_start(descriptor);
    bool done = true;
    for (int64_t i = 0; done && !skeleton.error && i < problems->job_count; i++)
        done = !stop_is_overdue() && reserve_job(&skeleton, problems, &problems->jobs[i], &offsets[i]);
    int error = skeleton_finish(&skeleton);
    return done && (!error || output_lock_report(output_lock, error));
}

bool result_layout_write(const struct result_request *request, int descriptor, struct problem_file *problems,
                         const struct provenance *provenance, const struct digest *digest,
                         struct job_offsets *offsets) {
    const char *path = request->output_lock->path;
    bool is_shard = request->shard.count > 0;
    stage_begin("laying out", "job", problems->job_count);
    hid_t file = reserve_jobs(request->output_lock, descriptor, problems, offsets)
                     ? result_layout_open(request->output_lock, is_shard)
                     : H5I_INVALID_HID;
    if (file < 0)
        return false;
    bool done = (result_header_write(file, provenance, digest) &&
                 (!is_shard || write_shard(file, request->shard, problems))) ||
                report_error("%s: cannot be written: %s", path, hdf_cause().text);
    for (int64_t i = 0; done && i < problems->job_count; i++) {
        done = !stop_is_overdue() && complete_job(file, path, problems, &problems->jobs[i], offsets[i].group);
        stage_reach(i + 1);
    }
    if (H5Fclose(file) < 0 && done)
        return report_error("%s: cannot be written: %s", path, hdf_cause().text);
    return done;
}
