#include "io/result/reader.h"

#include "io/h5/virtual.h"
#include "io/problem/attributes.h"
#include "io/problem/options.h"
#include "io/problem/walk.h"
#include "io/result/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool is_result_file(hid_t file) {
    return H5Aexists(file, FORMAT_ATTRIBUTE) > 0 && H5Aexists(file, RELEASE_ATTRIBUTE) > 0;
}

bool results_own_attribute(const char *name, bool is_shard) {
    static const char *const names[] = {FORMAT_ATTRIBUTE,  RELEASE_ATTRIBUTE,   "command_line",
                                        "ranks",           "devices",           DIGEST_ATTRIBUTE,
                                        OUTLINE_ATTRIBUTE, OLD_CAUSES_ATTRIBUTE};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return is_shard && (strcmp(name, SHARD_ATTRIBUTE) == 0 || strcmp(name, HELD_ATTRIBUTE) == 0);
}

static bool read_shard(struct result_reader *reader) {
    struct item item;
    reader->held_count = item_open(&item, reader->file, HELD_ATTRIBUTE, true) ? item.elements / 2 : 0;
    item_close(&item);
    reader->held = calloc((size_t)reader->held_count + 1, sizeof *reader->held);
    return reader->held && attribute_read_integers(reader->file, SHARD_ATTRIBUTE, 2, &reader->shard) &&
           attribute_read_integers(reader->file, HELD_ATTRIBUTE, 2 * reader->held_count, reader->held) &&
           reader->shard.index >= 0 && reader->shard.index < reader->shard.count;
}

static bool read_header(struct result_reader *reader, const char *used) {
    const char *path = reader->path;
    hid_t file = reader->file;
    int64_t version = 0;
    if (!attribute_read_integers(file, FORMAT_ATTRIBUTE, 1, &version))
        return report_error("%s: is no result file of quintet's, and cannot be %s", path,
                            used ? used : "read");
    if (version != FORMAT_VERSION)
        return report_error("%s: has format version %" PRId64 ", and this quintet knows only %d", path,
                            version, FORMAT_VERSION);
    char *digest = text_of(file, DIGEST_ATTRIBUTE, true);
    if (!digest)
        reader->digest.is_outline = (digest = text_of(file, OUTLINE_ATTRIBUTE, true)) != NULL;
    if (!digest && used)
        return report_error(
            "%s: cannot be %s, because the quintet that wrote it did not record what its input held", path,
            used);
    snprintf(reader->digest.text, sizeof reader->digest.text, "%s", digest ? digest : "");
    free(digest);
    reader->provenance =
        (struct provenance){text_of(file, RELEASE_ATTRIBUTE, true), text_of(file, "command_line", true),
                            text_of(file, "devices", true)};
    attribute_read_integers(file, "ranks", 1, &reader->provenance.ranks);
    return H5Aexists(file, SHARD_ATTRIBUTE) <= 0 || read_shard(reader) ||
           report_error("%s: the attributes %s and %s are damaged", path, SHARD_ATTRIBUTE, HELD_ATTRIBUTE);
}

struct result_reader *results_open(const char *path, const char *used, const struct catalogue *catalogue) {
    struct result_reader *reader = malloc(sizeof *reader);
    if (!reader) {
        report_error("%s: out of memory", path);
        return NULL;
    }
    hdf_start_thread();
    *reader = (struct result_reader){path, catalogue, hdf_open_for_reading(path)};
    if (reader->file >= 0 && read_header(reader, used)) {
        reader->plain = plain_file_of(reader->file);
        result_array_type(RESULT_STATUS);
        return reader;
    }
    results_close(reader);
    return NULL;
}

static void close_job(struct result_reader *reader) {
    results_free_causes(reader);
    for (int array = 0; array < RESULT_ARRAYS; array++)
        item_close(&reader->items[array]);
    if (reader->group > 0)
        H5Gclose(reader->group);
}

