// One shard is open at a time, and its values stream through one buffer.
#include "io/result/merge.h"

#include "core/cutoffs.h"
#include "io/h5/raw.h"
#include "io/result/columns.h"
#include "io/result/merge_layout.h"
#include "io/result/shard_set.h"
#include "util/stage.h"

#include <stdlib.h>
#include <string.h>

struct merger {
    const struct catalogue *catalogue;
    struct output_lock output_lock;
    struct shard_set set;
    struct merged_layout layout;
    int descriptor;
    uint8_t *buffer; // of STAGING_BYTES
    struct merge_outcome *outcome;
    const char *shard_path; // being copied
    int64_t copied_bytes;
};

static bool write_values(const struct merger *merger, int64_t offset, const void *values, int64_t bytes) {
    int error = raw_write(merger->descriptor, offset, values, bytes);
    return !error || output_lock_report(&merger->output_lock, error);
}

static bool refuse_job(const struct merger *merger, const struct merged_job *job) {
    return report_error(
        "%s:%s: does not fit the other shards; it was changed, or comes from another release of quintet",
        merger->shard_path, job->path);
}

static bool add_seconds(const struct merger *merger, struct merged_job *job,
                        const struct merged_dataset *dataset, const struct item *item) {
    struct job_seconds seconds;
    if (item->elements != 1 || dataset->element_bytes != sizeof seconds ||
        !item_read_run_as_stored(item, 0, 1, &seconds))
        return refuse_job(merger, job);
    job_seconds_add(&job->seconds, seconds);
    return write_values(merger, dataset->offset, &job->seconds, sizeof seconds);
}

static bool copy_elements(struct merger *merger, const struct merged_job *job,
                          const struct merged_dataset *dataset, const struct item *item,
                          struct range elements) {
    int64_t size = dataset->element_bytes;
    int64_t step = STAGING_BYTES / size;
    bool is_status = strcmp(dataset->name, "status") == 0;
    for (int64_t first = elements.first, end = first + elements.count; first < end; first += step) {
        int64_t count = min_size(step, end - first);
        if (!item_read_run_as_stored(item, first, count, merger->buffer))
            return report_error("%s:%s: %s cannot be read: %s", merger->shard_path, job->path, dataset->name,
                                hdf_cause().text);
        for (int64_t i = 0; is_status && i < count; i++)
            if (merger->buffer[i] < FINAL_STATUSES)
                merger->outcome->by_status[merger->buffer[i]]++;
        if (!write_values(merger, dataset->offset + first * size, merger->buffer, count * size))
            return false;
        merger->copied_bytes += count * size;
        stage_reach(merger->copied_bytes);
    }
    return true;
}

// A view whose values had gone would read as blanks, and external raw storage could be any local file.
static bool has_values(hid_t group, const char *name, const struct item *item) {
    hid_t creation = H5Dget_create_plist(item->id);
    bool is_view = H5Pget_layout(creation) == H5D_VIRTUAL;
    bool is_external = H5Pget_external_count(creation) > 0;
    H5Pclose(creation);
    return is_view ? H5Lexists(group, strbuf_format(SHARD_PREFIX "%s", name).text, H5P_DEFAULT) > 0
                   : !is_external;
}

static bool copy_dataset(struct merger *merger, struct merged_job *job, const struct merged_dataset *dataset,
                         hid_t group, struct range held) {
    struct item item;
    bool copied = (item_open(&item, group, dataset->name, false) && item.elements == dataset->elements &&
                   (int64_t)H5Tget_size(item.type) == dataset->element_bytes &&
                   has_values(group, dataset->name, &item)) ||
                  refuse_job(merger, job);
    int64_t each = dataset->elements / max_size(job->problems, 1);
    struct range elements = item.axes == 0 ? (struct range){0, item.elements}
                                           : (struct range){held.first * each, held.count * each};
    if (copied)
        copied = strcmp(dataset->name, "seconds") == 0 ? add_seconds(merger, job, dataset, &item)
                                                       : copy_elements(merger, job, dataset, &item, elements);
    item_close(&item);
    return copied;
}

static bool has_same_settings(const struct merger *merger, const struct merged_job *job, hid_t shard) {
    hid_t group = H5Gopen2(shard, job->path, H5P_DEFAULT);
    if (group < 0)
        return refuse_job(merger, job);
    struct job_record place = {.file = merger->shard_path, .path = job->path};
    bool same =
        result_settings_agree(&job->settings, merger->set.shards[0].path, group, &place, merger->catalogue);
    H5Gclose(group);
    return same;
}

