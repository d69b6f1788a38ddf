// The table that the CUDA module exports. cuda/gpu.h has the contracts.
#pragma once

#include "cuda/gpu.h"

struct gpu_module {
    int (*count)(struct fault *why);
    struct gpu_uuid (*identify)(int ordinal);
    bool (*open)(struct backend *backend, int ordinal, struct gpu_info *info, struct fault *why);
    void (*await_stream)(struct backend *backend, void *stream);
    bool (*is_within_reach)(const struct backend *backend, const void *memory, bool of_gpu);
    int (*push_range)(const char *name);
    int (*pop_range)(void);
    void (*plain_copy)(struct backend *backend, struct matrix to, struct matrix from);
    void (*plain_int8_product)(struct backend *backend, struct matrix c, struct matrix a, struct matrix b);
};

C_LINKAGE __attribute__((visibility("default"))) const struct gpu_module quintet_gpu_module;