void results_close(struct result_reader *reader) {
    if (!reader)
        return;
    close_job(reader);
    if (reader->file >= 0)
        H5Fclose(reader->file);
    for (int64_t i = 0; i < reader->job_count; i++)
        free(reader->job_paths[i]);
    free(reader->job_paths);
    free(reader->held);
    free((char *)reader->provenance.version);
    free((char *)reader->provenance.command_line);
    free((char *)reader->provenance.devices);
    free(reader->old_causes.records);
    free((void *)reader->causes);
    free(reader);
}

struct job_listing {
    struct result_reader *reader;
    bool follows_links;
};

static bool list_if_job(void *context, struct level *level, hid_t group) {
    const struct job_listing *listing = context;
    struct result_reader *reader = listing->reader;
    if ((level->is_linked && !listing->follows_links) || H5Aexists(group, "kind") <= 0)
        return true;
    int64_t count = reader->job_count;
    if ((count & (count - 1)) == 0) {
        char **paths = realloc(reader->job_paths, (size_t)(2 * count + 1) * sizeof *paths);
        if (!paths)
            return report_error("%s: out of memory for the list of jobs", reader->path);
        reader->job_paths = paths;
    }
    reader->job_paths[reader->job_count++] = strdup(level->path);
    return reader->job_paths[count] || report_error("%s: out of memory for the list of jobs", reader->path);
}

bool results_list_jobs(struct result_reader *reader, bool follows_links) {
    return walk_groups(&(struct walker){reader->file, reader->path, &(struct guard){0}, list_if_job,
                                        &(struct job_listing){reader, follows_links}});
}

bool results_list_own_jobs(struct result_reader *reader) {
    return results_list_jobs(reader, true) &&
           ((reader->job_count > 0 && (!reader->held || reader->held_count == reader->job_count)) ||
            report_error("%s: no longer has the jobs that quintet laid out", reader->path));
}

bool results_read_causes(struct result_reader *reader) {
    int error = old_causes_read(&reader->old_causes, reader->file, reader->path);
    return !error || report_error("%s: cannot be read: %s", reader->path, strerror(error));
}

bool results_find_held(const struct result_reader *reader, int64_t index, struct job_record *record) {
    struct range held = record->held =
        reader->held ? reader->held[index] : (struct range){0, record->job.count};
    return held.first >= 0 && held.count >= 0 && size_add(held.first, held.count) <= record->job.count;
}

static herr_t note_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    struct result_reader *reader = context;
    (void)group;
    reader->record.may_have_labels |= name_is_users(name);
    for (int array = 0; array < RESULT_ARRAYS; array++) {
        const char *known = results_array_name(reader, array);
        if (known && known[0] == name[0] && strcmp(known, name) == 0) {
            reader->has[array] = true;
            reader->addresses[array] = link_address(link);
        }
    }
    return 0;
}

static void list_links(struct result_reader *reader) {
    H5Literate(reader->group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, note_link, reader);
    if (!plain_file_has(reader->plain, reader->group))
        memset(reader->addresses, 0, sizeof reader->addresses);
}

bool results_open_job(struct result_reader *reader, const struct job_record *record) {
    close_job(reader);
    reader->record = *record;
    reader->record.file = reader->path;
    reader->is_refused = false;
    reader->group = H5Gopen2(reader->file, record->path, H5P_DEFAULT);
    memset(reader->has, 0, sizeof reader->has);
    memset(reader->addresses, 0, sizeof reader->addresses);
    if (reader->group >= 0 && record->schema)
        list_links(reader);
    return reader->group >= 0;
}

const struct schema *results_find_kind(struct result_reader *reader, char **name) {
    *name = text_of(reader->group, "kind", true);
    const struct schema *schema = NULL;
    int kind = 0;
    while (*name && (schema = reader->catalogue->schema(kind)) && strcasecmp(schema->kind, *name) != 0)
        kind++;
    if (!reader->record.schema) {
        reader->record.schema = schema;
        reader->record.job.kind = kind;
        if (schema)
            list_links(reader);
    }
    return schema;
}

