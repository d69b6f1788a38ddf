// Products and triangular solves on the calling thread alone, with any build of OpenBLAS. No other
// file calls that. Sizes must pass blas_accepts.
#pragma once

#include "cpu/kernels.h"

// Fails the back end if m is too large. Returns whether it is without a fault.
bool blas_accepts(struct backend *backend, struct matrix m);

void blas_multiply(enum product product, struct matrix c, struct matrix a, struct matrix b);
void blas_solve_triangle(enum triangle triangle, struct matrix factors, struct matrix x);

// blas_multiply in parts, until the deadline.
void polled_multiply(struct deadline *deadline, enum product product, struct matrix c, struct matrix a,
                     struct matrix b);

// For a c of at most NARROW_COLS columns, where BLAS would spend its time on packing `a`.
void narrow_multiply(struct deadline *deadline, enum product product, struct matrix c, struct matrix a,
                     struct matrix b);

// In the units of threads_for. BLAS does many multiplications to a cycle, but even one column has to read
// `a`.
static inline int64_t product_operations(struct matrix c, int64_t inner) {
    return size_mul(size_mul(c.rows, inner), (4 + c.cols / 16) * real_multiplications(c.type));
}
