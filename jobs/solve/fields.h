// The fields of the kind `solve`, and the tables of its parts.
#pragma once

#include "jobs/common/kind.h"
#include "linalg/solve.h"

enum {
    SOLVE_DET_SIGN = SOLVE_INVERSE + 1,
    SOLVE_LOG_ABS_DET,
    SOLVE_RCOND,
    SOLVE_BACKWARD_ERROR,
    SOLVE_OUTPUTS
};

extern const struct verifier solve_verifier;
extern const struct generator solve_generator;
extern const struct importer solve_importer;
extern const struct bench_table solve_bench;
