// Real products and triangular solves: one single-threaded BLAS call per thread.
#include "cpu/kernels.h"

#include <cblas.h>
#include <limits.h>

static bool fits_blas(struct backend *backend, struct matrix m) {
    if (m.rows > INT_MAX || m.stride > INT_MAX)
        backend_fail(backend, STATUS_TOO_LARGE, "BLAS takes at most 2^31 - 1 rows or columns");
    return !backend_failed(backend);
}

static int leading(struct matrix m) {
    return (int)max_size(m.stride, 1);
}

// This thread's share of the rows or the columns.
static struct tile thread_share(struct matrix m, bool of_rows) {
    int64_t total = of_rows ? m.rows : m.cols;
    int64_t each = round_up(ceil_div(total, omp_get_num_threads()), 16);
    int64_t first = min_size(each * omp_get_thread_num(), total);
    int64_t count = min_size(each, total - first);
    return of_rows ? (struct tile){first, 0, count, m.cols} : (struct tile){0, first, m.rows, count};
}

static void multiply_narrow(enum product product, struct matrix c, struct matrix a, struct matrix b) {
    for (int64_t i = 0; i < c.rows; i++) {
        for (int64_t j = 0; j < c.cols; j++) {
            double sum = 0;
            for (int64_t k = 0; k < a.cols; k++)
                sum +=
                    load_real(a.data, a.type, i * a.stride + k) * load_real(b.data, b.type, k * b.stride + j);
            store_real(c.data, c.type, i * c.stride + j,
                       product == PRODUCT_SET ? sum : load_real(c.data, c.type, i * c.stride + j) - sum);
        }
    }
}

static void gemm(enum product product, struct matrix c, struct matrix a, struct matrix b) {
    if (a.type != c.type) {
        multiply_narrow(product, c, a, b);
        return;
    }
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

void cpu_multiply(struct backend *backend, struct field field, enum product product, struct matrix c,
                  struct matrix a, struct matrix b) {
    if (backend_failed(backend) || matrix_is_empty(c))
        return;
    if (b.rows == 0) {
        if (product == PRODUCT_SET)
            matrix_zero(c);
        return;
    }
    if (!dtype_is_real(field.type)) {
        cpu_multiply_modular(backend, field.prime, product, c, a, b);
        return;
    }
    if (!fits_blas(backend, a) || !fits_blas(backend, b) || !fits_blas(backend, c))
        return;
#pragma omp parallel num_threads(threads_for(backend, size_mul(c.rows *c.cols, b.rows) / 16))
    {
        struct tile share = thread_share(c, c.rows >= c.cols);
        struct matrix a_share = product == PRODUCT_SUBTRACT_TRANSPOSED
                                    ? matrix_cols(a, share.row, share.rows)
                                    : matrix_rows(a, share.row, share.rows);
        if (share.rows > 0 && share.cols > 0)
            gemm(product, matrix_tile(c, share), a_share, matrix_cols(b, share.col, share.cols));
    }
}

static void trsm(enum triangle triangle, struct matrix factors, struct matrix x) {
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

void cpu_solve_triangle(struct backend *backend, enum triangle triangle, struct matrix factors,
                        struct matrix x) {
    if (matrix_is_empty(x) || !fits_blas(backend, x))
        return;
#pragma omp parallel num_threads(threads_for(backend, size_mul(x.rows *x.cols, factors.rows) / 16))
    {
        struct matrix share = matrix_tile(x, thread_share(x, triangle == TRIANGLE_UPPER_FROM_RIGHT));
        if (!matrix_is_empty(share))
            trsm(triangle, factors, share);
    }
}
