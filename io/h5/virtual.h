// The mappings of a virtual dataset, and the sources that HDF5 would read for them.
#pragma once

#include "io/h5/hdf.h"

#include <limits.h>

// The numbers of the mappings, in the order of their places in the dataset; or NULL. The caller frees them.
size_t *virtual_mappings_in_order(const struct item *view, hid_t creation, size_t count);

struct virtual_source {
    char file[PATH_MAX], object[PATH_MAX];
    char subject[3 * PATH_MAX]; // of a message: "is a virtual dataset whose source a.h5:/x "
    bool is_of_series;          // the mapping has a source for each block, as far as they exist
    hid_t opened;               // the file, or negative
    struct item item;
};

// Returns false if it cannot be opened, but names it all the same. Either way it must be closed.
bool virtual_source_open(struct virtual_source *source, const struct item *view, hid_t creation,
                         size_t mapping, int64_t block);
void virtual_source_close(struct virtual_source *source);

// These report a fault of the job's dataset `name`. The first is for a virtual one at that depth below it.
// The second refuses external raw storage, through which a file could copy any other that its user may read.
bool virtual_depth_fits(const struct job_record *record, const char *name, int depth);
bool storage_is_internal(const struct job_record *record, const char *name, const char *subject,
                         hid_t creation);

// The files of a job's virtual sources. HDF5 keeps them all open, and past the limit on open files it takes
// the rest for missing, without a word.
struct source_files {
    void *names;
    int64_t count;
};

void source_files_add(struct source_files *files, const struct virtual_source *source);

// Empties the set, and reports if it was past that limit.
bool source_files_fit(struct source_files *files, const struct job_record *record);

// HDF5's selections, as the mappings of virtual datasets use them. An unlimited one goes on without end along
// one axis, and its slices are the indices that it takes on that axis.

// All of the item. The caller closes it.
hid_t selection_of_all(const struct item *item);

// The slices that lie within the item, and those of one block; -1 if the selection is not unlimited.
int64_t selection_slices_within(hid_t selection, const struct item *item);
int64_t selection_slices_per_block(hid_t selection);

// A copy with the item's extent. An unlimited one is cut down to those slices, which start with a block.
// Negative if it does not fit in the item. The caller closes it.
hid_t selection_within(hid_t selection, const struct item *item, struct range slices);

bool selection_subtract(hid_t from, hid_t selection);

// "[0:2,5:10]", for its first block.
struct strbuf selection_first_block(hid_t selection);
