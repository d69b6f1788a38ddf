// The sole right to write a result file. It is a lock on a file beside it, because HDF5's readers lock the
// file itself, and should be able to look while a run goes on. A new file starts as a draft, also beside it.
#pragma once

#include "io/h5/guard.h"

#include <limits.h>

struct claim {
    const char *path; // as the user gave it
    char target[PATH_MAX], draft[PATH_MAX + 16], lock[PATH_MAX + 16];
    int lock_descriptor;
    bool is_held;
    bool exists;     // the target did, once the claim was held
    mode_t new_mode; // before the umask, for a file that replaces none
};

// Works out the names, and guards whichever of them exist. It changes nothing on disk.
void claim_name(struct claim *claim, const char *path, struct guard *guard);

// Makes a new file no more open than that one. The claim must be held.
void claim_keep_as_private_as(struct claim *claim, const char *path);

// Whether the open file is still the one that the user named.
bool claim_names(const struct claim *claim, int descriptor);

// The rest report why they fail.
bool claim_take(struct claim *claim, bool may_exist);

// Whether no run is writing that file just now.
bool claim_is_free(const char *path);

// A descriptor for the empty draft, or -1. One that is to replace a file is private until then.
int claim_open_draft(const struct claim *claim);

// Syncs the draft, and gives it the target's name and permissions.
bool claim_publish(const struct claim *claim, int descriptor);

// Removes the lock and any draft, if the claim is held.
void claim_drop(struct claim *claim);

// On the target's disk.
int64_t claim_free_bytes(const struct claim *claim);

// "OUT: cannot be written: cause". Returns false.
bool claim_report(const struct claim *claim, int error);
