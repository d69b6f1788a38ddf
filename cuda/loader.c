// Loads the CUDA module when a GPU is first asked for, since its libraries take over 0.1 s to load.
#include "cuda/module.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static const struct gpu_module *_Atomic module;
static struct fault why_not = {STATUS_OK, "this quintet was built without CUDA"};
static int (*get_current)(void **context);
static int (*set_current)(void *context);

static void load(void) {
    if (!QUINTET_HAS_CUDA)
        return;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) {
        why_not = (struct fault){STATUS_OK, "no NVIDIA driver is installed"};
        return;
    }
    *(void **)&get_current = dlsym(driver, "cuCtxGetCurrent");
    *(void **)&set_current = dlsym(driver, "cuCtxSetCurrent");
    void *library = dlopen("quintet-cuda-" QUINTET_VERSION ".so", RTLD_NOW); // by the caller's RUNPATH
    module = library ? dlsym(library, "quintet_gpu_module") : NULL;
    why_not.status = STATUS_FAILED;
    snprintf(why_not.text, sizeof why_not.text, "the CUDA back end cannot be loaded: %s",
             module ? "" : dlerror());
}

int gpu_count(struct fault *why) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *why = module ? (struct fault){STATUS_OK} : why_not;
    return module ? module->count(why) : 0;
}

struct gpu_uuid gpu_identify(int ordinal) {
    return module->identify(ordinal);
}

bool gpu_backend_open(struct backend *backend, int ordinal, struct gpu_info *info, struct fault *why) {
    return gpu_count(why) > 0 && module->open(backend, ordinal, info, why);
}

const char *gpu_toolkit(void) {
    return QUINTET_CUDA_NAME;
}

void *gpu_current(void) {
    void *context = NULL;
    get_current(&context);
    return context;
}

void gpu_restore(void *current) {
    set_current(current);
}

void gpu_await_stream(struct backend *backend, void *stream) {
    module->await_stream(backend, stream);
}

bool gpu_is_within_reach(const struct backend *backend, const void *memory, bool of_gpu) {
    return module->is_within_reach(backend, memory, of_gpu);
}

void gpu_push_range(const char *name) {
    if (module)
        module->push_range(name);
}

void gpu_pop_range(void) {
    if (module)
        module->pop_range();
}

void gpu_plain_copy(struct backend *backend, struct matrix to, struct matrix from) {
    module->plain_copy(backend, to, from);
}

void gpu_plain_int8_product(struct backend *backend, struct matrix c, struct matrix a, struct matrix b) {
    module->plain_int8_product(backend, c, a, b);
}
