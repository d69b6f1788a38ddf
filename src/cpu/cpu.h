#pragma once

#include "core/backend.h"

// Fills in the operations. The caller sets the thread count and memory limits.
void cpu_backend_open(struct backend *backend);

// Whether this OpenBLAS is a serial build, which only one thread at a time can use.
bool cpu_blas_takes_turns(void);

extern const struct array_kernels host_array_kernels;
