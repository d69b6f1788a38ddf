#include "io/result/merge_layout.h"

#include "io/problem/attributes.h"
#include "io/result/columns.h"
#include "io/result/layout.h"
#include "util/stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct copier {
    struct merged_layout *layout;
    const struct output_lock *output_lock;
    const char *shard_path;
    const struct result_header *shard;
    const struct catalogue *catalogue;
    hid_t file, reserved, with_parents;
    hid_t group;        // being filled
    int64_t free_bytes; // on the disk
};

static bool refuse_shard(const struct copier *copier, const char *path) {
    return report_error("%s:%s: is no longer as quintet laid it out, and cannot be merged",
                        copier->shard_path, path);
}

static bool refuse_draft(const struct copier *copier) {
    return report_error("%s: cannot be written: %s", copier->output_lock->path, hdf_cause().text);
}

static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *info, void *context) {
    const struct copier *copier = context;
    (void)info;
    bool is_root = copier->group == copier->file;
    if (is_root && result_header_has(name, true))
        return 0;
    struct item item;
    bool copied = item_open(&item, from, name, true) && attribute_copy(copier->group, name, &item);
    item_close(&item);
    return copied ? 0 : -1;
}

static bool reserve_like(struct copier *copier, struct merged_job *job, const char *name,
                         const struct item *item) {
    struct merged_dataset *datasets =
        realloc(job->datasets, (size_t)(job->dataset_count + 1) * sizeof *datasets);
    if (!datasets)
        return refuse_draft(copier);
    job->datasets = datasets;
    struct merged_dataset *merged = &datasets[job->dataset_count++];
    *merged = (struct merged_dataset){
        .elements = item->elements, .element_bytes = (int64_t)H5Tget_size(item->type), .axes = item->axes};
    bool is_plain = H5Tget_class(item->type) != H5T_STRING && H5Tdetect_class(item->type, H5T_VLEN) == 0;
    if (snprintf(merged->name, sizeof merged->name, "%s", name) >= (int)sizeof merged->name || !is_plain)
        return refuse_shard(copier, job->path);
    if (strcmp(name, "status") == 0)
        job->problems = item->elements;
    struct merged_layout *layout = copier->layout;
    layout->value_bytes = size_add(layout->value_bytes, size_mul(merged->elements, merged->element_bytes));
    if (layout->value_bytes > copier->free_bytes)
        return report_error("%s: the results need more than the %s that its disk has free",
                            copier->output_lock->path, strbuf_bytes(copier->free_bytes).text);
    hid_t dataset =
        H5Dcreate2(copier->group, name, item->type, item->space, H5P_DEFAULT, copier->reserved, H5P_DEFAULT);
    if (dataset < 0)
        return refuse_draft(copier);
    merged->offset = (int64_t)H5Dget_offset(dataset);
    return H5Dclose(dataset) >= 0 || refuse_draft(copier);
}

static herr_t copy_dataset(hid_t from, const char *name, const H5L_info_t *info, void *context) {
    struct copier *copier = context;
    (void)info;
    struct item item;
    if (strncmp(name, SHARD_PREFIX, strlen(SHARD_PREFIX)) == 0 || !item_open(&item, from, name, false))
        return 0;
    bool copied = reserve_like(copier, &copier->layout->jobs[copier->layout->job_count - 1], name, &item);
    item_close(&item);
    return !copied;
}

static bool copy_job(struct copier *copier, hid_t from, const char *name) {
    struct merged_layout *layout = copier->layout;
    if (layout->job_count == copier->shard->job_count)
        return refuse_shard(copier, "/");
    struct merged_job *job = &layout->jobs[layout->job_count];
    *job = (struct merged_job){.problems = -1};
    if (asprintf(&job->path, "/%s", name) < 0)
        return refuse_draft(copier);
    stage_reach(layout->job_count++);
    struct job_record place = {.file = copier->shard_path, .path = job->path};
    if (!result_settings_read(&job->settings, from, &place, copier->catalogue))
        return false;
    copier->group = name[0]
                        ? H5Gcreate2(copier->file, job->path, copier->with_parents, H5P_DEFAULT, H5P_DEFAULT)
                        : copier->file;
    bool copied = (copier->group >= 0 &&
                   H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, copier) >= 0) ||
                  refuse_draft(copier);
    herr_t outcome = copied ? H5Literate(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_dataset, copier) : 1;
    if (name[0])
        H5Gclose(copier->group);
    return outcome <= 0 && ((outcome == 0 && job->problems >= 0) || refuse_shard(copier, job->path));
}

static herr_t copy_if_job(hid_t root, const char *name, const H5L_info_t *info, void *context) {
    if (info->type != H5L_TYPE_HARD || H5Aexists_by_name(root, name, "kind", H5P_DEFAULT) <= 0)
        return 0;
    hid_t group = H5Gopen2(root, name, H5P_DEFAULT);
    bool copied = copy_job(context, group, name);
    H5Gclose(group);
    return !copied;
}

// It meets the jobs in the order in which a run does.
static bool copy_jobs(struct copier *copier) {
    hid_t root = copier->shard->file;
    stage_begin("laying out", "job", copier->shard->job_count);
    if (H5Aexists(root, "kind") > 0 && !copy_job(copier, root, ""))
        return false;
    herr_t outcome = H5Lvisit(root, H5_INDEX_NAME, H5_ITER_INC, copy_if_job, copier);
    return outcome <= 0 && ((outcome == 0 && copier->layout->job_count == copier->shard->job_count) ||
                            refuse_shard(copier, "/"));
}

static bool make_room_for_causes(const struct copier *copier) {
    struct merged_layout *layout = copier->layout;
    int64_t problems = 0;
    for (int64_t i = 0; i < layout->job_count; i++)
        problems = size_add(problems, layout->jobs[i].problems);
    return cause_table_create(&layout->causes, copier->file, problems, 0) || refuse_draft(copier);
}

bool merged_layout_write(struct merged_layout *layout, const struct output_lock *output_lock,
                         const char *shard_path, const struct provenance *provenance,
                         const struct catalogue *catalogue) {
    struct result_header shard;
    struct copier copier = {layout, output_lock, shard_path,
                            &shard, catalogue,   .free_bytes = output_lock_free_bytes(output_lock)};
    *layout = (struct merged_layout){0};
    bool done = result_header_open(&shard, shard_path, "merged") &&
                (copier.file = result_layout_create(output_lock, false)) >= 0;
    if (done) {
        copier.reserved = hdf_reserved_dataset();
        copier.with_parents = hdf_links_with_parents();
        layout->jobs = calloc((size_t)shard.job_count + 1, sizeof *layout->jobs);
        done = layout->jobs && result_header_write(copier.file, provenance, &shard.digest)
                   ? copy_jobs(&copier) && make_room_for_causes(&copier)
                   : refuse_draft(&copier);
        H5Pclose(copier.with_parents);
        H5Pclose(copier.reserved);
        if (H5Fclose(copier.file) < 0 && done)
            done = refuse_draft(&copier);
    }
    result_header_close(&shard);
    return done;
}

void merged_layout_free(struct merged_layout *layout) {
    for (int64_t i = 0; i < layout->job_count; i++) {
        free(layout->jobs[i].path);
        free(layout->jobs[i].datasets);
    }
    free(layout->jobs);
    cause_table_free(&layout->causes);
}
