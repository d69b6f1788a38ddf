#include "runtime/buffers.h"

#include <stdlib.h>

static void destroy(struct buffer_pool *pool, struct buffer *buffer) {
    pool->bytes -= buffer->capacity;
    pool->ops->release_pinned(buffer->data);
    free(buffer);
}

static void destroy_one_idle(struct buffer_pool *pool) {
    struct buffer *buffer = pool->idle;
    pool->idle = buffer->next;
    destroy(pool, buffer);
}

struct buffer *buffer_acquire(struct buffer_pool *pool, int64_t bytes) {
    for (struct buffer **link = &pool->idle; *link; link = &(*link)->next) {
        struct buffer *buffer = *link;
        if (buffer->capacity >= bytes) {
            *link = buffer->next;
            return buffer_hold(buffer);
        }
    }
    if (pool->idle) // so the pool never has more buffers than were once in use together
        destroy_one_idle(pool);
    while (pool->idle && size_add(pool->bytes, bytes) > ring_bytes(pool->limit))
        destroy_one_idle(pool);
    struct buffer *buffer = bytes <= pool->limit - pool->bytes ? calloc(1, sizeof *buffer) : NULL;
    if (!buffer)
        return NULL;
    buffer->capacity = round_up(max_size(bytes, 1), clamp_size(pool->limit / 1024, 1, MIB));
    buffer->data = pool->ops->allocate_pinned(buffer->capacity);
    if (!buffer->data) {
        free(buffer);
        return NULL;
    }
    pool->bytes += buffer->capacity;
    return buffer_hold(buffer);
}

struct buffer *buffer_hold(struct buffer *buffer) {
    if (buffer)
        buffer->holders++;
    return buffer;
}

void buffer_release(struct buffer_pool *pool, struct buffer *buffer) {
    if (!buffer || --buffer->holders > 0)
        return;
    if (buffer->capacity > ring_bytes(pool->limit) / 2) {
        destroy(pool, buffer);
        return;
    }
    buffer->next = pool->idle;
    pool->idle = buffer;
}

void buffer_pool_empty(struct buffer_pool *pool) {
    while (pool->idle)
        destroy_one_idle(pool);
}