bool results_open_listed_job(struct result_reader *reader, int64_t index) {
    struct job_record *record = &reader->record;
    results_open_job(reader, &(struct job_record){.path = reader->job_paths[index]});
    char *kind;
    bool is_known =
        results_find_kind(reader, &kind) ||
        job_error(record, NULL, "has the kind \"%s\", which this quintet does not know", kind ? kind : "");
    free(kind);
    if (!is_known)
        return false;
    return (results_take_grid(reader) && results_find_held(reader, index, record)) ||
           results_refuse_changed(reader, "status");
}

bool results_take_grid(struct result_reader *reader) {
    struct job_record *record = &reader->record;
    const struct item *status = &reader->items[RESULT_STATUS];
    if (!results_open_array(reader, RESULT_STATUS) || status->axes > MOST_BATCH_AXES ||
        H5Tget_size(status->type) != 1)
        return false;
    record->job.count = status->elements;
    record->job.batched = status->axes > 0;
    record->grid.axes = status->axes;
    memcpy(record->grid.shape, status->shape, sizeof status->shape);
    return true;
}

// `source` says which of the dataset's virtual sources the item is, if it is one.
static bool is_within_hdf5(const struct job_record *place, const char *name, const struct item *item,
                           const char *source, int depth) {
    if (!item_may_lie_elsewhere(item))
        return true;
    hid_t creation = H5Dget_create_plist(item->id);
    size_t mappings = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &mappings);
    bool is_within = storage_is_internal(place, name, source, creation) &&
                     (mappings == 0 || virtual_depth_fits(place, name, depth));
    for (size_t mapping = 0; mapping < mappings; mapping++) {
        bool goes_on = true;
        for (int64_t block = 0; is_within && goes_on; block++) {
            struct virtual_source found;
            goes_on = virtual_source_open(&found, item, creation, mapping, block);
            is_within = !goes_on || is_within_hdf5(place, name, &found.item, found.subject, depth + 1);
            goes_on &= found.is_of_series;
            virtual_source_close(&found);
        }
    }
    H5Pclose(creation);
    return is_within;
}

bool results_open_dataset(struct result_reader *reader, const char *name, struct item *item) {
    for (int array = 0; array < RESULT_ARRAYS; array++)
        if (array != RESULT_CAUSE && reader->has[array] &&
            strcmp(results_array_name(reader, array), name) == 0 &&
            item_open_plain(item, reader->plain, reader->addresses[array]))
            return true;
    if (!item_open_expected(item, reader->group, name))
        return false;
    if (is_within_hdf5(&reader->record, name, item, "", 0))
        return true;
    item_close(item);
    reader->is_refused = true;
    return false;
}

const char *results_array_name(const struct result_reader *reader, int array) {
    return result_array_name(reader->record.schema, array);
}

bool results_open_array(struct result_reader *reader, int array) {
    struct item *item = &reader->items[array];
    return item_is_open(item) ||
           (reader->has[array] && results_open_dataset(reader, results_array_name(reader, array), item));
}

bool results_refuse_changed(const struct result_reader *reader, const char *name) {
    return !reader->is_refused &&
           job_error(&reader->record, NULL, "%s is no longer as quintet laid it out", name);
}

bool report_unreadable(const struct job_record *place, const char *name) {
    return job_error(place, NULL, "%s cannot be read: %s", name, hdf_cause().text);
}

bool results_read_seconds(struct result_reader *reader) {
    const struct item *item = &reader->items[RESULT_SECONDS];
    return results_open_array(reader, RESULT_SECONDS) && item->elements == 1 &&
           H5Tget_class(item->type) == H5T_COMPOUND &&
           H5Tget_size(item->type) == sizeof reader->record.seconds &&
           item_read_run_as_stored(item, 0, 1, &reader->record.seconds);
}
