#include "io/h5/watch.h"

#include "util/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { UNUSED = -1 };
static const char CHANGED[] = "changed while it was being read, so nothing that was read since is used";

struct stamp {
    dev_t device;
    uint64_t inode, size;
    struct statx_timestamp modified, status_changed;
    uint32_t mode, links, user, group;
    bool is_at_path;
};

struct watched {
    const char *path;
    int descriptor; // or negative
    struct stamp stamp;
    int64_t first_use, last_use;
    atomic_bool was_read;
};

struct watch {
    struct watched own;
    void *linked;          // a tree, by path
    struct watched **uses; // the linked files of one job after another
    int64_t use_count;
    int64_t job_start; // in those; UNUSED between jobs
    pthread_mutex_t lock;
    atomic_bool has_failed;
};

// Without AT_STATX_FORCE_SYNC, NFS may answer from a cache that is a minute old.
static bool take_stamp(const struct watched *file, struct stamp *stamp) {
    bool is_held = file->descriptor >= 0;
    struct statx found;
    if (statx(is_held ? file->descriptor : AT_FDCWD, is_held ? "" : file->path,
              AT_STATX_FORCE_SYNC | AT_EMPTY_PATH, STATX_BASIC_STATS, &found) != 0)
        return false;
    struct stat named;
    *stamp = (struct stamp){.device = makedev(found.stx_dev_major, found.stx_dev_minor),
                            .inode = found.stx_ino,
                            .size = found.stx_size,
                            .modified = found.stx_mtime,
                            .status_changed = found.stx_ctime,
                            .mode = found.stx_mode,
                            .links = found.stx_nlink,
                            .user = found.stx_uid,
                            .group = found.stx_gid,
                            .is_at_path =
                                !is_held || (stat(file->path, &named) == 0 && named.st_ino == found.stx_ino)};
    return true;
}

static bool is_same_time(struct statx_timestamp a, struct statx_timestamp b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool is_same_file(const struct stamp *a, const struct stamp *b) {
    return a->device == b->device && a->inode == b->inode;
}

// A writer can put the mtime back, as cp -p does, but not the ctime. That also moves with chmod, chown, ln
// and mv, which do no harm, so it is excused if one of those shows.
static bool is_unchanged(struct watched *file) {
    const struct stamp *then = &file->stamp;
    struct stamp now;
    if (!take_stamp(file, &now) || !is_same_file(&now, then) || now.size != then->size ||
        !is_same_time(now.modified, then->modified))
        return false;
    if (is_same_time(now.status_changed, then->status_changed))
        return true;
    bool is_excused = now.mode != then->mode || now.links != then->links || now.user != then->user ||
                      now.group != then->group || now.is_at_path != then->is_at_path;
    if (is_excused)
        file->stamp = now;
    return is_excused;
}

static void fail(struct watch *watch, const char *path, const char *why) {
    if (atomic_exchange(&watch->has_failed, true))
        return;
    report_error("%s: %s", path, why);
    stop_request(STOP_FAULT);
}

static struct strbuf why_not_watched(void) {
    return strbuf_format("cannot be watched for changes: %s", strerror(errno));
}

struct watch *watch_start(const char *path, int descriptor) {
    struct watch *watch = malloc(sizeof *watch);
    if (watch)
        *watch = (struct watch){{path, descriptor}, .job_start = UNUSED, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (watch && take_stamp(&watch->own, &watch->own.stamp))
        return watch;
    report_error("%s: %s", path, why_not_watched().text);
    free(watch);
    return NULL;
}

void watch_end(struct watch *watch) {
    if (!watch)
        return;
    tdestroy(watch->linked, free);
    free(watch->uses);
    free(watch);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const struct watched *)a)->path, ((const struct watched *)b)->path);
}

static struct watched *find_or_add(struct watch *watch, const char *path) {
    struct watched **known = tfind(&(struct watched){path}, &watch->linked, compare_paths);
    if (known)
        return *known;
    size_t bytes = strlen(path) + 1;
    struct watched *file = malloc(sizeof *file + bytes);
    if (!file)
        return NULL;
    *file = (struct watched){memcpy(file + 1, path, bytes), -1, .first_use = UNUSED, .last_use = UNUSED};
    if (take_stamp(file, &file->stamp) && tsearch(file, &watch->linked, compare_paths))
        return file;
    free(file);
    return NULL;
}

static bool add_use(struct watch *watch, struct watched *file) {
    if (watch->job_start == UNUSED || file->last_use >= watch->job_start)
        return true;
    if ((watch->use_count & (watch->use_count - 1)) == 0) { // the list doubles at each power of two
        struct watched **longer =
            realloc(watch->uses, (size_t)max_size(2 * watch->use_count, 1) * sizeof(struct watched *));
        if (!longer)
            return false;
        watch->uses = longer;
    }
    file->last_use = watch->use_count;
    file->first_use = file->first_use == UNUSED ? file->last_use : file->first_use;
    watch->uses[watch->use_count++] = file;
    return true;
}

void watch_file(struct watch *watch, const char *path) {
    if (!watch)
        return;
    struct watched *file = find_or_add(watch, path);
    if (!file || !add_use(watch, file))
        fail(watch, path, why_not_watched().text);
}

void watch_begin_job(struct watch *watch) {
    watch->job_start = watch->use_count;
}

struct range watch_end_job(struct watch *watch) {
    struct range files = {watch->job_start, watch->use_count - watch->job_start};
    watch->job_start = UNUSED;
    return files;
}

const char *watch_next_file(const struct watch *watch, int64_t *place) {
    while (*place < watch->use_count) {
        const struct watched *file = watch->uses[(*place)++];
        if (file->first_use == *place - 1 && !is_same_file(&file->stamp, &watch->own.stamp))
            return file->path;
    }
    return NULL;
}

// The problem file, and then those of the range; NULL after the last.
static struct watched *file_at(struct watch *watch, struct range files, int64_t index) {
    if (index == 0)
        return &watch->own;
    return index <= min_size(files.count, watch->use_count) ? watch->uses[files.first + index - 1] : NULL;
}

void watch_note_read(struct watch *watch, struct range files) {
    struct watched *file;
    for (int64_t i = 0; (file = file_at(watch, files, i)); i++)
        file->was_read = true;
}

bool watch_check_reads(struct watch *watch, struct range files) {
    pthread_mutex_lock(&watch->lock); // or one thread could trust a file that another is still looking at
    struct watched *file;
    for (int64_t i = 0; !watch->has_failed && (file = file_at(watch, files, i)); i++)
        if (atomic_exchange(&file->was_read, false) && !is_unchanged(file))
            fail(watch, file->path, CHANGED);
    pthread_mutex_unlock(&watch->lock);
    return !watch->has_failed;
}

bool watch_check(struct watch *watch, struct range files) {
    watch_note_read(watch, files);
    return watch_check_reads(watch, files);
}

void watch_report_change(struct watch *watch) {
    fail(watch, watch->own.path, CHANGED);
}

bool watch_has_failed(const struct watch *watch) {
    return watch->has_failed;
}

const char *watch_find_change(struct watch *watch) {
    pthread_mutex_lock(&watch->lock);
    struct watched *file = NULL;
    for (int64_t i = 0; (file = file_at(watch, EVERY_FILE, i)) && is_unchanged(file);)
        i++;
    pthread_mutex_unlock(&watch->lock);
    return file ? file->path : NULL;
}
