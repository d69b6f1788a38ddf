// A real matrix's determinant and condition, by Gauss-Jordan inversion in float64 with rook pivoting.
#pragma once

#include "jobs/common/tools/verify_context.h"

struct plain_inverse {
    bool is_done; // not if memory is short
    double det_sign, log_abs_det, rcond;
    // Times the relative rounding error of an elimination, these bound the errors of log_abs_det, and of
    // rcond relative to itself. They are infinite for a singular matrix.
    double det_sensitivity, rcond_sensitivity;
};

struct plain_inverse plain_inverse_of(struct verify_context *ctx, int array);
