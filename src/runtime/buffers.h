// Pinned buffers that are used again and again, since pinning is slow. One thread owns a pool.
#pragma once

#include "core/backend.h"
#include "core/cutoffs.h"

#include <stdatomic.h>

struct buffer {
    struct buffer *next;
    char *data;
    int64_t capacity;
    int holders;
};

struct buffer_pool {
    const struct backend_ops *ops;
    int64_t limit;         // the rank's host memory
    _Atomic int64_t bytes; // in all its buffers; the worker has the rest
    struct buffer *idle;
};

// What the tasks in flight may fill, unless single problems are larger.
static inline int64_t ring_bytes(int64_t host_memory) {
    return min_size(RING_BYTES, host_memory / 4);
}

// One being read, one being written, two at each rank, and one to spare between the threads.
static inline int ring_tasks(int ranks) {
    return 2 * ranks + 3;
}

// NULL if memory is short. The caller is the one holder.
struct buffer *buffer_acquire(struct buffer_pool *pool, int64_t bytes);

// These take NULL too.
struct buffer *buffer_hold(struct buffer *buffer);
void buffer_release(struct buffer_pool *pool, struct buffer *buffer);

void buffer_pool_empty(struct buffer_pool *pool);
