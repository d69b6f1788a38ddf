// The GPU back end, a module that gpu_count loads. A build without CUDA has the same functions, and finds no
// GPU. Those that are about a GPU are only for use once one has been found.
#pragma once

#include "core/backend.h"

struct gpu_uuid {
    unsigned char bytes[16];
};

struct gpu_info {
    char name[96];
    int64_t free_bytes, total_bytes;
};

// The number of GPUs that this process can see. If there are none, `why` says so, with
// STATUS_OK if they are simply absent.
C_LINKAGE int gpu_count(struct fault *why);

// Without opening the GPU. All zeros if it does not answer.
C_LINKAGE struct gpu_uuid gpu_identify(int ordinal);

// Fills in the operations, or says why it cannot. The caller sets the thread count and memory limits.
C_LINKAGE bool gpu_backend_open(struct backend *backend, int ordinal, struct gpu_info *info,
                                struct fault *why);

// The calling thread's CUDA context, which opening or binding to a GPU replaces.
C_LINKAGE void *gpu_current(void);
C_LINKAGE void gpu_restore(void *current);

// The back end's next kernels wait for what is queued on that cudaStream_t.
C_LINKAGE void gpu_await_stream(struct backend *backend, void *stream);

// Whether the back end's GPU, or else the host, can work on that memory.
C_LINKAGE bool gpu_is_within_reach(const struct backend *backend, const void *memory, bool of_gpu);

// "CUDA 13.0", or "no CUDA".
C_LINKAGE const char *gpu_toolkit(void);

// Marks the calling thread's work for a profiler, once the module is loaded. Ranges nest.
C_LINKAGE void gpu_push_range(const char *name);
C_LINKAGE void gpu_pop_range(void);

// Peak rates for benchmarks, on dense matrices. The product is c = a·bᵀ, from signed bytes to int32, with all
// sizes multiples of 16.
C_LINKAGE void gpu_plain_copy(struct backend *backend, struct matrix to, struct matrix from);
C_LINKAGE void gpu_plain_int8_product(struct backend *backend, struct matrix c, struct matrix a,
                                      struct matrix b);
