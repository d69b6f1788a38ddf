// Linked in place of cuda/loader.c. The CPU back end poses as a GPU, so that the library's ways with arrays
// on a GPU are tested on any machine.
#include "cpu/cpu.h"
#include "cuda/gpu.h"

static const struct backend_ops *cpu_ops;
static struct backend_ops posing_ops;

// The CPU's transforms have no short leaves.
static void polymul(struct backend *backend, const struct polymul_call *call) {
    struct poly_request request = call->plan->request;
    request.has_short_leaves = false;
    struct poly_plan plan = poly_plan_make(request);
    struct polymul_call replanned = *call;
    replanned.plan = &plan;
    cpu_ops->polymul(backend, &replanned);
}

__attribute__((constructor)) static void make_ops(void) {
    struct backend cpu = {0};
    cpu_backend_open(&cpu);
    cpu_ops = cpu.ops;
    posing_ops = *cpu_ops;
    posing_ops.polymul = polymul;
}

int gpu_count(struct fault *why) {
    (void)why;
    return 1;
}

bool gpu_backend_open(struct backend *backend, int ordinal, struct gpu_info *info, struct fault *why) {
    *backend = (struct backend){&posing_ops, .is_gpu = true};
    *info = (struct gpu_info){"CPU", GIB, GIB};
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
