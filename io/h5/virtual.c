#include "io/h5/virtual.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static int by_position(const void *left, const void *right, void *positions) {
    int64_t a = ((const int64_t *)positions)[*(const size_t *)left];
    int64_t b = ((const int64_t *)positions)[*(const size_t *)right];
    return (a > b) - (a < b);
}

size_t *virtual_mappings_in_order(const struct item *view, hid_t creation, size_t count) {
    int64_t *positions = calloc(count + 1, sizeof *positions);
    size_t *order = positions ? calloc(count + 1, sizeof *order) : NULL;
    for (size_t i = 0; order && i < count; i++) {
        hsize_t first[MAX_AXES] = {0};
        hid_t place = H5Pget_virtual_vspace(creation, i);
        H5Sget_select_bounds(place, first, (hsize_t[MAX_AXES]){0});
        H5Sclose(place);
        for (int axis = 0; axis < view->axes; axis++)
            positions[i] =
                size_add(size_mul(positions[i], view->shape[axis]), (int64_t)(first[axis] & INT64_MAX));
        order[i] = i;
    }
    if (order)
        qsort_r(order, count, sizeof *order, by_position, positions);
    free(positions);
    return order;
}

// In a source's names, %b is the number of the block and %% is a %. Returns whether there was a %b.
static bool expand(char name[PATH_MAX], const char *pattern, int64_t block) {
    bool has_block = false;
    int length = 0;
    for (; *pattern && length < PATH_MAX - 24; pattern++) {
        bool is_block = pattern[0] == '%' && pattern[1] == 'b';
        pattern += pattern[0] == '%' && pattern[1];
        if (is_block)
            length += snprintf(name + length, 24, "%" PRId64, block);
        else
            name[length++] = *pattern;
        has_block |= is_block;
    }
    name[length] = '\0';
    return has_block;
}

// Tries `name` in the folder that the first `length` bytes name, unless a file is open already.
static void try_folder(hid_t *file, const char *folder, size_t length, const char *name) {
    char *path = NULL;
    bool needs_slash = length > 0 && folder[length - 1] != '/';
    if (*file >= 0 || asprintf(&path, "%.*s%s%s", (int)length, folder, needs_slash ? "/" : "", name) < 0)
        return;
    *file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    free(path);
}

static size_t folder_length(const char *path) {
    return strrchr(path, '/') ? (size_t)(strrchr(path, '/') + 1 - path) : 0;
}

// HDF5 does not tell which file it took, so this looks in the same places, in the same order.
static hid_t open_file(const struct item *view, const char *name) {
    static const char origin[] = "${ORIGIN}";
    if (strcmp(name, ".") == 0)
        return H5Iget_file_id(view->id);
    hid_t file = H5I_INVALID_HID;
    if (name[0] == '/') {
        try_folder(&file, "", 0, name);
        name += folder_length(name);
    }
    const char *prefix = getenv("HDF5_VDS_PREFIX");
    for (const char *rest = prefix; rest && *(rest += strspn(rest, ":")); rest += strcspn(rest, ":"))
        try_folder(&file, rest, strcspn(rest, ":"), name);
    char own[PATH_MAX] = "";
    char folder[2 * PATH_MAX];
    H5Fget_name(view->id, own, sizeof own);
    if (prefix && *prefix) { // once more as a whole, and only now with its ${ORIGIN}
        snprintf(folder, sizeof folder, "%s", prefix);
        if (strncmp(prefix, origin, strlen(origin)) == 0)
            snprintf(folder, sizeof folder, "%.*s./%s", (int)folder_length(own), own,
                     prefix + strlen(origin));
        try_folder(&file, folder, strlen(folder), name);
    }
    try_folder(&file, own, folder_length(own), name);
    try_folder(&file, "", 0, name);
    if (file < 0 && realpath(own, folder))
        try_folder(&file, folder, folder_length(folder), name);
    return file;
}

bool virtual_source_open(struct virtual_source *source, const struct item *view, hid_t creation,
                         size_t mapping, int64_t block) {
    char pattern[PATH_MAX] = "";
    H5Pget_virtual_filename(creation, mapping, pattern, sizeof pattern - 1);
    source->is_of_series = expand(source->file, pattern, block);
    H5Pget_virtual_dsetname(creation, mapping, pattern, sizeof pattern - 1);
    source->is_of_series |= expand(source->object, pattern, block);
    snprintf(source->subject, sizeof source->subject, "is a virtual dataset whose source %s:%s ",
             source->file, source->object);
    source->item = (struct item){0};
    source->opened = open_file(view, source->file);
    return source->opened >= 0 && item_open(&source->item, source->opened, source->object, false);
}

void virtual_source_close(struct virtual_source *source) {
    item_close(&source->item);
    if (source->opened >= 0)
        H5Fclose(source->opened);
}

bool virtual_depth_fits(const struct job_record *record, const char *name, int depth) {
    enum { DEEPEST_VIEW = 8 };
    return depth < DEEPEST_VIEW ||
           job_error(record, name,
                     "is a virtual dataset whose sources form a cycle, or are nested more than %d deep",
                     DEEPEST_VIEW);
}

bool storage_is_internal(const struct job_record *record, const char *name, const char *subject,
                         hid_t creation) {
    char file[PATH_MAX] = "";
    if (H5Pget_external_count(creation) <= 0)
        return true;
    H5Pget_external(creation, 0, sizeof file - 1, file, NULL, NULL);
    return job_error(record, name,
                     "%shas external raw storage, in %s, which quintet does not read; copy the values into "
                     "an ordinary dataset",
                     subject, file);
}

static int by_name(const void *left, const void *right) {
    return strcmp(left, right);
}

void source_files_add(struct source_files *files, const struct virtual_source *source) {
    char path[PATH_MAX] = "";
    H5Fget_name(source->item.id, path, sizeof path);
    if (tfind(path, &files->names, by_name))
        return;
    files->count++;
    char *name = strdup(path);
    if (name && !tsearch(name, &files->names, by_name))
        free(name);
}

bool source_files_fit(struct source_files *files, const struct job_record *record) {
    enum { OTHER_FILES = 100 }; // MPI's, the GPU driver's and quintet's own
    int64_t count = files->count;
    tdestroy(files->names, free);
    *files = (struct source_files){0};
    struct rlimit limit;
    if (count <= 1 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return true;
    return (rlim_t)count + OTHER_FILES <= limit.rlim_cur ||
           job_objection(record, NULL,
                         "has virtual sources in %" PRId64
                         " files, which HDF5 keeps open together; raise the "
                         "limit on open files (ulimit -n) from %" PRIu64 " to %" PRId64 ", or divide the job",
                         count, (uint64_t)limit.rlim_cur, count + OTHER_FILES);
}
