// Reading numbers without changing them. HDF5 clips and rounds silently, so it is asked only for the
// conversions that are always exact. What it gives is then decoded, and cast as core/cast.h says.
#pragma once

#include "io/problem/encoding.h"

struct conversion {
    enum dtype read, wanted; // of the same size
    bool finite;
    const struct encoding *encoding; // or NULL
    enum dtype decoded;
};

// With the rules of cast_for.
struct conversion conversion_for(const struct source *source, enum dtype wanted, bool finite);

// Decodes and converts data[first..count) in place, up to the first element that cannot be. Returns that
// element's index, after setting it to 0 and saying why, or `count` if there is none. A missing real becomes
// NaN, where that is allowed.
int64_t convert_until_fault(struct conversion conversion, void *data, int64_t first, int64_t count,
                            struct strbuf *why);

// Reads and converts. Each byte of a value that is missing, or does not convert, becomes `filler`. Both types
// have 8 bytes.
bool read_converted(const struct item *item, struct conversion conversion, struct range range, int filler,
                    char *values);

// Whether one of the stored numbers, as read into `type`, marks a missing value. The encoding may be NULL.
bool has_marker(const struct encoding *encoding, enum dtype type, const void *data, int64_t count);
