// Matrices over GF(p) whose rank is known, and whose entries each take a few operations to make.
#pragma once

#include "jobs/common/tools/bench_case.h"
#include "jobs/common/tools/bench_table.h"

// A row's variant.
enum pattern {
    PATTERN_DENSE,    // uniform, and far enough from square to have full rank
    PATTERN_LOW_RANK, // half the rank, with scattered pivot columns, dependent rows and zero rows
    PATTERN_BANDED,   // a narrow band, with its rows shuffled
    PATTERN_FACTORED  // square and dense, with a known determinant
};

void residue_matrix_line(const struct bench_row *row, int64_t line, void *data);
int64_t residue_matrix_rank(const struct bench_row *row);

// Of PATTERN_FACTORED.
uint64_t residue_matrix_det(const struct bench_row *row, int64_t problem);

// The verifier of the kind `rref`.
void rref_check(struct bench_case *bench);
