// Real and complex products and triangular solves by cuBLAS, which sees each row-major matrix as its
// transpose.
#include "cuda/kernels.cuh"

#include <climits>

namespace {

bool fits_blas(backend *backend, matrix m) {
    if (m.rows > INT_MAX || m.stride > INT_MAX)
        backend_fail(backend, STATUS_TOO_LARGE, "cuBLAS takes at most 2^31 - 1 rows or columns");
    return !backend_failed(backend);
}

// Conjugating commutes with the transpose that cuBLAS sees.
cublasOperation_t operation_on(matrix m, bool transposed) {
    return !transposed ? CUBLAS_OP_N : dtype_is_complex(m.type) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

template <typename T, typename Gemm>
cublasStatus_t multiply_with(Gemm gemm, cublasHandle_t blas, product product, matrix c, matrix a, matrix b) {
    const T alpha = {product == PRODUCT_SET ? 1.0F : -1.0F};
    const T beta = {product == PRODUCT_SET ? 0.0F : 1.0F};
    return gemm(blas, CUBLAS_OP_N, operation_on(a, product == PRODUCT_SUBTRACT_TRANSPOSED), c.cols, c.rows,
                b.rows, &alpha, static_cast<T *>(b.data), b.stride, static_cast<T *>(a.data), a.stride, &beta,
                static_cast<T *>(c.data), c.stride);
}

template <typename T, typename Trsm>
cublasStatus_t solve_with(Trsm trsm, cublasHandle_t blas, triangle triangle, matrix factors, matrix x) {
    const T one = {1};
    bool lower = triangle == TRIANGLE_LOWER || triangle == TRIANGLE_LOWER_TRANSPOSED;
    bool transposed = triangle == TRIANGLE_LOWER_TRANSPOSED || triangle == TRIANGLE_UPPER_TRANSPOSED;
    return trsm(blas, triangle == TRIANGLE_UPPER_FROM_RIGHT ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
                lower ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER, operation_on(factors, transposed),
                lower ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, x.cols, x.rows, &one,
                static_cast<T *>(factors.data), factors.stride, static_cast<T *>(x.data), x.stride);
}

} // namespace

bool gpu_multiply_trivially(backend *backend, product product, matrix c, matrix b) {
    double flops_each = dtype_is_real(c.type)      ? 2
                        : dtype_is_complex(c.type) ? 8
                        : c.type == DTYPE_BIT      ? GPU_BIT_FLOPS
                        : c.type == DTYPE_U64      ? GPU_WIDE_RESIDUE_FLOPS
                                                   : GPU_RESIDUE_FLOPS;
    double flops = flops_each * static_cast<double>(c.rows * c.cols) * static_cast<double>(b.rows);
    if (matrix_is_empty(c) || !pace(backend, flops / GPU_FLOPS))
        return true;
    if (b.rows == 0 && product == PRODUCT_SET)
        gpu_indicator(backend, c, nullptr);
    return b.rows == 0;
}

void gpu_multiply(backend *backend, product product, matrix c, matrix a, matrix b) {
    if (gpu_multiply_trivially(backend, product, c, b))
        return;
    if (c.cols <= NARROW_COLS && product != PRODUCT_SUBTRACT_TRANSPOSED) {
        gpu_multiply_narrow(backend, product, c, a, b);
    } else if (fits_blas(backend, a) && fits_blas(backend, b) && fits_blas(backend, c) && blas_of(backend)) {
        cublasHandle_t blas = blas_of(backend);
        if (gpu_update_faster(backend, blas, product, c, a, b))
            return;
        check(backend,
              c.type == DTYPE_F32   ? multiply_with<float>(cublasSgemm, blas, product, c, a, b)
              : c.type == DTYPE_F64 ? multiply_with<double>(cublasDgemm, blas, product, c, a, b)
              : c.type == DTYPE_C64 ? multiply_with<cuComplex>(cublasCgemm, blas, product, c, a, b)
                                    : multiply_with<cuDoubleComplex>(cublasZgemm, blas, product, c, a, b),
              "a product");
    }
}

void gpu_solve_triangle(backend *backend, triangle triangle, matrix factors, matrix x) {
    if (matrix_is_empty(x))
        return;
    if (x.cols <= NARROW_COLS && triangle != TRIANGLE_UPPER_FROM_RIGHT) {
        gpu_solve_narrow(backend, triangle, factors, x);
        return;
    }
    if (triangle == TRIANGLE_LOWER || triangle == TRIANGLE_UPPER) {
        gpu_solve_wide(backend, triangle == TRIANGLE_LOWER, factors, x);
        return;
    }
    if (!fits_blas(backend, x) || !blas_of(backend))
        return;
    cublasHandle_t blas = blas_of(backend);
    check(backend,
          x.type == DTYPE_F32   ? solve_with<float>(cublasStrsm, blas, triangle, factors, x)
          : x.type == DTYPE_F64 ? solve_with<double>(cublasDtrsm, blas, triangle, factors, x)
          : x.type == DTYPE_C64 ? solve_with<cuComplex>(cublasCtrsm, blas, triangle, factors, x)
                                : solve_with<cuDoubleComplex>(cublasZtrsm, blas, triangle, factors, x),
          "a triangular solve");
}
