#include "core/backend.h"

#include "core/cutoffs.h"
#include "util/report.h"
#include "util/timeline.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum place { ON_BACKEND, ON_HOST, ON_HOST_ZEROED, ON_PINNED_STACK };

struct allocation {
    struct allocation *older;
    void *memory;
    int64_t bytes;
    enum place place;
};

void backend_close(struct backend *backend) {
    for (int i = 0; i < backend->sibling_count; i++)
        backend_close(&backend->siblings[i]);
    free(backend->siblings);
    backend_release(backend, NULL);
    for (int i = 0; i < STAGING_BUFFERS; i++)
        backend->ops->release_pinned(backend->staging[i]);
    backend->ops->release_pinned(backend->pinned_stack);
    backend->ops->close(backend);
}

void backend_fail(struct backend *backend, enum status status, const char *format, ...) {
    if (backend_failed(backend))
        return;
    backend->fault.status = status;
    va_list values;
    va_start(values, format);
    vsnprintf(backend->fault.text, sizeof backend->fault.text, format, values);
    va_end(values);
}

void backend_heed_stop(struct backend *backend) {
    if (deadline_has_passed(backend->deadline))
        backend_fail(backend, STATUS_PENDING, "the deadline has passed");
}

struct fault backend_take_fault(struct backend *backend) {
    backend->ops->finish(backend);
    struct fault fault = backend->fault;
    backend->fault = (struct fault){STATUS_OK, ""};
    return fault;
}

static int64_t *usage(struct backend *backend, bool on_host) {
    return on_host || !backend->is_gpu ? &backend->host_memory_used : &backend->memory_used;
}

int64_t backend_free_bytes(const struct backend *backend) {
    return backend->memory_limit - (backend->is_gpu ? backend->memory_used : backend->host_memory_used);
}

struct backend *backend_siblings(struct backend *backend, int count) {
    backend->ops->finish(backend);
    if (!backend->siblings)
        backend->siblings = calloc((size_t)backend->threads, sizeof *backend->siblings);
    if (!backend->siblings)
        backend_fail(backend, STATUS_TOO_LARGE, "out of host memory");
    for (int i = 0; i < count && backend->siblings && !backend_failed(backend); i++) {
        struct backend *sibling = &backend->siblings[i];
        if (i == backend->sibling_count) {
            *sibling = (struct backend){.is_gpu = backend->is_gpu, .threads = 1};
            backend->ops->open_sibling(backend, sibling);
            backend->sibling_count += !backend_failed(backend);
        }
        sibling->memory_limit = backend_free_bytes(backend) / count;
        sibling->host_memory_limit = (backend->host_memory_limit - backend->host_memory_used) / count;
        sibling->transfer_seconds = 0;
        sibling->deadline = backend->deadline;
    }
    return backend_failed(backend) ? NULL : backend->siblings;
}

bool backend_has_room(const struct backend *backend, int64_t bytes) {
    return bytes <= backend_free_bytes(backend);
}

static void *push_pinned(struct backend *backend, int64_t bytes) {
    backend->pinned_used += bytes;
    return backend->pinned_stack + backend->pinned_used - bytes;
}

static void *push(struct backend *backend, int64_t wanted, enum place place) {
    bool on_host = place != ON_BACKEND;
    if (backend_failed(backend))
        return NULL;
    int64_t bytes = max_size(wanted, 1);
    int64_t *used = usage(backend, on_host);
    int64_t limit = on_host ? backend->host_memory_limit : backend->memory_limit;
    struct allocation *node = bytes <= limit - *used ? malloc(sizeof *node) : NULL;
    void *memory = NULL;
    if (node)
        memory = place == ON_HOST_ZEROED    ? calloc(1, (size_t)bytes)
                 : place == ON_PINNED_STACK ? push_pinned(backend, bytes)
                 : on_host                  ? malloc((size_t)bytes)
                                            : backend->ops->allocate(backend, bytes);
    if (!memory) {
        free(node);
        backend_fail(backend, STATUS_TOO_LARGE, "cannot get %s of %s memory; the rank has %s and is using %s",
                     strbuf_bytes(bytes).text, backend->is_gpu && !on_host ? "GPU" : "host",
                     strbuf_bytes(limit).text, strbuf_bytes(*used).text);
        return NULL;
    }
    *used += bytes;
    *node = (struct allocation){backend->newest, memory, bytes, place};
    backend->newest = node;
    return memory;
}

