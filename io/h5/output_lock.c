#include "io/h5/output_lock.h"

#include "util/report.h"
#include "util/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

void guard_add(struct guard *guard, const char *path, const char *content) {
    struct stat found;
    if (path && stat(path, &found) == 0)
        guard->files[guard->count++] = (struct guarded){path, content, found.st_dev, found.st_ino};
}

const struct guarded *guard_find(const struct guard *guard, const char *path) {
    struct stat found;
    if (guard->count == 0 || stat(path, &found) != 0)
        return NULL;
    for (const struct guarded *file = guard->files; file < guard->files + guard->count; file++)
        if (file->device == found.st_dev && file->inode == found.st_ino)
            return file;
    return NULL;
}

static const char ACCESS_LIST[] = "system.posix_acl_access";

// Under another group, anyone may have changed class, so both classes get only what both had.
static mode_t for_another_group(mode_t mode) {
    mode_t common = mode & mode >> 3 & S_IRWXO;
    return (mode & S_IRWXU) | common << 3 | common;
}

// Gives the open file the owner, group, mode and access list of the file at `path`, if there is one. Where
// the system refuses any of that, the file ends up less open, never more.
static void permissions_copy(int descriptor, const char *path) {
    struct stat old;
    if (stat(path, &old) != 0)
        return;
    bool has_group =
        fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, (uid_t)-1, old.st_gid) == 0;
    mode_t mode = has_group ? old.st_mode & ACCESSPERMS : for_another_group(old.st_mode);
    char list[XATTR_SIZE_MAX];
    ssize_t bytes = getxattr(path, ACCESS_LIST, list, sizeof list);
    fremovexattr(descriptor, ACCESS_LIST); // which the folder may have handed down
    // With a list, the group's bits are a limit on its entries, and not the group's own rights.
    if (bytes > 0 && (!has_group || fsetxattr(descriptor, ACCESS_LIST, list, (size_t)bytes, 0) != 0))
        mode &= S_IRWXU;
    fchmod(descriptor, mode);
}

// The mode bits that a new file of that group may have without showing `source` to anyone new.
static mode_t permissions_within(const struct stat *source, gid_t group) {
    mode_t mode = source->st_gid == group ? source->st_mode : for_another_group(source->st_mode);
    return S_IRWXU | (mode & S_IRGRP ? S_IRWXG : 0) | (mode & S_IROTH ? S_IRWXO : 0);
}

bool output_lock_report(const struct output_lock *output_lock, int error) {
    return report_error("%s: cannot be written: %s", output_lock->path, strerror(error));
}

void output_lock_init(struct output_lock *output_lock, const char *path, struct guard *guard) {
    *output_lock = (struct output_lock){.path = path, .new_mode = DEFFILEMODE};
    if (!realpath(path, output_lock->target)) // a link to an old result stays a link
        snprintf(output_lock->target, sizeof output_lock->target, "%s", path);
    snprintf(output_lock->draft, sizeof output_lock->draft, "%s.quintet.tmp", output_lock->target);
    snprintf(output_lock->lock, sizeof output_lock->lock, "%s.quintet.lock", output_lock->target);
    guard_add(guard, path, "the results");
    guard_add(guard, output_lock->draft, "the results");
    guard_add(guard, output_lock->lock, "the results");
}

