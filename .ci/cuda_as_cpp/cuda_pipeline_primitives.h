// CUDA's asynchronous copies, for clang-tidy.
#pragma once

void __pipeline_memcpy_async(void *shared, const void *global, size_t bytes);
void __pipeline_commit();
void __pipeline_wait_prior(size_t newest);
