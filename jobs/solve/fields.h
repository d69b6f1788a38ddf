// The fields of the kind `solve`.
#pragma once

#include "jobs/common/kind.h"
#include "linalg/solve.h"

enum { SOLVE_RHS, SOLVE_PRECISION };
enum { PRECISION_FULL, PRECISION_MIXED };

enum {
    SOLVE_DET_SIGN = SOLVE_INVERSE + 1,
    SOLVE_LOG_ABS_DET,
    SOLVE_RCOND,
    SOLVE_BACKWARD_ERROR,
    SOLVE_OUTPUTS
};
