// A reader that goes through a chunked dataset in order needs one band of its chunks at a time. With a cache
// that holds the band, each chunk is fetched and inflated once.
#pragma once

#include "io/h5/hdf.h"

// Returns false if it is not chunked.
bool chunks_shape(const struct item *item, int64_t *shape);

// A box of a dataset's chunks, whether they were written or not.
struct chunk_grid {
    int axes, slowest_axis;
    int64_t shape[MAX_AXES];                  // of a chunk
    int64_t first[MAX_AXES], count[MAX_AXES]; // in chunks
    int64_t places;
};

// All of them, in the order in which the file lists them. Returns false if it is not chunked.
bool chunk_grid_of(const struct item *item, struct chunk_grid *grid);
void chunk_grid_corner(const struct chunk_grid *grid, int64_t place, hsize_t *corner);

// In the file; 0 if that chunk was never written, or lies outside the item.
int64_t chunk_stored_bytes(const struct item *item, const hsize_t *corner);

// The first of the wanted elements whose chunk was never written; or negative. The caller closes it.
hid_t chunks_first_unwritten(const struct item *item, hid_t wanted);

// Fills in is_chunked, is_unwritten and band_bytes.
void chunks_describe(const struct item *item, struct source *source);

// The least cache that does so, and the one that a reader wants; 0 if HDF5's own will do.
int64_t chunks_least_cache_bytes(const struct source *source);
int64_t chunks_cache_bytes(const struct source *source);

// Reading a chunked dataset through a cache of its chunks. HDF5's own inflates on one thread, and moves the
// values of narrow chunks one by one.

// NULL if the item is better left to HDF5, or memory is short. The cache holds at least one chunk.
struct chunk_cache *chunk_cache_open(const struct item *item, enum direction direction, int64_t bytes,
                                     int threads);
void chunk_cache_close(struct chunk_cache *cache);

// Delivers a box of the item densely, in the type that it has in the file.
bool chunk_cache_read(const struct item *item, const hsize_t *start, const hsize_t *count, void *data);
