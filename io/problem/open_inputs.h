// The HDF5 objects behind a problem_file. One job's inputs stay open, to keep their chunk caches warm.
#pragma once

#include "io/h5/hdf.h"
#include "io/problem/file.h"
#include "io/problem/numbers.h"

struct open_inputs {
    hid_t file;
    const struct job_record *record;
    struct item items[MAX_INPUTS];
};

// NULL if it can no longer be opened.
const struct item *open_input(struct problem_file *file, const struct job_record *record, int input);
void close_inputs(struct open_inputs *open);

// Reading a plainly stored dataset on several threads, which HDF5 cannot do.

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
