// Pinned buffers that are used again and again, since pinning is slow. One thread owns a pool.
#pragma once

#include "base/backend.h"

struct buffer {
    struct buffer *next;
    char *data;
    int64_t capacity;
    int holders;
};

struct buffer_pool {
    const struct backend *backend;
    struct buffer *idle;
};

// NULL if memory is short. The caller is the one holder.
struct buffer *buffer_acquire(struct buffer_pool *pool, int64_t bytes);

// These take NULL too.
struct buffer *buffer_hold(struct buffer *buffer);
void buffer_release(struct buffer_pool *pool, struct buffer *buffer);

void buffer_pool_empty(struct buffer_pool *pool);
