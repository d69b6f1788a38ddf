// What the generator of `solve` shares with its benchmarks.
#pragma once

#include "core/dtype.h"

// In the order of the choices of --dtype.
static const enum dtype solve_types[] = {DTYPE_F32, DTYPE_F64, DTYPE_C64, DTYPE_C128};
