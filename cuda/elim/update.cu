// An elimination's large updates, as real products that the tensor cores are fastest at. A complex product
// becomes a real one of twice the width and depth, once each row of its right factor is followed by i times
// itself.
//
// Single precision goes to the float16 tensor cores, after Ootomo and Yokota. Each factor is split into a
// high and a low half, and one product of three times the depth adds up low·high, high·low and high·high in
// float32.
#include "cuda/elim/numbers.cuh"
#include "cuda/kernels.cuh"

#include <climits>
#include <cuda_fp16.h>

namespace {

constexpr int THREADS = 256;

// They bring the largest entries that the contract allows to the top of float16's range. b's low half is
// raised further, clear of the subnormal numbers, and its partner lowered.
constexpr float LEFT_SCALE = 0x1p10F;
constexpr float RIGHT_SCALE = 0x1p-3F;
constexpr float LOW_SCALE = 0x1p11F;

// A block owns THREADS columns of some rows.
template <typename Visit>
__device__ void for_each_entry(int64_t rows, int64_t cols, Visit visit) {
    auto across = static_cast<unsigned>(ceil_div(cols, THREADS));
    int64_t j = blockIdx.x % across * THREADS + threadIdx.x;
#pragma unroll 4
    for (int64_t i = blockIdx.x / across; i < (j < cols ? rows : 0); i += gridDim.x / across)
        visit(i, j);
}

Grid grid_for(const backend *backend, int64_t rows, int64_t cols) {
    int64_t across = ceil_div(cols, THREADS);
    return {across * min_size(rows, ceil_div(8 * int64_t{device_of(backend).multiprocessors}, across)),
            THREADS};
}

// Of the real right factor, with zeros below.
template <typename Real>
__device__ Real right_entry(const matrix &parts, bool is_complex, int64_t k, int64_t j) {
    int64_t turns = k & is_complex;
    Real x = k >> is_complex < parts.rows ? __ldg(&at<Real>(parts, k >> is_complex, j ^ turns)) : 0;
    return turns & ~j ? -x : x;
}

__global__ void expand_right(matrix parts, double *to) {
    for_each_entry(2 * parts.rows, parts.cols, [&](int64_t k, int64_t j) {
        to[k * parts.cols + j] = right_entry<double>(parts, true, k, j);
    });
}

__global__ void split_left(matrix parts, __half2 *to, int64_t pairs) {
    for_each_entry(parts.rows, pairs, [&](int64_t i, int64_t k) {
        float x = 2 * k < parts.cols ? __ldg(&at<float>(parts, i, 2 * k)) * LEFT_SCALE : 0;
        float y = 2 * k + 1 < parts.cols ? __ldg(&at<float>(parts, i, 2 * k + 1)) * LEFT_SCALE : 0;
        __half2 high = __floats2half2_rn(x, y);
        __half2 *place = to + 3 * i * pairs + k;
        place[0] = __floats2half2_rn(x - __low2float(high), y - __high2float(high));
        place[pairs] = __floats2half2_rn(x / LOW_SCALE, y / LOW_SCALE);
        place[2 * pairs] = high;
    });
}

__global__ void split_right(matrix parts, bool is_complex, __half *to, int64_t depth, int64_t stride) {
    for_each_entry(depth, parts.cols, [&](int64_t k, int64_t j) {
        float x = right_entry<float>(parts, is_complex, k, j) * RIGHT_SCALE;
        __half high = __float2half_rn(x);
        __half *place = to + k * stride + j;
        place[0] = place[2 * depth * stride] = high;
        place[depth * stride] = __float2half_rn((x - __half2float(high)) * LOW_SCALE);
    });
}

// All are matrices of parts.
void subtract_split(backend *backend, cublasHandle_t blas, matrix c, matrix a, matrix b, bool is_complex) {
    constexpr int64_t ALIGNMENT = 64; // in halves, for cuBLAS's fastest kernels
    const float alpha = -1 / (LEFT_SCALE * RIGHT_SCALE);
    const float beta = 1;
    int64_t depth = round_up(a.cols, ALIGNMENT);
    int64_t stride = round_up(b.cols, ALIGNMENT);
    Scratch scratch(backend);
    __half2 *left = scratch.array<__half2>(3 * depth / 2 * a.rows);
    __half *right = scratch.array<__half>(3 * depth * stride);
    launch(backend, "split_left", split_left, grid_for(backend, a.rows, depth / 2), a, left, depth / 2);
    launch(backend, "split_right", split_right, grid_for(backend, depth, b.cols), b, is_complex, right, depth,
           stride);
    // These kernels keep their multiprocessors to the end, so the next panel needs some of its own.
    // They take them in pairs.
    int all = device_of(backend).multiprocessors;
    cublasSetSmCountTarget(
        blas, backend->stream == STREAM_MAIN ? (all - all / SPLIT_PRODUCT_SPARED + 1) / 2 * 2 : 0);
    auto size = [](int64_t value) { return static_cast<int>(value); };
    if (!backend_failed(backend))
        check(backend,
              cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, size(c.cols), size(c.rows), size(3 * depth),
                           &alpha, right, CUDA_R_16F, size(stride), left, CUDA_R_16F, size(3 * depth), &beta,
                           c.data, CUDA_R_32F, size(c.stride), CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
              "a product");
    cublasSetSmCountTarget(blas, 0);
}

void subtract_expanded(backend *backend, matrix c, matrix a, matrix b) {
    Scratch scratch(backend);
    matrix right = backend_matrix(backend, DTYPE_F64, 2 * b.rows, b.cols);
    launch(backend, "expand_right", expand_right, grid_for(backend, right.rows, right.cols), b,
           static_cast<double *>(right.data));
    gpu_multiply(backend, PRODUCT_SUBTRACT, c, a, right);
}

} // namespace

bool gpu_update_faster(backend *backend, cublasHandle_t blas, product product, matrix c, matrix a, matrix b) {
    if ((product != PRODUCT_UPDATE && product != PRODUCT_ROUGH_UPDATE) ||
        !device_of(backend).has_fast_tensor_cores || c.type == DTYPE_F64 || c.stride > INT_MAX / 4 ||
        min_size(min_size(c.rows, c.cols), b.rows) < FAST_UPDATE_EDGE ||
        c.rows * c.cols * b.rows * real_multiplications(c.type) < FAST_UPDATE_FROM ||
        !backend_has_room(backend, 2 * (matrix_bytes(a) + 2 * matrix_bytes(b))))
        return false;
    if (c.type == DTYPE_C128) {
        subtract_expanded(backend, matrix_of_parts(c), matrix_of_parts(a), matrix_of_parts(b));
        return true;
    }
    // Tensor cores round their sums towards zero, so a deep product goes in slices.
    int64_t step = product == PRODUCT_UPDATE ? SPLIT_PRODUCT_DEPTH / dtype_parts(c.type) : b.rows;
    for (int64_t first = 0; first < b.rows; first += step) {
        int64_t depth = min_size(step, b.rows - first);
        subtract_split(backend, blas, matrix_of_parts(c), matrix_of_parts(matrix_cols(a, first, depth)),
                       matrix_of_parts(matrix_rows(b, first, depth)), dtype_is_complex(c.type));
    }
    return true;
}
