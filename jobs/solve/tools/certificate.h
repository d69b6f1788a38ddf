// A large matrix's determinant, from factors that the helper gives and that are then tested.
#pragma once

#include "jobs/solve/tools/plain_inverse.h"

// As plain_inverse_of, but with no rcond. It abandons the check if the factors are wrong.
struct plain_inverse certify_determinant(struct verify_context *ctx, const long double *row_sums);
