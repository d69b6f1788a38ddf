// Takes the GPU back end's place in a build without CUDA.
#include "cuda/gpu.h"

int gpu_count(struct fault *why) {
    *why = (struct fault){STATUS_OK, "this quintet was built without CUDA"};
    return 0;
}

bool gpu_backend_open(struct backend *backend, int ordinal, struct gpu_info *info, struct fault *why) {
    (void)backend;
    (void)info;
    return ordinal < gpu_count(why);
}

const char *gpu_toolkit(void) {
    return "no CUDA";
}
