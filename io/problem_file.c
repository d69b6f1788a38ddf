// Opening a problem file, and finding its jobs.
#include "io/problem_file.h"

#include "base/choices.h"
#include "base/stop.h"
#include "io/job_reader.h"
#include "io/open_inputs.h"
#include "io/options.h"
#include "io/source.h"
#include "io/visits.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { DEEPEST = 256, MOST_GROUPS = 1 << 22 };

#define MOST_INPUT_BYTES ((int64_t)1 << 46)
#define MOST_KEPT_BYTES (64 * MIB) // of small inputs' values

struct walk {
    struct problem_file *file;
    const struct catalogue *catalogue;
    const struct guard *guard;
    unsigned long own_file;
    struct visits visits;
    int64_t groups, input_bytes, kept_bytes, capacity;
    bool valid;
};

// A group that is being walked.
struct level {
    struct walk *walk;
    const struct level *parent;
    const char *path;
    int depth;
    struct identity identity;
    char *order; // the text of its `order`, if it has one
};

static bool is_own_ancestor(const struct level *level) {
    for (const struct level *above = level->parent; above; above = above->parent)
        if (compare_identities(&above->identity, &level->identity) == 0)
            return true;
    return false;
}

static bool may_visit(const struct level *level, hid_t group) {
    struct walk *walk = level->walk;
    char file[PATH_MAX] = "";
    if (level->identity.file != walk->own_file)
        H5Fget_name(group, file, sizeof file);
    const struct guarded *guarded = guard_find(walk->guard, file);
    if (guarded)
        return report_error("%s:%s: lies in %s, which %s would replace", walk->file->path, level->path,
                            guarded->path, guarded->content);
    return visits_count(&walk->visits, level->identity, file) ||
           report_error("%s:%s: links lead back to the same %s too often; the limit is %d times, and %d more "
                        "per group",
                        walk->file->path, level->path, phrase_count(walk->visits.distinct, "group").text,
                        FREE_RETURNS, RETURNS_PER_GROUP);
}

static herr_t pass_over(hid_t group, const char *name, const H5A_info_t *info, void *context) {
    (void)group;
    (void)name;
    (void)info;
    (void)context;
    return 0;
}

// One that is not could be an option, or hide the group's kind.
static bool attributes_are_readable(hid_t group) {
    htri_t has_kind = H5Aexists(group, "kind");
    if (has_kind == 0)
        return H5Aexists(group, order_option.name) >= 0;
    return has_kind > 0 && H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_INC, NULL, pass_over, NULL) >= 0;
}

static bool find_kind(const struct catalogue *catalogue, struct job_record *record, const char *name) {
    struct phrase known = {""};
    for (int kind = 0; catalogue->schema(kind); kind++) {
        if (strcasecmp(catalogue->schema(kind)->kind, name) == 0) {
            record->job.kind = kind;
            record->schema = catalogue->schema(kind);
            return true;
        }
        phrase_append(&known, "%s%s", kind ? ", " : "", catalogue->schema(kind)->kind);
    }
    return job_error(record, "kind", "is \"%s\"; it must be one of %s", name, known.text);
}

static bool inherit_order(const struct level *level, struct job_record *record) {
    const struct level *from = level;
    while (from && !from->order)
        from = from->parent;
    if (!from || from == level) // job_read checks the job's own
        return true;
    int order = choice_index(order_option.choices, from->order);
    record->job.column_major = order == 1;
    return order >= 0 || job_error(record, NULL, "inherits order = \"%s\" from %s; it must be C or F",
                                   from->order, from->path);
}

static bool append(struct walk *walk, const struct job_record *record) {
    struct problem_file *file = walk->file;
    if (file->job_count == walk->capacity) {
        struct job_record *jobs = realloc(file->jobs, (size_t)(2 * walk->capacity + 16) * sizeof *jobs);
        if (!jobs)
            return false;
        file->jobs = jobs;
        walk->capacity = 2 * walk->capacity + 16;
    }
    char *path = strdup(record->path);
    if (!path)
        return false;
    file->jobs[file->job_count] = *record;
    file->jobs[file->job_count++].path = path;
    return true;
}

static void drop_values(struct job_record *record) {
    for (int input = 0; input < MAX_INPUTS; input++)
        source_drop_values(&record->sources[input]);
}

static bool is_within_limit(struct walk *walk, const struct job_record *record) {
    bool was_within = walk->input_bytes <= MOST_INPUT_BYTES;
    for (int input = 0; input < MAX_INPUTS; input++)
        walk->input_bytes = size_add(walk->input_bytes, source_bytes(&record->sources[input]));
    return !was_within || walk->input_bytes <= MOST_INPUT_BYTES ||
           job_error(record, NULL, "brings the inputs to %s; the limit for one file is %s",
                     phrase_bytes(walk->input_bytes).text, phrase_bytes(MOST_INPUT_BYTES).text);
}

