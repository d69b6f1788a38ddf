// A matrix's determinant and condition, by Gauss-Jordan inversion in float64 with rook pivoting.
#pragma once

#include "jobs/common/tools/verify_context.h"
#include "jobs/solve/tools/numbers.h"

struct plain_inverse {
    bool is_done; // not if memory is short
    double complex det_sign;
    double log_abs_det, rcond;
    // Times the relative rounding error of an elimination, these bound the errors of det_sign and
    // log_abs_det, and of rcond relative to itself. They are infinite for a singular matrix.
    double det_sensitivity, rcond_sensitivity;
    double det_uncertainty; // of a certificate's determinant, which those leave out
    double forming_error;   // what the rounding of a family's sum adds to that relative error
};

struct plain_inverse plain_inverse_of(struct verify_context *ctx);
