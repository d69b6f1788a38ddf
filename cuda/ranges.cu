// NVTX ranges, which cost nothing unless a profiler is attached.
#include "cuda/gpu.h"

#include <nvtx3/nvToolsExt.h>

void gpu_push_range(const char *name) {
    nvtxRangePushA(name);
}

void gpu_pop_range(void) {
    nvtxRangePop();
}
