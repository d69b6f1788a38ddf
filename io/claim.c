#include "io/claim.h"

#include "base/report.h"
#include "base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

bool claim_report(const struct claim *claim, int error) {
    return report_error("%s: cannot be written: %s", claim->path, strerror(error));
}

void claim_name(struct claim *claim, const char *path, struct guard *guard) {
    *claim = (struct claim){.path = path};
    if (!realpath(path, claim->target)) // a link to an old result stays a link
        snprintf(claim->target, sizeof claim->target, "%s", path);
    snprintf(claim->draft, sizeof claim->draft, "%s.quintet.tmp", claim->target);
    snprintf(claim->lock, sizeof claim->lock, "%s.quintet.lock", claim->target);
    guard_add(guard, path, "the results");
    guard_add(guard, claim->draft, "the results");
    guard_add(guard, claim->lock, "the results");
}

// Its last holder may have removed the file between our opening and our locking it.
static bool still_has_its_name(const struct claim *claim) {
    struct stat opened;
    struct stat named;
    return fstat(claim->lock_descriptor, &opened) == 0 && stat(claim->lock, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

static bool lock(struct claim *claim) {
    claim->lock_descriptor = open(claim->lock, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (claim->lock_descriptor < 0)
        return claim_report(claim, errno);
    int error = flock(claim->lock_descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (error == EWOULDBLOCK || !still_has_its_name(claim)) {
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

int claim_open_draft(const struct claim *claim) {
    int descriptor = open(claim->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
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
    if (rename(claim->draft, claim->target) != 0)
        return claim_report(claim, errno);
    sync_folder(claim);
    return true;
}

void claim_drop(struct claim *claim) {
    if (!claim->is_held)
        return;
    unlink(claim->draft);
    unlink(claim->lock);
    close(claim->lock_descriptor);
    claim->is_held = false;
}

int64_t claim_free_bytes(const struct claim *claim) {
    struct statvfs disk;
    if (fstatvfs(claim->lock_descriptor, &disk) != 0 || disk.f_blocks == 0)
        return SIZE_OVERFLOW - 1;
    return size_mul((int64_t)disk.f_bavail, (int64_t)disk.f_frsize);
}
