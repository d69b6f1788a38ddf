// Opening a problem file, and finding its jobs.
#include "io/problem_file.h"

#include "base/choices.h"
#include "io/job_reader.h"
#include "io/open_inputs.h"
#include "io/options.h"
#include "io/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { DEEPEST = 256, MOST_GROUPS = 1 << 22 };

struct walk {
    struct problem_file *file;
    const struct catalogue *catalogue;
    const char *protected_path;
    int64_t groups, capacity;
    bool valid;
};

// A group that is being walked.
struct level {
    struct walk *walk;
    const struct level *parent;
    const char *path;
    int depth;
    H5O_info_t identity;
    char *order; // the text of its `order`, if it has one
};

static bool identify(hid_t group, const char *name, H5O_info_t *identity) {
#if H5_VERSION_GE(1, 12, 0)
    return H5Oget_info_by_name(group, name, identity, H5O_INFO_BASIC, H5P_DEFAULT) >= 0;
#else
    return H5Oget_info_by_name2(group, name, identity, H5O_INFO_BASIC, H5P_DEFAULT) >= 0;
#endif
}

static bool is_own_ancestor(const struct level *level) {
    const H5O_info_t *mine = &level->identity;
    for (const struct level *above = level->parent; above; above = above->parent) {
#if H5_VERSION_GE(1, 12, 0)
        bool same_place = memcmp(&above->identity.token, &mine->token, sizeof mine->token) == 0;
#else
        bool same_place = above->identity.addr == mine->addr;
#endif
        if (same_place && above->identity.fileno == mine->fileno)
            return true;
    }
    return false;
}

static char *text_of(hid_t group, const char *name, bool attribute) {
    struct item item;
    char *text = item_open(&item, group, name, attribute) ? item_text(&item) : NULL;
    item_close(&item);
    return text;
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
    file->jobs[file->job_count] = *record;
    file->jobs[file->job_count].path = strdup(record->path);
    return file->jobs[file->job_count++].path != NULL;
}

static bool add_job(const struct level *level, hid_t group, const char *kind) {
    struct walk *walk = level->walk;
    struct job_record record = {.file = walk->file->path, .path = (char *)level->path, .job = {.count = 1}};
    if (!find_kind(walk->catalogue, &record, kind))
        return false;
    bool valid = inherit_order(level, &record);
    if (!job_read(&record, group, walk->protected_path) || !valid || !walk->catalogue->validate(&record))
        return false;
    return append(walk, &record) || job_error(&record, NULL, "out of memory for the list of jobs");
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *info, void *context);

// Returns false to end the whole walk.
static bool visit_group(struct level *level, hid_t group) {
    struct walk *walk = level->walk;
    if (!identify(group, ".", &level->identity))
        return report_error("%s:%s: %s", walk->file->path, level->path, hdf_unreadable().text);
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
    H5O_info_t target;
    bool found = identify(group, name, &target);
    if (!found && info->type == H5L_TYPE_HARD) {
        going = report_error("%s:%s: %s", file, path, hdf_unreadable().text);
    } else if (!found) {
        report_warning("%s:%s: %s; any jobs there are not run", file, path, link_failure(group, name).text);
    } else if (target.type == H5O_TYPE_GROUP) {
        hid_t child = H5Gopen2(group, name, H5P_DEFAULT);
        going = visit_group(
            &(struct level){.walk = parent->walk, .parent = parent, .path = path, .depth = parent->depth + 1},
            child);
        H5Gclose(child);
    }
    free(path);
    return going ? 0 : 1;
}

static hid_t open_for_reading(const char *path) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_cache(access, 0, 10007, 64 * MIB, 1.0); // holds the chunks that one read leaves half used
    H5Pset_sieve_buf_size(access, 0);              // reading ahead would only waste strided tiles' time
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    if (file < 0) {
        struct phrase cause = hdf_cause();
        report_error("%s: cannot be opened as an HDF5 file: %s", path, cause.text);
    }
    H5Pclose(access);
    return file;
}

bool problem_file_open(struct problem_file *file, const char *path, const struct catalogue *catalogue,
                       const char *protected_path) {
    hdf_start_thread();
    *file = (struct problem_file){.path = path, .open = calloc(1, sizeof *file->open)};
    if (!file->open)
        return report_error("%s: out of memory", path);
    if (protected_path && same_file(path, protected_path))
        return report_error("%s: is the problem file; the results need a file of their own", protected_path);
    file->open->file = open_for_reading(path);
    if (file->open->file < 0)
        return false;
    hid_t root = H5Gopen2(file->open->file, "/", H5P_DEFAULT);
    struct walk walk = {
        .file = file, .catalogue = catalogue, .protected_path = protected_path, .valid = true};
    bool walked = visit_group(&(struct level){.walk = &walk, .path = "/"}, root);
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
    for (int64_t i = 0; i < file->job_count; i++)
        free(file->jobs[i].path);
    free(file->jobs);
    free(file->open);
    *file = (struct problem_file){0};
}
