// Checking that some files are all the shards of one problem file, each once.
#pragma once

#include "io/result/file.h"

struct shard_set {
    struct listed_shard {
        const char *path;
        int64_t index;
    } * shards; // by index
    int64_t count;
    int64_t ranks;         // of all their runs together
    struct strbuf devices; // each distinct text once
};

// Reports every file that is at fault. The caller frees `shards`, whatever this returns.
bool shard_set_read(struct shard_set *set, char *const *paths, int64_t count, const struct guard *guard);
