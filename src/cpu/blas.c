#include "cpu/blas.h"

#include <cblas.h>
#include <limits.h>

bool blas_accepts(struct backend *backend, struct matrix m) {
    if (m.rows > INT_MAX || m.stride > INT_MAX)
        backend_fail(backend, STATUS_TOO_LARGE, "BLAS takes at most 2^31 - 1 rows or columns");
    return !backend_failed(backend);
}

static int leading(struct matrix m) {
    return (int)max_size(m.stride, 1);
}

void blas_multiply(enum product product, struct matrix c, struct matrix a, struct matrix b) {
    if (matrix_is_empty(c))
        return;
    enum CBLAS_TRANSPOSE op = product == PRODUCT_SUBTRACT_TRANSPOSED ? CblasTrans : CblasNoTrans;
    float alpha = product == PRODUCT_SET ? 1 : -1;
    float beta = product == PRODUCT_SET ? 0 : 1;
    if (c.type == DTYPE_F32)
        cblas_sgemm(CblasRowMajor, op, CblasNoTrans, (int)c.rows, (int)c.cols, (int)b.rows, alpha, a.data,
                    leading(a), b.data, leading(b), beta, c.data, leading(c));
    else
        cblas_dgemm(CblasRowMajor, op, CblasNoTrans, (int)c.rows, (int)c.cols, (int)b.rows, alpha, a.data,
                    leading(a), b.data, leading(b), beta, c.data, leading(c));
}

void blas_solve_triangle(enum triangle triangle, struct matrix factors, struct matrix x) {
    if (matrix_is_empty(x))
        return;
    bool lower = triangle == TRIANGLE_LOWER || triangle == TRIANGLE_LOWER_TRANSPOSED;
    bool transposed = triangle == TRIANGLE_LOWER_TRANSPOSED || triangle == TRIANGLE_UPPER_TRANSPOSED;
    enum CBLAS_SIDE side = triangle == TRIANGLE_UPPER_FROM_RIGHT ? CblasRight : CblasLeft;
    enum CBLAS_UPLO half = lower ? CblasLower : CblasUpper;
    enum CBLAS_TRANSPOSE op = transposed ? CblasTrans : CblasNoTrans;
    enum CBLAS_DIAG diagonal = lower ? CblasUnit : CblasNonUnit;
    if (x.type == DTYPE_F32)
        cblas_strsm(CblasRowMajor, side, half, op, diagonal, (int)x.rows, (int)x.cols, 1, factors.data,
                    leading(factors), x.data, leading(x));
    else
        cblas_dtrsm(CblasRowMajor, side, half, op, diagonal, (int)x.rows, (int)x.cols, 1, factors.data,
                    leading(factors), x.data, leading(x));
}
