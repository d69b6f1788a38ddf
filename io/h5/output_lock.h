// The files that a command is about to write.
#pragma once

#include "util/portable.h"

#include <limits.h>
#include <sys/stat.h>

// The existing files that a command is about to replace or remove. Nothing that it reads may lie in them.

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

// The sole right to write a result file. It is a lock on a file beside it, because HDF5's readers lock the
// file itself, and should be able to look while a run goes on. A new file starts as a draft, also beside it.
struct output_lock {
    const char *path; // as the user gave it
    char target[PATH_MAX], draft[PATH_MAX + 16], lock[PATH_MAX + 16];
    int lock_descriptor;
    bool is_held;
    bool exists;     // the target did, once the lock was held
    mode_t new_mode; // before the umask, for a file that replaces none
};

// Works out the names, and guards whichever of them exist. It changes nothing on disk.
void output_lock_init(struct output_lock *output_lock, const char *path, struct guard *guard);

// Makes a new file no more open than that one. The lock must be held.
void output_lock_keep_as_private_as(struct output_lock *output_lock, const char *path);

// Whether the open file is still the one that the user named.
bool output_lock_is_for(const struct output_lock *output_lock, int descriptor);

// The rest report why they fail.
bool output_lock_take(struct output_lock *output_lock, bool may_exist);

// Whether no run is writing that file just now.
bool output_lock_is_free(const char *path);

// A descriptor for the empty draft, or -1. One that is to replace a file is private until then.
int output_lock_open_draft(const struct output_lock *output_lock);

// Syncs the draft, and gives it the target's name and permissions.
bool output_lock_publish(const struct output_lock *output_lock, int descriptor);

// Removes the lock and any draft, if the lock is held.
void output_lock_drop(struct output_lock *output_lock);

// On the target's disk.
int64_t output_lock_free_bytes(const struct output_lock *output_lock);

// "OUT: cannot be written: cause". Returns false.
bool output_lock_report(const struct output_lock *output_lock, int error);
