// A file's bytes, on their way to being text.
#pragma once

#include "io/text/text.h"

struct file_bytes {
    const char *path;
    char *bytes; // a zero byte follows them
    int64_t size, room;
    bool is_gzip;
};

// The contents of a file or pipe, unpacked if they are gzip. Unless it `may_have_nulls`, a binary file is
// read only far enough to recognize it. The caller frees `bytes` whatever this returns.
bool file_load(struct file_bytes *file, const char *path, bool may_have_nulls);

// Turns them into UTF-8, from an encoding as iconv names it.
bool file_decode(struct file_bytes *file, const char *encoding);
bool encoding_is_known(const char *encoding);

bool file_is_utf8(const struct file_bytes *file);

// A format that has no parser here.
struct foreign_format {
    const char *name;
    // Python that makes an array of the open `file`, and the module it needs; NULL for an archive.
    const char *module, *expression;
    const char *advice; // on that line, or NULL
};

// NULL if it is none that is known.
const struct foreign_format *foreign_format_of(const struct file_bytes *file);
