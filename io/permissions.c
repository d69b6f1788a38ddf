#include "io/permissions.h"

#include <linux/limits.h>
#include <stdbool.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char ACCESS_LIST[] = "system.posix_acl_access";

// Under another group, anyone may have changed class, so both classes get only what both had.
static mode_t for_another_group(mode_t mode) {
    mode_t common = mode & mode >> 3 & S_IRWXO;
    return (mode & S_IRWXU) | common << 3 | common;
}

void permissions_copy(int descriptor, const char *path) {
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

mode_t permissions_within(const struct stat *source, gid_t group) {
    mode_t mode = source->st_gid == group ? source->st_mode : for_another_group(source->st_mode);
    return S_IRWXU | (mode & S_IRGRP ? S_IRWXG : 0) | (mode & S_IROTH ? S_IRWXO : 0);
}