static bool add_job(const struct level *level, hid_t group, const char *kind) {
    struct walk *walk = level->walk;
    struct job_record record = {.file = walk->file->path, .path = (char *)level->path, .job = {.count = 1}};
    if (!find_kind(walk->catalogue, &record, kind))
        return false;
    bool valid = inherit_order(level, &record);
    valid = job_read(&record, group, walk->guard) && valid && walk->catalogue->validate(&record) &&
            is_within_limit(walk, &record);
    record.held = (struct range){0, record.job.count};
    for (struct source *source = record.sources; source < record.sources + MAX_INPUTS; source++) {
        walk->kept_bytes += source->values ? source_bytes(source) : 0;
        if (walk->kept_bytes > MOST_KEPT_BYTES)
            source_drop_values(source);
    }
    if (valid && (append(walk, &record) || job_error(&record, NULL, "out of memory for the list of jobs")))
        return true;
    drop_values(&record);
    return false;
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *info, void *context);

// Returns false to end the whole walk.
static bool visit_group(struct level *level, hid_t group) {
    struct walk *walk = level->walk;
    if (stop_is_overdue() || !may_visit(level, group))
        return false;
    if (is_own_ancestor(level))
        return true;
    if (level->depth > DEEPEST || ++walk->groups > MOST_GROUPS)
        return report_error("%s:%s: is past the limit of %d groups, nested at most %d deep; a group counts "
                            "once for each path to it",
                            walk->file->path, level->path, MOST_GROUPS, DEEPEST);
    if (!attributes_are_readable(group))
        return report_error("%s:%s: an attribute %s", walk->file->path, level->path, hdf_unreadable().text);
    level->order = text_of(group, order_option.name, true);
    if (!level->order)
        level->order = text_of(group, order_option.name, false);
    char *kind = text_of(group, "kind", true);
    if (kind)
        walk->valid &= add_job(level, group, kind);
    free(kind);
    herr_t outcome = H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_link, level);
    if (outcome < 0)
        report_error("%s:%s: cannot be listed: %s", walk->file->path, level->path, hdf_cause().text);
    free(level->order);
    return outcome == 0;
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *info, void *context) {
    const struct level *parent = context;
    const char *file = parent->walk->file->path;
    char *path;
    if (asprintf(&path, "%s/%s", parent->parent ? parent->path : "", name) < 0)
        return -1;
    bool going = true;
    struct level level = {.walk = parent->walk, .parent = parent, .path = path, .depth = parent->depth + 1};
    bool is_group;
    bool found = identify(group, name, &level.identity, &is_group);
    if (!found && info->type == H5L_TYPE_HARD) {
        going = report_error("%s:%s: %s", file, path, hdf_unreadable().text);
    } else if (!found) {
        report_warning("%s:%s: %s; any jobs there are not run", file, path, link_failure(group, name).text);
    } else if (is_group) {
        hid_t child = H5Gopen2(group, name, H5P_DEFAULT);
        going = child >= 0 ? visit_group(&level, child)
                           : report_error("%s:%s: %s", file, path, hdf_unreadable().text);
        H5Gclose(child);
    }
    free(path);
    return going ? 0 : 1;
}

bool problem_file_open(struct problem_file *file, const char *path, const struct catalogue *catalogue,
                       const struct guard *guard) {
    hdf_start_thread();
    *file = (struct problem_file){.path = path, .open = calloc(1, sizeof *file->open)};
    if (!file->open)
        return report_error("%s: out of memory", path);
    const struct guarded *guarded = guard_find(guard, path);
    if (guarded)
        return report_error("%s: is the problem file, which %s would replace", guarded->path,
                            guarded->content);
    file->open->file = hdf_open_for_reading(path);
    if (file->open->file < 0)
        return false;
    hid_t root = H5Gopen2(file->open->file, "/", H5P_DEFAULT);
    struct walk walk = {.file = file, .catalogue = catalogue, .guard = guard, .valid = true};
    struct level top = {.walk = &walk, .path = "/"};
    bool walked = identify(root, ".", &top.identity, &(bool){0}) ||
                  report_error("%s:/: %s", path, hdf_unreadable().text);
    walk.own_file = top.identity.file;
    walked = walked && visit_group(&top, root);
    visits_forget(&walk.visits);
    H5Gclose(root);
    if (walked && walk.valid && file->job_count == 0)
        return report_error("%s: holds no job; a job is a group with a string attribute named kind", path);
    return walked && walk.valid;
}

void problem_file_close(struct problem_file *file) {
    if (file->open && file->open->file > 0) {
        close_inputs(file->open);
        H5Fclose(file->open->file);
    }
    for (int64_t i = 0; i < file->job_count; i++) {
        drop_values(&file->jobs[i]);
        free(file->jobs[i].path);
    }
    free(file->jobs);
    free(file->open);
    *file = (struct problem_file){0};
}
