// Linked in place of cuda/loader.c. The CPU back end poses as a GPU, so that the library's ways with arrays on
// a GPU are tested on any machine.
#include "cpu/cpu.h"
#include "cuda/gpu.h"

int gpu_count(struct fault *why) {
    (void)why;
    return 1;
}

bool gpu_backend_open(struct backend *backend, int ordinal, struct gpu_info *info, struct fault *why) {
    *backend = (struct backend){.is_gpu = true};
    *info = (struct gpu_info){"CPU", GIB, GIB};
    cpu_backend_open(backend);
    return ordinal < gpu_count(why);
}

void *gpu_current(void) {
    return NULL;
}

void gpu_restore(void *current) {
    (void)current;
}

void gpu_await_stream(struct backend *backend, void *stream) {
    (void)backend;
    (void)stream;
}

bool gpu_is_within_reach(const struct backend *backend, const void *memory, bool of_gpu) {
    (void)backend;
    (void)of_gpu;
    return memory != NULL;
}
