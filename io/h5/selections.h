// HDF5's selections, as the mappings of virtual datasets use them. An unlimited one goes on without end along
// one axis, and its slices are the indices that it takes on that axis.
#pragma once

#include "io/h5/hdf.h"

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
