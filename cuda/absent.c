// Takes the GPU back end's place in a build without CUDA.
#include "cuda/gpu.h"

int gpu_count(struct fault *why) {
    *why = (struct fault){STATUS_OK, "this quintet was built without CUDA"};
    return 0;
}

struct gpu_uuid gpu_identify(int ordinal) {
    (void)ordinal;
    return (struct gpu_uuid){0};
}

bool gpu_backend_open(struct backend *backend, int ordinal, struct gpu_info *info, struct fault *why) {
    (void)backend;
    (void)info;
    return ordinal < gpu_count(why);
}

bool gpu_is_built_in(void) {
    return false;
}

const char *gpu_toolkit(void) {
    return "no CUDA";
}

void gpu_push_range(const char *name) {
    (void)name;
}

void gpu_pop_range(void) {}

void gpu_plain_copy(struct backend *backend, struct matrix to, struct matrix from) {
    (void)to;
    (void)from;
    gpu_count(&backend->fault);
    backend->fault.status = STATUS_FAILED;
}

void gpu_plain_int8_product(struct backend *backend, struct matrix c, struct matrix a, struct matrix b) {
    (void)b;
    gpu_plain_copy(backend, c, a);
}
