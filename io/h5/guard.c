#include "io/h5/guard.h"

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
