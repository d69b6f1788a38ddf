// Opening a problem file, and finding its jobs.
#include "io/problem/file.h"

#include "io/problem/labels.h"
#include "io/problem/names.h"
#include "io/problem/open_inputs.h"
#include "io/problem/options.h"
#include "io/problem/source.h"
#include "io/problem/storage.h"
#include "io/problem/walk.h"
#include "util/spelling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_KEPT_BYTES (64 * MIB) // of small inputs' values
enum { MOST_LISTED_FILES = 8 };

struct search {
    struct problem_file *file;
    const struct catalogue *catalogue;
    struct guard guard;
    bool only_shows;
    bool has_other_faults; // than those of jobs
    int64_t input_bytes, kept_bytes;
    struct strbuf first_near_miss; // words about a group that has a job's inputs, but no kind
};

static struct job_record record_at(const struct search *search, const struct level *level) {
    return (struct job_record){.file = search->file->path,
                               .path = (char *)level->path,
                               .job = {.count = 1},
                               .is_only_shown = search->only_shows};
}

// One whose text lies in a virtual source or a raw file. job_read_options reports a job's own.
static bool open_indirect_order(struct search *search, const struct job_record *place,
                                const struct names *names, const struct name *name, struct item *item) {
    if (H5Aexists(names->group, "kind") > 0 || !item_open(item, names->group, name->text, false))
        return false;
    bool is_text = H5Tget_class(item->type) == H5T_STRING || matlab_disguise(item);
    if (is_text && storage_check(place, name->text, item, &search->guard))
        return true;
    search->has_other_faults |= is_text;
    item_close(item);
    return false;
}

// On a group that is no job, one that is not text is a label. MATLAB's strings in double quotes only seem so.
static void find_order(struct search *search, const struct job_record *place, struct level *level) {
    const struct names *names = level->names;
    for (const struct name *name = NULL;
         !level->order && (name = names_next(names, order_option.name, name));) {
        struct item item;
        if (!name_open(names, name, &item) && !open_indirect_order(search, place, names, name, &item))
            continue;
        level->order = item_text(&item);
        if (!level->order && matlab_disguise(&item))
            level->order = strdup(matlab_disguise(&item));
        item_close(&item);
    }
    const struct name *rival = level->order ? names_find_rival(names, order_option.name, level->order) : NULL;
    if (rival)
        level->order_rival = strbuf_format("%s", rival->text);
}

static bool was_saved_by_matlab(const struct names *names, const struct schema *schema) {
    const struct name *first = names_find(names, schema->inputs[0].name, false);
    return !(first && first->is_plain) && matlab_saved(names->group, first_input_name(schema, names->group));
}

static bool inherit_order(const struct level *level, struct job_record *record) {
    const struct level *from = level;
    while (from && !from->order)
        from = from->parent;
    if (!from && was_saved_by_matlab(level->names, record->schema))
        return job_objection(
            record, NULL,
            "was saved by MATLAB, but has no order; set order = \"F\", or \"C\" to read its axes in reverse");
    if (!from || from == level) // job_read_options checks the job's own
        return true;
    int order = choice_index(order_option.choices, from->order);
    record->job.column_major = order >= 0 ? order : order_guess(from->order);
    if (from->order_rival.text[0])
        return job_objection(record, NULL, "inherits order = \"%s\" from %s, where %s disagrees; keep one",
                             from->order, from->path, from->order_rival.text);
    return order >= 0 || job_objection(record, NULL, "inherits order = \"%s\" from %s; it must be C or F%s",
                                       from->order, from->path, order_hint(from->order).text);
}

static bool is_name_of_result(const struct job_record *record, const char *name) {
    bool is_taken = strcmp(name, "status") == 0 || strcmp(name, "seconds") == 0 ||
                    strcmp(name, "cause") == 0 || strcmp(name, "digest") == 0;
    for (int i = 0; i < MAX_INPUTS; i++)
        is_taken |= record->schema->inputs[i].parameter && strcmp(record->schema->inputs[i].name, name) == 0;
    for (int i = 0; i < MAX_OUTPUTS; i++)
        is_taken |= record->job.outputs[i].present && strcmp(record->schema->outputs[i].name, name) == 0;
    return is_taken;
}

static bool has_room_in_results(const struct problem_file *file, const struct level *level,
                                const struct job_record *record) {
    for (; level->parent; level = level->parent)
        if (level->parent->job &&
            is_name_of_result(&file->jobs[level->parent->job - 1], strrchr(level->path, '/') + 1))
            return job_error(record, NULL,
                             "would take the place of the result %s; a job inside another must not be named "
                             "like that one's outputs",
                             level->path);
    return true;
}

static bool append(struct job_record **jobs, int64_t *count, const struct job_record *record) {
    if ((*count & (*count - 1)) == 0) { // the list doubles at each power of two
        struct job_record *longer = realloc(*jobs, (size_t)max_size(2 * *count, 1) * sizeof *longer);
        if (!longer)
            return false;
        *jobs = longer;
    }
    char *path = strdup(record->path);
    if (!path)
        return false;
    (*jobs)[*count] = *record;
    (*jobs)[(*count)++].path = path;
    return true;
}

