// Reading a chunked dataset through a cache of its chunks. HDF5's own inflates on one thread, and moves the
// values of narrow chunks one by one.
#pragma once

#include "io/h5/hdf.h"

// NULL if the item is better left to HDF5, or memory is short. The cache holds at least one chunk.
struct chunk_cache *chunk_cache_open(const struct item *item, enum direction direction, int64_t bytes,
                                     int threads);
void chunk_cache_close(struct chunk_cache *cache);

// Delivers a box of the item densely, in the type that it has in the file.
bool chunk_cache_read(const struct item *item, const hsize_t *start, const hsize_t *count, void *data);
