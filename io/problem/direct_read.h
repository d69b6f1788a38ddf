// Reading a plainly stored dataset on several threads, which HDF5 cannot do.
#pragma once

#include "io/h5/hdf.h"
#include "io/problem/numbers.h"

struct direct_place {
    int descriptor; // open as long as the item is
    int64_t offset;
};

// Returns whether the item's values lie in a file one after another, just as they would in memory as `type`.
bool item_find_place(const struct item *item, enum dtype type, struct direct_place *place);

// As item_read_run, and then the conversion. Returns false, and leaves the work to those, unless the values
// lie in the file as they are wanted in memory, and all are valid.
bool item_read_directly(const struct item *item, struct conversion conversion, int64_t first, int64_t count,
                        void *data, int threads);
