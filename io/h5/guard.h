// The existing files that a command is about to replace or remove. Nothing that it reads may lie in them.
#pragma once

#include "util/portable.h"

#include <sys/stat.h>

enum { MOST_GUARDED = 4 };

struct watch;

struct guard {
    struct watch *watch; // which must hear of every other file that is opened for reading; or NULL
    int count;
    struct guarded {
        const char *path;
        const char *content; // "the results"
        dev_t device;
        ino_t inode;
    } files[MOST_GUARDED];
};

// Passes over a path that is NULL, or names nothing.
void guard_add(struct guard *guard, const char *path, const char *content);

// The guarded file that `path` is, under whatever name; or NULL.
const struct guarded *guard_find(const struct guard *guard, const char *path);
