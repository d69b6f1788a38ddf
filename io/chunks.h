// Reading a chunked dataset so that each chunk is fetched and inflated once. A reader that goes through it in
// order needs one band of chunks at a time, and the dataset's cache is sized to hold that.
#pragma once

#include "io/hdf.h"

// Returns false if it is not chunked.
bool chunks_shape(const struct item *item, int64_t *shape);

// Fills in is_chunked, is_unwritten, band_bytes and cache_slots.
void chunks_describe(const struct item *item, struct source *source);

// The cache that a reader of that source wants.
int64_t chunks_cache_bytes(const struct source *source);

// An access list with that cache, or as much of it as `most_bytes`. The caller closes it.
hid_t chunks_access(const struct source *source, int64_t most_bytes);
