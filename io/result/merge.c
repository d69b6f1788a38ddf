// The shards' values stream into the merged file through one buffer.
#include "core/cutoffs.h"
#include "io/h5/raw.h"
#include "io/result/merger.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool write_values(const struct merger *merger, int64_t offset, const void *values, int64_t bytes) {
    int error = raw_write(merger->descriptor, offset, values, bytes);
    return !error || output_lock_report(&merger->output_lock, error);
}

static bool refuse_job(const struct result_reader *shard, const char *path) {
    return !shard->is_refused && report_error("%s:%s: does not fit the other shards; it was changed, or "
                                              "comes from another release of quintet",
                                              shard->path, path);
}

static bool copy_elements(struct merger *merger, const struct result_reader *shard,
                          const struct merged_dataset *dataset, const struct item *item,
                          struct range elements) {
    int64_t size = dataset->element_bytes;
    int64_t step = STAGING_BYTES / size;
    bool is_status = strcmp(dataset->name, "status") == 0;
    for (int64_t first = elements.first, end = first + elements.count; first < end; first += step) {
        int64_t count = min_size(step, end - first);
        if (!item_read_run_as_stored(item, first, count, merger->buffer))
            return report_unreadable(&shard->record, dataset->name);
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

// A view whose values had gone would read as blanks.
static bool has_values(hid_t group, const char *name, const struct item *item) {
    if (item_offset(item) >= 0)
        return true;
    hid_t creation = H5Dget_create_plist(item->id);
    bool is_view = H5Pget_layout(creation) == H5D_VIRTUAL;
    H5Pclose(creation);
    return !is_view || H5Lexists(group, strbuf_format(SHARD_PREFIX "%s", name).text, H5P_DEFAULT) > 0;
}

static bool copy_dataset(struct merger *merger, struct result_reader *shard, struct merged_job *job,
                         const struct merged_dataset *dataset, struct range held) {
    if (strcmp(dataset->name, "seconds") == 0) {
        if (dataset->elements != 1 || dataset->element_bytes != sizeof job->seconds ||
            !results_read_seconds(shard))
            return refuse_job(shard, job->path);
        job_seconds_add(&job->seconds, shard->record.seconds);
        return write_values(merger, dataset->offset, &job->seconds, sizeof job->seconds);
    }
    struct item item;
    bool fits = results_open_dataset(shard, dataset->name, &item) && item.elements == dataset->elements &&
                (int64_t)H5Tget_size(item.type) == dataset->element_bytes &&
                has_values(shard->group, dataset->name, &item);
    int64_t each = dataset->elements / max_size(job->problems, 1);
    struct range elements = item.axes == 0 ? (struct range){0, item.elements}
                                           : (struct range){held.first * each, held.count * each};
    bool copied =
        fits ? copy_elements(merger, shard, dataset, &item, elements) : refuse_job(shard, job->path);
    item_close(&item);
    return copied;
}

// Shard 0 may have recorded the digests of the others' problems, which are then in place already.
static bool copy_digests(struct merger *merger, struct result_reader *shard, const struct merged_job *job,
                         struct range window) {
    uint8_t status_codes[CAUSE_WINDOW];
    struct hash digests[CAUSE_WINDOW];
    struct hash expected[CAUSE_WINDOW] = {0};
    int64_t offset = job->digests + window.first * (int64_t)sizeof *digests;
    int64_t bytes = window.count * (int64_t)sizeof *digests;
    int error = raw_read(merger->descriptor, offset, expected, bytes);
    if (error)
        return output_lock_report(&merger->output_lock, error);
    if (!results_read_statuses(shard, window, status_codes, NULL) ||
        !results_read_digests(shard, window, digests))
        return false;
    for (int64_t i = 0; i < window.count; i++)
        if (status_codes[i] != STATUS_PENDING && hashes_disagree(digests[i], expected[i]))
            return report_error("%s: is foreign: it comes from a different input than %s, in problem %" PRId64
                                " of %s",
                                shard->path, merger->model->path, window.first + i, job->path);
    return write_values(merger, offset, digests, bytes);
}

static bool copy_records(struct merger *merger, struct result_reader *shard, const struct merged_job *job,
                         struct range held) {
    int64_t end = results_have_all_digests(shard) ? job->problems : held.first + held.count;
    bool copied = (results_take_grid(shard) && shard->record.job.count == job->problems) ||
                  refuse_job(shard, job->path);
    for (int64_t first = held.first; copied && first < end; first += CAUSE_WINDOW) {
        struct range window = {first, min_size(CAUSE_WINDOW, end - first)};
        int error = 0;
        copied = (!job->digests || copy_digests(merger, shard, job, window)) &&
                 results_copy_causes(shard, window, &merger->heap, job->causes, &error) &&
                 (!error || output_lock_report(&merger->output_lock, error));
    }
    return copied;
}

// Each shard must go on where the one before it ended.
static bool copy_job(struct merger *merger, struct result_reader *shard, struct merged_job *job,
                     struct range held) {
    bool is_last = shard->shard.index + 1 == merger->set.count;
    int64_t left = job->problems - job->copied;
    if (held.first != job->copied || held.count < 0 || held.count > left || (is_last && held.count < left))
        return refuse_job(shard, job->path);
    // The settings come from the first shard. The last confirms them where no other has part of the job.
    if (held.count == 0 && !is_last && !results_have_all_digests(shard))
        return true;
    if (!results_open_job(shard, &(struct job_record){.path = job->path, .schema = job->settings.schema}))
        return refuse_job(shard, job->path);
    bool copied =
        shard->shard.index == 0 || results_settings_agree(shard, &job->settings, merger->model->path);
    job->copied += held.count;
    merger->outcome->problems += held.count;
    for (int i = 0; copied && (held.count > 0 || job->problems == 0) && i < job->dataset_count; i++)
        copied = copy_dataset(merger, shard, job, &job->datasets[i], held);
    return copied && copy_records(merger, shard, job, held);
}

// A run that is still going could finish a problem between the copying of its outputs and of its status.
static bool copy_shard(struct merger *merger, const char *path) {
    const struct result_reader *model = merger->model;
    struct result_reader *shard =
        output_lock_is_free(path) ? results_open(path, "merged", model->catalogue) : NULL;
    bool copied = shard && (shard->held_count == model->job_count || refuse_job(shard, "/")) &&
                  results_read_causes(shard);
    for (int64_t i = 0; copied && i < model->job_count; i++)
        copied = copy_job(merger, shard, &merger->jobs[i], shard->held[i]);
    results_close(shard);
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
        if (output && output->axes == status->axes && output->elements == job->problems)
            places.outputs[places.count++] =
                (struct scalar_place){output->offset, output->element_bytes, output->is_text ? 0 : UINT8_MAX};
    }
    int error = blank_pending_scalars(merger->descriptor, &places, (struct range){0, job->problems});
    return !error || output_lock_report(&merger->output_lock, error);
}

static bool fill_draft(struct merger *merger, const struct merge_request *request) {
    struct provenance provenance = request->provenance;
    provenance.ranks = merger->set.ranks;
    provenance.devices = merger->set.devices.text;
    merger->model = results_open(merger->set.shards[0].path, "merged", request->catalogue);
    if (!merger->model || !results_list_jobs(merger->model, false) || !merger_lay_out(merger, &provenance))
        return false;
    merger->buffer = malloc(STAGING_BYTES);
    int error =
        merger->buffer ? raw_reserve(merger->descriptor, 0, lseek(merger->descriptor, 0, SEEK_END)) : ENOMEM;
    bool copied = !error || output_lock_report(&merger->output_lock, error);
    int64_t summed_bytes = merger->model->job_count * (int64_t)sizeof(struct job_seconds);
    stage_begin("copying", NULL, merger->value_bytes - summed_bytes);
    for (int64_t index = 0; copied && index < merger->set.count; index++)
        copied = copy_shard(merger, merger->set.shards[index].path);
    for (int64_t i = 0; copied && i < merger->model->job_count; i++)
        copied = blank_pending(merger, &merger->jobs[i]);
    error = copied ? heap_close(&merger->heap) : 0;
    return copied && (!error || output_lock_report(&merger->output_lock, error));
}

bool merge_shards(const struct merge_request *request, struct merge_outcome *outcome) {
    struct merger merger = {.descriptor = -1, .outcome = outcome};
    struct guard guard = {0};
    *outcome = (struct merge_outcome){0};
    output_lock_init(&merger.output_lock, request->path, &guard);
    bool merged = shard_set_read(&merger.set, request->shard_paths, request->shard_count, &guard) &&
                  output_lock_take(&merger.output_lock, request->replace);
    for (int64_t i = 0; merged && i < request->shard_count; i++)
        output_lock_keep_as_private_as(&merger.output_lock, request->shard_paths[i]);
    merged =
        merged &&
        (merger.descriptor = merger.heap.descriptor = output_lock_open_draft(&merger.output_lock)) >= 0 &&
        fill_draft(&merger, request) && output_lock_publish(&merger.output_lock, merger.descriptor);
    if (merger.descriptor >= 0)
        close(merger.descriptor);
    output_lock_drop(&merger.output_lock);
    for (int64_t i = 0; merger.jobs && i < merger.model->job_count; i++)
        free(merger.jobs[i].datasets);
    free(merger.jobs);
    results_close(merger.model);
    free(merger.buffer);
    free(merger.set.shards);
    return merged;
}
