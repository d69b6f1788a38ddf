#pragma once

#include "base/backend.h"

// Fills in the operations. The caller sets the thread count and memory limits.
void cpu_backend_open(struct backend *backend);