// A lookup that fails for a passing reason is no sign that the file has gone.
static bool has_name(int descriptor, const char *path) {
    struct stat opened;
    struct stat named;
    if (fstat(descriptor, &opened) != 0 || stat(path, &named) != 0)
        return errno != ENOENT && errno != ENOTDIR && errno != ESTALE;
    return opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

bool output_lock_is_for(const struct output_lock *output_lock, int descriptor) {
    return has_name(descriptor, output_lock->target) || has_name(descriptor, output_lock->path);
}

static bool lock(struct output_lock *output_lock) {
    output_lock->lock_descriptor = open(output_lock->lock, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (output_lock->lock_descriptor < 0)
        return output_lock_report(output_lock, errno);
    int error = flock(output_lock->lock_descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    // Its last holder may have removed the file between our opening and our locking it.
    if (error == EWOULDBLOCK || !has_name(output_lock->lock_descriptor, output_lock->lock)) {
        close(output_lock->lock_descriptor);
        return report_error("%s: another run is writing it", output_lock->path);
    }
    if (error)
        report_warning("%s: cannot be locked (%s), so make sure that no other run writes it",
                       output_lock->path, strerror(error));
    output_lock->is_held = true;
    return true;
}

bool output_lock_take(struct output_lock *output_lock, bool may_exist) {
    struct stat existing;
    if (stat(output_lock->target, &existing) == 0 && !S_ISREG(existing.st_mode))
        return report_error("%s: is not a regular file, and cannot hold the results", output_lock->path);
    if (!lock(output_lock))
        return false;
    unlink(output_lock->draft); // of a run that was killed
    output_lock->exists = access(output_lock->target, F_OK) == 0;
    return may_exist || !output_lock->exists ||
           report_error("%s: already exists; add --force to replace it", output_lock->path);
}

bool output_lock_is_free(const char *path) {
    struct output_lock output_lock;
    output_lock_init(&output_lock, path, &(struct guard){0});
    int descriptor = open(output_lock.lock, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return true;
    bool is_held = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return !is_held || report_error("%s: a run is still writing it", path);
}

void output_lock_keep_as_private_as(struct output_lock *output_lock, const char *path) {
    struct stat source;
    struct stat beside; // which has the group that new files get there
    if (stat(path, &source) == 0 && fstat(output_lock->lock_descriptor, &beside) == 0)
        output_lock->new_mode &= permissions_within(&source, beside.st_gid);
}

int output_lock_open_draft(const struct output_lock *output_lock) {
    mode_t mode = output_lock->exists ? S_IRUSR | S_IWUSR : output_lock->new_mode;
    int descriptor = open(output_lock->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0)
        output_lock_report(output_lock, errno);
    return descriptor;
}

// So that the new name outlasts a power cut. Not every file system can do this, or needs to.
static void sync_folder(const struct output_lock *output_lock) {
    char path[sizeof output_lock->target];
    int folder = open(dirname(memcpy(path, output_lock->target, sizeof path)), O_RDONLY | O_CLOEXEC);
    if (folder < 0)
        return;
    fsync(folder);
    close(folder);
}

bool output_lock_publish(const struct output_lock *output_lock, int descriptor) {
    if (fdatasync(descriptor) != 0)
        return output_lock_report(output_lock, errno);
    if (!output_lock->exists && access(output_lock->target, F_OK) == 0)
        return report_error("%s: was made by another program meanwhile", output_lock->path);
    if (!has_name(descriptor, output_lock->draft))
        return report_error("%s: cannot be written: %s was deleted or replaced meanwhile", output_lock->path,
                            output_lock->draft);
    permissions_copy(descriptor, output_lock->target);
    if (rename(output_lock->draft, output_lock->target) != 0)
        return output_lock_report(output_lock, errno);
    sync_folder(output_lock);
    return true;
}

void output_lock_drop(struct output_lock *output_lock) {
    if (!output_lock->is_held)
        return;
    if (has_name(output_lock->lock_descriptor,
                 output_lock->lock)) { // or else both may be another run's by now
        unlink(output_lock->draft);
        unlink(output_lock->lock);
    }
    close(output_lock->lock_descriptor);
    output_lock->is_held = false;
}

int64_t output_lock_free_bytes(const struct output_lock *output_lock) {
    struct statvfs disk;
    if (fstatvfs(output_lock->lock_descriptor, &disk) != 0 || disk.f_blocks == 0)
        return SIZE_OVERFLOW - 1;
    return size_mul((int64_t)disk.f_bavail, (int64_t)disk.f_frsize);
}
