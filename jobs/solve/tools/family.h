// The matrix of a family's member, for the verifier. It is summed in long double and rounded to float64, so
// it differs from the solver's, which is a compensated sum that is rounded to the working type.
#pragma once

#include "jobs/common/tools/verify_context.h"
#include "jobs/solve/tools/numbers.h"

struct family {
    const struct job *given;
    const bool *given_by_columns;
    struct job job;
    bool by_columns[MAX_ARRAYS];
    extended *sums;
};

// If the job has terms, the context gets the input `a` until family_close.
void family_open(struct family *family, struct verify_context *ctx);
void family_close(const struct family *family, struct verify_context *ctx);

// For each row: the most by which the two matrices can differ in it, summed over the columns with these
// weights, or with 1 if there are none. NULL if the job has no terms, or the check is no longer sound.
const long double *family_roundings(struct verify_context *ctx, const long double *weights);