void backend_release(struct backend *backend, const struct allocation *mark) {
    while (backend->newest != mark) {
        struct allocation *node = backend->newest;
        if (node->place == ON_BACKEND)
            backend->ops->release(backend, node->memory, node->bytes);
        else if (node->place == ON_PINNED_STACK)
            backend->pinned_used -= node->bytes;
        else
            free(node->memory);
        *usage(backend, node->place != ON_BACKEND) -= node->bytes;
        backend->newest = node->older;
        free(node);
    }
}

void *backend_alloc(struct backend *backend, int64_t count, int64_t size) {
    return push(backend, size_mul(count, size), ON_BACKEND);
}

void *backend_host_alloc(struct backend *backend, int64_t count, int64_t size) {
    return push(backend, size_mul(count, size), ON_HOST_ZEROED);
}

void *backend_host_scratch(struct backend *backend, int64_t count, int64_t size) {
    return push(backend, size_mul(count, size), ON_HOST);
}

void *backend_host_mirror(struct backend *backend, int64_t count, int64_t size) {
    int64_t bytes = size_mul(count, size);
    bool pins =
        backend->is_gpu && bytes >= LEAST_PINNED_BYTES && bytes <= PINNED_STACK_BYTES - backend->pinned_used;
    if (pins && !backend->pinned_stack)
        backend->pinned_stack = backend->ops->allocate_pinned(PINNED_STACK_BYTES);
    return pins && backend->pinned_stack ? push(backend, round_up(bytes, LEAST_PINNED_BYTES), ON_PINNED_STACK)
                                         : push(backend, bytes, ON_HOST);
}

struct matrix backend_matrix(struct backend *backend, enum dtype type, int64_t rows, int64_t cols) {
    return matrix_dense(backend_alloc(backend, matrix_bytes(matrix_dense(NULL, type, rows, cols)), 1), type,
                        rows, cols);
}

void *backend_staging(struct backend *backend, int which) {
    if (!backend->staging[which])
        backend->staging[which] = backend->ops->allocate_pinned(STAGING_BYTES);
    if (!backend->staging[which])
        backend_fail(backend, STATUS_TOO_LARGE, "cannot get %s of pinned host memory",
                     strbuf_bytes(STAGING_BYTES).text);
    return backend->staging[which];
}

void backend_transfer(struct backend *backend, struct matrix to, struct matrix from) {
    if (backend_failed(backend) || matrix_is_empty(to))
        return;
    to = matrix_of_words(to);
    from = matrix_of_words(from);
    backend->ops->finish(backend); // or the kernels' time would count as the copy's
    struct span span = span_begin_transfer(PHASE_COPY, matrix_bytes(to));
    for (struct tiling t = tiling_start(to.rows, to.cols, UNPOLLED_BYTES / dtype_size(to.type), false);
         tiling_next(&t) && backend_goes_on(backend, 0, t.tile.rows * t.tile.cols);)
        backend->ops->transfer(backend, matrix_tile(to, t.tile), matrix_tile(from, t.tile));
    backend->transfer_seconds += span_end(span);
}

void backend_transfer_bytes(struct backend *backend, void *to, const void *from, int64_t bytes) {
    backend_transfer(backend, matrix_dense(to, DTYPE_U8, 1, bytes),
                     matrix_dense((void *)from, DTYPE_U8, 1, bytes));
}

const void *backend_input(struct backend *backend, const void *host, int64_t bytes) {
    if (!backend->is_gpu || !host)
        return host;
    void *copy = backend_alloc(backend, bytes, 1);
    backend_transfer_bytes(backend, copy, host, bytes);
    return copy;
}

void *backend_output(struct backend *backend, void *host, int64_t bytes) {
    return backend->is_gpu && host ? backend_alloc(backend, bytes, 1) : host;
}

void backend_fetch(struct backend *backend, void *host, const void *output, int64_t bytes) {
    if (backend->is_gpu && host)
        backend_transfer_bytes(backend, host, output, bytes);
}
