// The numbers of the fields that the kernels' headers do not give.
#pragma once

#include "elim/rref.h"
#include "elim/solve.h"

enum {
    SOLVE_DET_SIGN = SOLVE_INVERSE + 1,
    SOLVE_LOG_ABS_DET,
    SOLVE_RCOND,
    SOLVE_BACKWARD_ERROR,
    SOLVE_OUTPUTS
};

enum { RREF_MODULUS = RREF_B + 1 };

enum { POLYMUL_A, POLYMUL_B, POLYMUL_MODULUS };
enum { POLYMUL_WRAP };
enum { POLYMUL_C };