static void drop_values(struct job_record *record) {
    for (int input = 0; input < MAX_INPUTS; input++)
        source_free(&record->sources[input]);
}

static bool is_within_limit(struct search *search, const struct job_record *record) {
    bool was_within = search->input_bytes <= MOST_INPUT_BYTES;
    for (int input = 0; input < MAX_INPUTS; input++)
        search->input_bytes = size_add(search->input_bytes, source_bytes(&record->sources[input]));
    return !was_within || search->input_bytes <= MOST_INPUT_BYTES ||
           job_error(record, NULL, "brings the inputs to %s; the limit for one file is %s",
                     strbuf_bytes(search->input_bytes).text, strbuf_bytes(MOST_INPUT_BYTES).text);
}

static void forget_unreadable_inputs(struct job_record *record) {
    bool is_within = grid_is_within_limit(&record->grid);
    record->slice = max_size(record->job.count, 1);
    for (int input = 0; input < MAX_INPUTS; input++) {
        struct job_array *array = &record->job.inputs[input];
        array->batched = record->sources[input].varies != 0;
        int64_t elements =
            size_mul(grid_slab_count(&record->grid, record->sources[input].varies), array_elements(array));
        array->present &= is_within && elements == source_elements(&record->sources[input]) &&
                          source_bytes(&record->sources[input]) <= MOST_INPUT_BYTES;
    }
}

static void watch_links(const struct problem_file *file, const struct level *level,
                        const struct schema *schema) {
    const struct names *names = level->names;
    if (level->is_linked)
        links_watch_route(file->watch, file->open->file, level->path);
    for (const struct name *name = names->all; name < names->all + names->count; name++)
        if (name->may_lead_out && name_is_read(schema, names->group, name->text, false))
            links_watch_route(file->watch, names->group, name->text);
}

static bool read_job(struct search *search, const struct level *level, hid_t group,
                     struct job_record *record) {
    watch_begin_job(search->file->watch);
    watch_links(search->file, level, record->schema);
    bool valid = job_read_inputs(record, level->names, &search->guard);
    valid &= inherit_order(level, record);
    for (const struct name *name = level->names->all; name < level->names->all + level->names->count; name++)
        record->may_have_labels |= name->is_attribute ? !name_is_read(record->schema, group, name->text, true)
                                                      : name_is_users(name->text);
    valid &= job_read_options(record, level->names, &search->guard);
    valid = valid && job_measure_inputs(record, group, MOST_INPUT_BYTES);
    valid &= strays_check(search->catalogue, record, level);
    valid &= search->catalogue->validate(record);
    if (valid && record->may_have_labels)
        labels_check(record, group, &search->guard);
    record->files = watch_end_job(search->file->watch);
    valid &= has_room_in_results(search->file, level, record);
    valid = valid && is_within_limit(search, record);
    record->held = (struct range){0, record->job.count};
    for (struct source *source = record->sources; source < record->sources + MAX_INPUTS; source++) {
        search->kept_bytes += source->values ? source_bytes(source) : 0;
        if (search->kept_bytes > MOST_KEPT_BYTES)
            source_drop_values(source);
    }
    return valid;
}

static bool holds_results(const struct search *search, hid_t group, const struct job_record *record) {
    return search->file->job_count == 0 && H5Lexists(group, "status", H5P_DEFAULT) > 0 &&
           H5Lexists(group, first_input_name(record->schema, group), H5P_DEFAULT) <= 0 &&
           H5Aexists(search->file->open->file, "quintet_version") > 0;
}

// Whether the job has a setting that names->is_strict would make a label.
static bool is_respelt(const struct names *names, const struct schema *schema) {
    for (const struct name *name = names->all; name < names->all + names->count; name++)
        if (name_is_read(schema, names->group, name->text, true) && !name_is_setting(schema, name->text))
            return true;
    return H5Aexists(names->group, "kind") <= 0;
}

static bool visit_listed_group(struct search *search, struct level *level, hid_t group);

static bool visit_job(struct search *search, struct level *level, hid_t group, const char *kind) {
    struct job_record record = record_at(search, level);
    bool valid = kind_find(search->catalogue, &record, level->names, kind);
    if (valid && holds_results(search, group, &record))
        return report_error(
            "%s: is a result file, where a problem file is needed; quintet show prints what it holds",
            record.file);
    valid &= record.schema && read_job(search, level, group, &record);
    if (!valid && search->only_shows && record.schema && !level->names->is_strict &&
        is_respelt(level->names, record.schema)) { // which may be labels, and no reason to hide the file
        drop_values(&record);
        level->names->is_strict = true;
        return visit_listed_group(search, level, group);
    }
    level->schema = record.schema;
    if (!valid)
        forget_unreadable_inputs(&record);
    struct problem_file *file = search->file;
    if (valid ? append(&file->jobs, &file->job_count, &record)
              : append(&file->faulty_jobs, &file->faulty_count, &record)) {
        level->job = valid ? file->job_count : 0;
        return valid || !hdf_lacked_memory(); // without memory, every later job would only repeat the message
    }
    drop_values(&record);
    return valid && job_error(&record, NULL, "out of memory for the list of jobs, after %s; divide the file",
                              strbuf_count(file->job_count, "job").text);
}

