// The GPU back end's memory operations. core/backend.h gives their contracts.
#pragma once

#include "cuda/device.cuh"

void *gpu_allocate(backend *backend, int64_t bytes);
void gpu_release(backend *backend, void *memory, int64_t bytes);
void *gpu_allocate_pinned(int64_t bytes);
void gpu_release_pinned(void *memory);
void gpu_transfer(backend *backend, matrix to, matrix from);
bool gpu_upload_aside(void *to, const void *from, int64_t bytes);

// Those of the current stream.
void gpu_free_spares(backend *backend);
