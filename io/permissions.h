// Who may use a file that replaces another, or is made from others.
#pragma once

#include <sys/stat.h>

// Gives the open file the owner, group, mode and access list of the file at `path`, if there is one. Where
// the system refuses any of that, the file ends up less open, never more.
void permissions_copy(int descriptor, const char *path);

// The mode bits that a new file of that group may have without showing `source` to anyone new.
mode_t permissions_within(const struct stat *source, gid_t group);