static bool visit_listed_group(struct search *search, struct level *level, hid_t group) {
    char *kind = kind_declared(search->catalogue, level->names);
    if (!kind && kind_is_lacking(search->catalogue, group)) {
        struct job_record place = record_at(search, level);
        search->has_other_faults |= !kind_check_near_miss(search->catalogue, &place, level->names);
        if (!search->first_near_miss.text[0])
            search->first_near_miss = strbuf_format(", which %s lacks", level->path);
    }
    bool going = !kind || visit_job(search, level, group, kind);
    free(kind);
    return going;
}

static bool visit_group(void *context, struct level *level, hid_t group) {
    struct job_record place = record_at(context, level);
    if (!names_list(level->names, group, level->plain, &place))
        return false;
    find_order(context, &place, level);
    return visit_listed_group(context, level, group);
}

static void visit_broken_link(void *context, const struct level *parent, const char *name,
                              struct strbuf why) {
    struct search *search = context;
    if (name_is_users(name))
        return;
    if (parent->schema && !parent->job && name_is_read(parent->schema, parent->names->group, name, false))
        return; // the job has said so
    struct job_record place = record_at(search, parent);
    search->has_other_faults |= !job_objection(
        &place, name, "%s, so any jobs there cannot be run. If it leads to none, name it user_%s", why.text,
        name);
}

// Those that hold a job or its values have had their message. Links may also just pass through one.
static bool links_are_unguarded(const struct problem_file *file, const struct guard *guard) {
    int64_t place = 0;
    for (const char *path; (path = watch_next_file(file->watch, &place));) {
        const struct guarded *guarded = guard_find(guard, path);
        if (guarded)
            return report_error("%s: has links that lead through %s, which %s would replace", file->path,
                                guarded->path, guarded->content);
    }
    return true;
}

static bool open_and_search(const char *path, struct search search) {
    struct problem_file *file = search.file;
    const struct guard *guard = &search.guard;
    hdf_start_thread();
    *file = (struct problem_file){
        .path = path, .catalogue = search.catalogue, .open = calloc(1, sizeof *file->open)};
    if (!file->open)
        return report_error("%s: out of memory", path);
    const struct guarded *guarded = guard_find(guard, path);
    if (guarded)
        return report_error("%s: is the problem file, which %s would replace", guarded->path,
                            guarded->content);
    file->open->file = hdf_open_for_reading(path);
    file->watch = search.guard.watch =
        file->open->file < 0 ? NULL : watch_start(path, hdf_descriptor(file->open->file));
    if (!file->watch)
        return false;
    bool walked =
        walk_groups(&(struct walker){file->open->file, path, guard, visit_group, &search, visit_broken_link});
    bool valid = watch_check(file->watch, EVERY_FILE) && walked && file->faulty_count == 0 &&
                 !search.has_other_faults && links_are_unguarded(file, guard);
    if (valid && file->job_count == 0)
        return report_error("%s: holds no job; a job is a group with a string attribute named kind%s", path,
                            search.first_near_miss.text);
    return valid;
}

bool problem_file_open(struct problem_file *file, const char *path, const struct catalogue *catalogue,
                       const struct guard *guard) {
    return open_and_search(path, (struct search){file, catalogue, *guard});
}

bool problem_file_open_to_show(struct problem_file *file, const char *path,
                               const struct catalogue *catalogue) {
    return open_and_search(path, (struct search){file, catalogue, .only_shows = true});
}

void problem_file_report_linked(const struct problem_file *file, bool lists_all) {
    int64_t count = 0;
    for (int64_t place = 0; file->watch && watch_next_file(file->watch, &place);)
        count++;
    if (count == 0)
        return;
    int64_t listed = lists_all ? count : min_size(count, MOST_LISTED_FILES);
    report_info("%s draws on %s:", file->path, strbuf_count(count, "other file").text);
    for (int64_t i = 0, place = 0; i < listed; i++)
        report_info("  %s", watch_next_file(file->watch, &place));
    if (listed < count)
        report_info("  and %" PRId64 " more, which quintet check --all lists", count - listed);
}

static void free_jobs(struct job_record *jobs, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        drop_values(&jobs[i]);
        free(jobs[i].path);
    }
    free(jobs);
}

void problem_file_close(struct problem_file *file) {
    if (file->open && file->open->file > 0) {
        close_inputs(file->open);
        H5Fclose(file->open->file);
    }
    free_jobs(file->jobs, file->job_count);
    free_jobs(file->faulty_jobs, file->faulty_count);
    watch_end(file->watch);
    free(file->open);
    *file = (struct problem_file){0};
}
