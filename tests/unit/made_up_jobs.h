// Jobs as validation would leave them, without a file.
#pragma once

#include "jobs/common/kind.h"
#include "linalg/rref.h"
#include "linalg/solve.h"

#include <string.h>

static inline struct job made_up_job(const char *kind, int64_t count) {
    struct job job = {.count = count, .batched = count > 1};
    while (strcmp(kinds[job.kind]->schema.kind, kind) != 0)
        job.kind++;
    return job;
}

// Each with its own matrix, and one right-hand side.
static inline struct job made_up_solves(int64_t order, int64_t count) {
    struct job job = made_up_job("solve", count);
    job.inputs[SOLVE_A] = (struct job_array){true, count > 1, DTYPE_F64, 2, order, order};
    job.inputs[SOLVE_B] = job.outputs[SOLVE_X] = (struct job_array){true, count > 1, DTYPE_F64, 1, order, 1};
    return job;
}

// One matrix's rank modulo `count` primes.
static inline struct job made_up_sweep(int64_t order, int64_t count) {
    struct job job = made_up_job("rref", count);
    job.derived[0] = DTYPE_U32;
    job.inputs[RREF_A] = (struct job_array){true, false, DTYPE_I64, 2, order, order};
    job.outputs[RREF_PIVOT_COLS] = job.outputs[RREF_PIVOT_ROWS] =
        (struct job_array){true, count > 1, DTYPE_I64, 1, order, 1};
    job.outputs[RREF_DET] = (struct job_array){true, count > 1, DTYPE_U32, 0, 1, 1};
    job.inputs[RREF_B + 1] = job.outputs[RREF_RANK] = (struct job_array){true, count > 1, DTYPE_I64, 0, 1, 1};
    return job;
}
