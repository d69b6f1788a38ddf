// Fetching whole chunks. Those that are plain, or deflated with or without shuffling, are decoded on several
// threads. HDF5 reads all others, and any that does not decode, so that it can say why.
#pragma once

#include "io/h5/hdf.h"

struct chunk_codec {
    int64_t shape[MAX_AXES];
    int64_t element_bytes, chunk_bytes;
    bool is_known, is_deflated, is_shuffled;
};

struct chunk {
    int64_t corner[MAX_AXES];
    char *values; // in the type that they have in the file
};

// Returns false if the item is not chunked.
bool chunk_codec_of(const struct item *item, struct chunk_codec *codec);

bool chunk_codec_load(const struct chunk_codec *codec, const struct item *item, const struct chunk *chunks,
                      int count, int threads);
