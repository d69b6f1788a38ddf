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

// Who may use a file that replaces another, or is made from others.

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

bool claim_report(const struct claim *claim, int error) {
    return report_error("%s: cannot be written: %s", claim->path, strerror(error));
}

void claim_name(struct claim *claim, const char *path, struct guard *guard) {
    *claim = (struct claim){.path = path, .new_mode = DEFFILEMODE};
    if (!realpath(path, claim->target)) // a link to an old result stays a link
        snprintf(claim->target, sizeof claim->target, "%s", path);
    snprintf(claim->draft, sizeof claim->draft, "%s.quintet.tmp", claim->target);
    snprintf(claim->lock, sizeof claim->lock, "%s.quintet.lock", claim->target);
    guard_add(guard, path, "the results");
    guard_add(guard, claim->draft, "the results");
    guard_add(guard, claim->lock, "the results");
}

// A lookup that fails for a passing reason is no sign that the file has gone.
static bool has_name(int descriptor, const char *path) {
    struct stat opened;
    struct stat named;
    if (fstat(descriptor, &opened) != 0 || stat(path, &named) != 0)
        return errno != ENOENT && errno != ENOTDIR && errno != ESTALE;
    return opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

bool claim_names(const struct claim *claim, int descriptor) {
    return has_name(descriptor, claim->target) || has_name(descriptor, claim->path);
}

static bool lock(struct claim *claim) {
    claim->lock_descriptor = open(claim->lock, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (claim->lock_descriptor < 0)
        return claim_report(claim, errno);
    int error = flock(claim->lock_descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    // Its last holder may have removed the file between our opening and our locking it.
    if (error == EWOULDBLOCK || !has_name(claim->lock_descriptor, claim->lock)) {
        close(claim->lock_descriptor);
        return report_error("%s: another run is writing it", claim->path);
    }
    if (error)
        report_warning("%s: cannot be locked (%s), so make sure that no other run writes it", claim->path,
                       strerror(error));
    claim->is_held = true;
    return true;
}

bool claim_take(struct claim *claim, bool may_exist) {
    struct stat existing;
    if (stat(claim->target, &existing) == 0 && !S_ISREG(existing.st_mode))
        return report_error("%s: is not a regular file, and cannot hold the results", claim->path);
    if (!lock(claim))
        return false;
    unlink(claim->draft); // of a run that was killed
    claim->exists = access(claim->target, F_OK) == 0;
    return may_exist || !claim->exists ||
           report_error("%s: already exists; add --force to replace it", claim->path);
}

bool claim_is_free(const char *path) {
    struct claim claim;
    claim_name(&claim, path, &(struct guard){0});
    int descriptor = open(claim.lock, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return true;
    bool is_held = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return !is_held || report_error("%s: a run is still writing it", path);
}

void claim_keep_as_private_as(struct claim *claim, const char *path) {
    struct stat source;
    struct stat beside; // which has the group that new files get there
    if (stat(path, &source) == 0 && fstat(claim->lock_descriptor, &beside) == 0)
        claim->new_mode &= permissions_within(&source, beside.st_gid);
}

int claim_open_draft(const struct claim *claim) {
    mode_t mode = claim->exists ? S_IRUSR | S_IWUSR : claim->new_mode;
    int descriptor = open(claim->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0)
        claim_report(claim, errno);
    return descriptor;
}

// So that the new name outlasts a power cut. Not every file system can do this, or needs to.
static void sync_folder(const struct claim *claim) {
    char path[sizeof claim->target];
    int folder = open(dirname(memcpy(path, claim->target, sizeof path)), O_RDONLY | O_CLOEXEC);
    if (folder < 0)
        return;
    fsync(folder);
    close(folder);
}

bool claim_publish(const struct claim *claim, int descriptor) {
    if (fdatasync(descriptor) != 0)
        return claim_report(claim, errno);
    if (!claim->exists && access(claim->target, F_OK) == 0)
        return report_error("%s: was made by another program meanwhile", claim->path);
    if (!has_name(descriptor, claim->draft))
        return report_error("%s: cannot be written: %s was deleted or replaced meanwhile", claim->path,
                            claim->draft);
    permissions_copy(descriptor, claim->target);
    if (rename(claim->draft, claim->target) != 0)
        return claim_report(claim, errno);
    sync_folder(claim);
    return true;
}

void claim_drop(struct claim *claim) {
    if (!claim->is_held)
        return;
    if (has_name(claim->lock_descriptor, claim->lock)) { // or else both may be another run's by now
        unlink(claim->draft);
        unlink(claim->lock);
    }
    close(claim->lock_descriptor);
    claim->is_held = false;
}

int64_t claim_free_bytes(const struct claim *claim) {
    struct statvfs disk;
    if (fstatvfs(claim->lock_descriptor, &disk) != 0 || disk.f_blocks == 0)
        return SIZE_OVERFLOW - 1;
    return size_mul((int64_t)disk.f_bavail, (int64_t)disk.f_frsize);
}
