// A reader that goes through a chunked dataset in order needs one band of its chunks at a time. With a cache
// that holds the band, each chunk is fetched and inflated once.
#pragma once

#include "io/hdf.h"

// Returns false if it is not chunked.
bool chunks_shape(const struct item *item, int64_t *shape);

// Fills in is_chunked, is_unwritten and band_bytes.
void chunks_describe(const struct item *item, struct source *source);

// The least cache that does so, and the one that a reader wants; 0 if HDF5's own will do.
int64_t chunks_least_cache_bytes(const struct source *source);
int64_t chunks_cache_bytes(const struct source *source);
