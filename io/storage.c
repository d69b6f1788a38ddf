#include "io/storage.h"

#include "io/links.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { DEEPEST_VIEW = 8 };

static bool check_filters(const struct job_record *record, const char *name, hid_t creation) {
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char filter_name[64] = "";
        size_t parameters = 0;
        H5Z_filter_t filter = H5Pget_filter2(creation, (unsigned)i, NULL, &parameters, NULL,
                                             sizeof filter_name, filter_name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return job_error(record, name,
                             "needs the HDF5 filter %s (number %d), which is not installed; save it with "
                             "gzip or without compression",
                             filter_name, filter);
    }
    return true;
}

// An input that is being checked.
struct inquiry {
    const struct job_record *record;
    const char *name;
    const struct guard *guard;
};

static bool is_unguarded(const struct inquiry *inquiry, const char *file) {
    const struct guarded *guarded = guard_find(inquiry->guard, file);
    return !guarded || job_error(inquiry->record, inquiry->name, "lies in %s, which %s would replace",
                                 guarded->path, guarded->content);
}

// HDF5 would read a missing source as zeros. These are the places where it looks, in its order.
static hid_t open_source_file(hid_t dataset, const char *file) {
    char own_file[PATH_MAX] = "";
    char beside[2 * PATH_MAX];
    H5Fget_name(dataset, own_file, sizeof own_file);
    const char *slash = strrchr(own_file, '/');
    const char *relative = file[0] == '/' ? strrchr(file, '/') + 1 : file;
    snprintf(beside, sizeof beside, "%.*s%s", slash ? (int)(slash - own_file + 1) : 0, own_file, relative);
    const char *places[] = {strcmp(file, ".") == 0 ? own_file
                            : file[0] == '/'       ? file
                                                   : beside,
                            beside, relative};
    hid_t opened = H5I_INVALID_HID;
    for (int i = 0; i < COUNT_OF(places) && opened < 0; i++)
        opened = H5Fopen(places[i], H5F_ACC_RDONLY, H5P_DEFAULT);
    return opened;
}

static bool check_dataset(const struct inquiry *inquiry, hid_t dataset, int depth);

static bool check_virtual_sources(const struct inquiry *inquiry, hid_t dataset, hid_t creation, int depth) {
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    bool readable =
        depth < DEEPEST_VIEW ||
        job_error(inquiry->record, inquiry->name,
                  "is a virtual dataset whose sources form a cycle, or are nested more than %d deep",
                  DEEPEST_VIEW);
    for (size_t i = 0; i < count && readable; i++) {
        char file[PATH_MAX] = "";
        char object[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, file, sizeof file - 1);
        H5Pget_virtual_dsetname(creation, i, object, sizeof object - 1);
        if (strstr(file, "%b") || strstr(object, "%b")) // as many sources as exist
            continue;
        hid_t opened = open_source_file(dataset, file);
        if (opened >= 0 && strcmp(file, ".") != 0)
            links_watch_holder(inquiry->guard->watch, opened);
        links_watch_route(inquiry->guard->watch, opened, object);
        struct item source = {0};
        readable = opened >= 0 && item_open(&source, opened, object, false)
                       ? check_dataset(inquiry, source.id, depth + 1)
                       : job_error(inquiry->record, inquiry->name,
                                   "is a virtual dataset whose source %s:%s is missing", file, object);
        item_close(&source);
        H5Fclose(opened);
    }
    return readable;
}

static bool check_dataset(const struct inquiry *inquiry, hid_t dataset, int depth) {
    char file[PATH_MAX] = "";
    H5Fget_name(dataset, file, sizeof file);
    hid_t creation = H5Dget_create_plist(dataset);
    bool readable =
        is_unguarded(inquiry, file) &&
        (H5Pget_layout(creation) == H5D_VIRTUAL ? check_virtual_sources(inquiry, dataset, creation, depth)
                                                : check_filters(inquiry->record, inquiry->name, creation));
    for (int i = 0; readable && i < H5Pget_external_count(creation); i++)
        readable = H5Pget_external(creation, (unsigned)i, sizeof file - 1, file, NULL, NULL) < 0 ||
                   is_unguarded(inquiry, file);
    H5Pclose(creation);
    return readable;
}

bool item_is_never_written(const struct item *item) {
    if (item->attribute || item->elements == 0 || H5Dget_storage_size(item->id) > 0)
        return false;
    hid_t creation = H5Dget_create_plist(item->id);
    bool lies_elsewhere = H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0;
    H5Pclose(creation);
    return !lies_elsewhere;
}

bool storage_check(const struct job_record *record, const char *name, const struct item *item,
                   const struct guard *guard) {
    if (item_is_never_written(item))
        job_warning(record, name, "was never written; it holds only its fill value");
    return item->attribute || check_dataset(&(struct inquiry){record, name, guard}, item->id, 0);
}
