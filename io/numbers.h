// Reading numbers without changing them. HDF5 clips and rounds silently, so it is asked only for the
// conversions that are always exact, and the rest are made, and checked, here.
#pragma once

#include "base/job.h"

struct conversion {
    enum dtype read, wanted; // of the same size
    bool finite;
};

// `wanted` is at least as wide as the source, and is int64 if the source is real and it is not.
struct conversion conversion_for(const struct source *source, enum dtype wanted, bool finite);

// Converts data[first..count) in place, up to the first element that cannot be. Returns that element's
// index, after setting it to 0 and saying why, or `count` if there is none.
int64_t convert_until_fault(struct conversion conversion, void *data, int64_t first, int64_t count,
                            struct phrase *why);