// Each shard must go on where the one before it ended.
static bool copy_job(struct merger *merger, struct merged_job *job, hid_t shard, struct range held,
                     int64_t index) {
    bool is_last = index + 1 == merger->set.count;
    int64_t left = job->problems - job->copied;
    if (held.first != job->copied || held.count < 0 || held.count > left || (is_last && held.count < left))
        return refuse_job(merger, job);
    // The settings come from the first shard. The last is their witness where no other has part of the job.
    if (index > 0 && (held.count > 0 || is_last) && !has_same_settings(merger, job, shard))
        return false;
    job->copied += held.count;
    merger->outcome->problems += held.count;
    if (held.count == 0 && !(is_last && job->problems == 0))
        return true;
    hid_t group = H5Gopen2(shard, job->path, H5P_DEFAULT);
    bool copied = true;
    for (int i = 0; copied && i < job->dataset_count; i++)
        copied = copy_dataset(merger, job, &job->datasets[i], group, held);
    H5Gclose(group);
    return copied;
}

static bool copy_causes(struct merger *merger, hid_t shard) {
    struct cause_table table;
    int error = cause_table_read(&table, shard, merger->shard_path);
    bool copied = !error || report_error("%s: cannot be read: %s", merger->shard_path, strerror(error));
    for (int64_t i = 0; copied && i < table.room; i++) {
        if (table.records[i].problems.count > 0)
            error = cause_table_add(&merger->layout.causes, merger->descriptor, &table.records[i],
                                    merger->layout.job_count);
        copied = !error || output_lock_report(&merger->output_lock, error);
    }
    cause_table_free(&table);
    return copied;
}

// A run that is still going could finish a problem between the copying of its outputs and of its status.
static bool copy_shard(struct merger *merger, int64_t index) {
    merger->shard_path = merger->set.shards[index].path;
    struct result_header header = {0};
    bool copied =
        output_lock_is_free(merger->shard_path) &&
        result_header_open(&header, merger->shard_path, "merged") &&
        (header.job_count == merger->layout.job_count || refuse_job(merger, &(struct merged_job){"/"}));
    for (int64_t i = 0; copied && i < header.job_count; i++)
        copied = copy_job(merger, &merger->layout.jobs[i], header.file, header.held[i], index);
    copied = copied && copy_causes(merger, header.file);
    result_header_close(&header);
    return copied;
}

static const struct merged_dataset *find_dataset(const struct merged_job *job, const char *name) {
    for (int i = 0; i < job->dataset_count; i++)
        if (strcmp(job->datasets[i].name, name) == 0)
            return &job->datasets[i];
    return NULL;
}

static bool blank_pending(const struct merger *merger, const struct merged_job *job) {
    const struct merged_dataset *status = find_dataset(job, "status");
    struct scalar_places places = {status->offset};
    for (const struct output_field *field = job->settings.schema->outputs; field->name; field++) {
        const struct merged_dataset *output = find_dataset(job, field->name);
        if (output && output->axes == status->axes && output->elements == job->problems &&
            output->element_bytes <= (int64_t)sizeof(uint64_t))
            places.outputs[places.count++] = (struct scalar_place){output->offset, output->element_bytes};
    }
    int error = blank_pending_scalars(merger->descriptor, &places, (struct range){0, job->problems});
    return !error || output_lock_report(&merger->output_lock, error);
}

static bool fill_draft(struct merger *merger, struct provenance provenance) {
    provenance.ranks = merger->set.ranks;
    provenance.devices = merger->set.devices.text;
    if (!merged_layout_write(&merger->layout, &merger->output_lock, merger->set.shards[0].path, &provenance,
                             merger->catalogue))
        return false;
    merger->buffer = malloc(STAGING_BYTES);
    int error =
        merger->buffer ? raw_reserve(merger->descriptor, 0, lseek(merger->descriptor, 0, SEEK_END)) : ENOMEM;
    bool copied = !error || output_lock_report(&merger->output_lock, error);
    int64_t summed_bytes = merger->layout.job_count * (int64_t)sizeof(struct job_seconds);
    stage_begin("copying", NULL, merger->layout.value_bytes - summed_bytes);
    for (int64_t index = 0; copied && index < merger->set.count; index++)
        copied = copy_shard(merger, index);
    for (int64_t i = 0; copied && i < merger->layout.job_count; i++)
        copied = blank_pending(merger, &merger->layout.jobs[i]);
    return copied;
}

bool merge_shards(const struct merge_request *request, struct merge_outcome *outcome) {
    struct merger merger = {request->catalogue, .descriptor = -1, .outcome = outcome};
    struct guard guard = {0};
    *outcome = (struct merge_outcome){0};
    output_lock_init(&merger.output_lock, request->path, &guard);
    bool merged = shard_set_read(&merger.set, request->shard_paths, request->shard_count, &guard) &&
                  output_lock_take(&merger.output_lock, request->replace);
    for (int64_t i = 0; merged && i < request->shard_count; i++)
        output_lock_keep_as_private_as(&merger.output_lock, request->shard_paths[i]);
    merged = merged && (merger.descriptor = output_lock_open_draft(&merger.output_lock)) >= 0 &&
             fill_draft(&merger, request->provenance) &&
             output_lock_publish(&merger.output_lock, merger.descriptor);
    if (merger.descriptor >= 0)
        close(merger.descriptor);
    output_lock_drop(&merger.output_lock);
    merged_layout_free(&merger.layout);
    free(merger.buffer);
    free(merger.set.shards);
    return merged;
}
