// Reading a plainly stored dataset on several threads, which HDF5 cannot do.
#pragma once

#include "io/hdf.h"
#include "io/numbers.h"

// As item_read_run, and then the conversion. Returns false, and leaves the work to those, unless the values
// lie in the file as they are wanted in memory, and all are valid.
bool item_read_directly(const struct item *item, struct conversion conversion, int64_t first, int64_t count,
                        void *data, int threads);
