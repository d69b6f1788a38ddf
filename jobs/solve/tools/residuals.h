// Norms and residuals of systems, in long double: its range holds any product of two inputs, and its
// rounding is far below the errors that are being measured.
#pragma once

#include "jobs/common/tools/verify_context.h"

// Of moduli. An entry that is not finite makes `largest_row_sum` so.
struct array_norms {
    long double largest_row_sum;
    double largest_col_sum; // which may overflow
    long double *row_sums;
    long double *col_maxima;
};

// Those of the columns are taken only on request.
struct array_norms norms_of(struct verify_context *ctx, int array, bool with_columns);

// A·solution = sides, where A is the input `a`.
struct system_claim {
    int solution, sides; // arrays; with NO_ARRAY, the sides are the identity
    int64_t cols;
    const long double *scales; // per column: what its residual's largest entry is divided by
};

struct column_error {
    int64_t col;
    double error;
};

// Goes through the columns, until one's error is above `limit`.
struct column_error worst_column(struct verify_context *ctx, const struct system_claim *claim, double limit);

// Whether random combinations of the columns are the cheaper test.
bool probes_pay(const struct verify_context *ctx, const struct system_claim *claim);

// A true result is missed with a chance below 2^-MISS_BITS. A false one shows nothing.
bool probes_keep_within(struct verify_context *ctx, const struct system_claim *claim, double limit);
