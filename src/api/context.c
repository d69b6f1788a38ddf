// The library's contexts and messages.
#include "api/objects.h"
#include "cpu/cpu.h"
#include "cuda/gpu.h"
#include "util/host_memory.h"

#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 4096 };

static _Thread_local char message[512];

const char *quintet_version(void) {
    return QUINTET_VERSION;
}

const char *quintet_message(void) {
    return message;
}

quintet_code api_fail(quintet_code code, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    return code;
}

int quintet_gpu_count(void) {
    struct fault why;
    int count = gpu_count(&why);
    if (count == 0)
        api_fail(QUINTET_NO_DEVICE, "there is no usable GPU: %s", why.text);
    return count;
}

static quintet_code open_gpu(struct backend *backend, int ordinal) {
    int count = quintet_gpu_count();
    if (count == 0)
        return QUINTET_NO_DEVICE;
    if (ordinal < 0 || ordinal >= count)
        return api_fail(QUINTET_NO_DEVICE, "ordinal: is %d, but this process sees %s", ordinal,
                        strbuf_count(count, "GPU").text);
    struct gpu_info info;
    struct fault why;
    void *current = gpu_current();
    bool is_open = gpu_backend_open(backend, ordinal, &info, &why);
    gpu_restore(current);
    if (!is_open)
        return api_fail(QUINTET_NO_DEVICE, "GPU %d cannot be used: %s", ordinal, why.text);
    // What is free now says little, since the caller's own arrays come and go.
    backend->memory_limit = info.total_bytes;
    return QUINTET_SUCCESS;
}

quintet_code quintet_open(const quintet_settings *settings, quintet_context **context) {
    quintet_settings asked = settings ? *settings : (quintet_settings){QUINTET_CPU};
    if (!context)
        return api_fail(QUINTET_BAD_ARGUMENT, "context: is NULL");
    *context = NULL;
    if (asked.device != QUINTET_CPU && asked.device != QUINTET_GPU)
        return api_fail(QUINTET_BAD_ARGUMENT, "device: must be QUINTET_CPU or QUINTET_GPU");
    if (asked.threads < 0 || asked.threads > MOST_THREADS)
        return api_fail(QUINTET_BAD_ARGUMENT, "threads: is %d; it must be from 0 to %d", asked.threads,
                        MOST_THREADS);
    if (asked.memory_limit < 0)
        return api_fail(QUINTET_BAD_ARGUMENT, "memory_limit: is negative");
    quintet_context *opened = calloc(1, sizeof *opened);
    if (!opened)
        return api_fail(QUINTET_NO_MEMORY, "out of host memory");
    struct backend *backend = &opened->backend;
    if (asked.device == QUINTET_CPU) {
        cpu_backend_open(backend);
    } else if (open_gpu(backend, asked.ordinal) != QUINTET_SUCCESS) {
        free(opened);
        return QUINTET_NO_DEVICE;
    }
    int64_t limit = asked.memory_limit ? asked.memory_limit : SIZE_OVERFLOW;
    backend->threads = asked.threads ? asked.threads : omp_get_max_threads();
    backend->host_memory_limit = min_size(limit, host_memory_alone() / 10 * 9);
    backend->memory_limit =
        backend->is_gpu ? min_size(limit, backend->memory_limit) : backend->host_memory_limit;
    *context = opened;
    return QUINTET_SUCCESS;
}

void quintet_close(quintet_context *context) {
    if (!context)
        return;
    void *entered = context_enter(context);
    backend_close(&context->backend);
    context_leave(context, entered);
    free(context);
}

void quintet_set_stream(quintet_context *context, void *stream) {
    context->stream = stream;
}

void *context_enter(quintet_context *context) {
    struct backend *backend = &context->backend;
    if (!backend->is_gpu)
        return NULL;
    void *current = gpu_current();
    backend->ops->bind_thread(backend);
    return current;
}

void context_leave(const quintet_context *context, void *entered) {
    if (context->backend.is_gpu)
        gpu_restore(entered);
}

void context_await_caller(quintet_context *context) {
    struct backend *backend = &context->backend;
    if (!backend->is_gpu)
        return;
    gpu_await_stream(backend, context->stream);
    backend->ops->finish(backend); // the stream may be filling an array that the host reads
}
