// The merged file has the structure of the first shard, with room for everything.
#include "core/cutoffs.h"
#include "io/problem/attributes.h"
#include "io/problem/labels.h"
#include "io/problem/names.h"
#include "io/result/layout.h"
#include "io/result/merger.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// While the merged file is laid out.
struct draft {
    struct merger *merger;
    struct skeleton skeleton;
    hid_t file;
    int64_t free_bytes;     // on the disk
    struct merged_job *job; // being laid out
    hid_t group;
};

static bool refuse_model(const struct merger *merger, const char *path) {
    return report_error("%s:%s: is no longer as quintet laid it out, and cannot be merged",
                        merger->model->path, path);
}

static bool refuse_draft(const struct merger *merger) {
    return report_error("%s: cannot be written: %s", merger->output_lock.path, hdf_cause().text);
}

static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *info, void *context) {
    const struct draft *draft = context;
    (void)info;
    if (draft->job->path[1] == '\0' && results_own_attribute(name, true))
        return 0;
    struct item item;
    bool copied = item_open(&item, from, name, true) && attribute_copy(draft->group, name, &item);
    item_close(&item);
    return copied ? 0 : -1;
}

static bool reserve_like(struct draft *draft, const char *name, const struct item *item) {
    struct merger *merger = draft->merger;
    struct merged_job *job = draft->job;
    struct merged_dataset *datasets =
        realloc(job->datasets, (size_t)(job->dataset_count + 1) * sizeof *datasets);
    if (!datasets)
        return refuse_draft(merger);
    job->datasets = datasets;
    struct merged_dataset *merged = &datasets[job->dataset_count++];
    *merged = (struct merged_dataset){.elements = item->elements,
                                      .element_bytes = (int64_t)H5Tget_size(item->type),
                                      .axes = item->axes,
                                      .is_text = H5Tget_class(item->type) == H5T_STRING};
    bool is_plain = H5Tis_variable_str(item->type) == 0 && merged->element_bytes <= STAGING_BYTES &&
                    H5Tdetect_class(item->type, H5T_VLEN) == 0 && format_type_of(item->type);
    if (snprintf(merged->name, sizeof merged->name, "%s", name) >= (int)sizeof merged->name || !is_plain)
        return refuse_model(merger, job->path);
    merger->value_bytes = size_add(merger->value_bytes, size_mul(merged->elements, merged->element_bytes));
    if (merger->value_bytes > draft->free_bytes)
        return report_error("%s: the results need more than the %s that its disk has free",
                            merger->output_lock.path, strbuf_bytes(draft->free_bytes).text);
    hsize_t shape[MAX_AXES];
    memcpy(shape, item->shape, sizeof shape);
    merged->offset = skeleton_add_dataset(&draft->skeleton, name, item->type, item->axes, shape);
    return true;
}

static herr_t reserve_dataset(hid_t from, const char *name, const H5L_info_t *info, void *context) {
    struct draft *draft = context;
    struct result_reader *model = draft->merger->model;
    (void)from, (void)info;
    struct item item;
    if (strncmp(name, SHARD_PREFIX, strlen(SHARD_PREFIX)) == 0 || name_is_users(name) ||
        strcmp(name, results_array_name(model, RESULT_CAUSE)) == 0 ||
        strcmp(name, results_array_name(model, RESULT_DIGEST)) == 0 ||
        !results_open_dataset(model, name, &item))
        return model->is_refused;
    bool is_reserved = reserve_like(draft, name, &item);
    item_close(&item);
    return !is_reserved;
}

static int64_t reserve_own(struct draft *draft, int array) {
    struct job_record *record = &draft->merger->model->record;
    record->held = (struct range){0, record->job.count};
    struct column column = column_of(record, array);
    return column_reserve(&draft->skeleton, &column);
}

static bool reserve_job(struct draft *draft, int64_t index) {
    struct merger *merger = draft->merger;
    struct result_reader *model = merger->model;
    struct merged_job *job = draft->job = &merger->jobs[index];
    *job = (struct merged_job){model->job_paths[index]};
    results_open_job(model, &(struct job_record){.path = job->path});
    if (!results_read_settings(model, &job->settings))
        return false;
    if (!results_take_grid(model))
        return !model->is_refused && refuse_model(merger, job->path);
    job->problems = model->record.job.count;
    herr_t outcome = H5Literate(model->group, H5_INDEX_NAME, H5_ITER_INC, NULL, reserve_dataset, draft);
    job->causes = reserve_own(draft, RESULT_CAUSE);
    job->digests = model->has[RESULT_DIGEST] ? reserve_own(draft, RESULT_DIGEST) : 0; // or resuming adds them
    job->group = skeleton_end_group(&draft->skeleton, job->path[1] == '\0');
    return outcome == 0 || (outcome < 0 && refuse_model(merger, job->path));
}

static bool complete_job(struct draft *draft, int64_t index) {
    struct result_reader *model = draft->merger->model;
    struct merged_job *job = draft->job = &draft->merger->jobs[index];
    stage_reach(index);
    results_open_job(model, &(struct job_record){.path = job->path, .schema = job->settings.schema});
    draft->group = skeleton_link_group(draft->file, job->group, job->path);
    bool copied = draft->group >= 0 &&
                  H5Aiterate2(model->group, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, draft) >= 0 &&
                  (!model->record.may_have_labels ||
                   (results_take_grid(model) && labels_copy(draft->group, model->group, &model->record)));
    H5Gclose(draft->group);
    return copied || refuse_draft(draft->merger);
}

bool merger_lay_out(struct merger *merger, const struct provenance *provenance) {
    const struct result_reader *model = merger->model;
    struct draft draft = {merger, skeleton_start(merger->descriptor),
                          .free_bytes = output_lock_free_bytes(&merger->output_lock)};
    merger->jobs = calloc((size_t)model->job_count + 1, sizeof *merger->jobs);
    stage_begin("laying out", "job", model->job_count);
    bool done = merger->jobs || refuse_draft(merger);
    for (int64_t i = 0; done && merger->jobs && i < model->job_count; i++)
        done = reserve_job(&draft, i);
    int error = skeleton_finish(&draft.skeleton);
    if (!done || (model->job_count != model->held_count && !refuse_model(merger, "/")) ||
        (error && !output_lock_report(&merger->output_lock, error)))
        return false;
    draft.file = result_layout_open(&merger->output_lock, false);
    if (draft.file < 0)
        return false;
    done = result_header_write(draft.file, provenance, &model->digest) || refuse_draft(merger);
    for (int64_t i = 0; done && i < model->job_count; i++)
        done = complete_job(&draft, i);
    return H5Fclose(draft.file) < 0 && done ? refuse_draft(merger) : done;
}
