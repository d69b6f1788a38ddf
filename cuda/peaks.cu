// The vendor's own copy and int8 product, which `quintet bench` measures other work against.
#include "cuda/kernels.cuh"

void gpu_peak_copy(backend *backend, matrix to, matrix from) {
    if (!backend_failed(backend))
        check(backend,
              cudaMemcpyAsync(to.data, from.data, matrix_bytes(to), cudaMemcpyDeviceToDevice,
                              stream_of(backend)),
              "a copy");
}

void gpu_peak_int8_product(backend *backend, matrix c, matrix a, matrix b) {
    const int32_t one = 1;
    const int32_t zero = 0;
    const int rows = static_cast<int>(c.rows);
    const int cols = static_cast<int>(c.cols);
    const int depth = static_cast<int>(a.cols);
    if (!backend_failed(backend) && blas_of(backend))
        check(backend,
              cublasGemmEx(blas_of(backend), CUBLAS_OP_T, CUBLAS_OP_N, cols, rows, depth, &one, b.data,
                           CUDA_R_8I, depth, a.data, CUDA_R_8I, depth, &zero, c.data, CUDA_R_32I, cols,
                           CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT),
              "an int8 product");
}
