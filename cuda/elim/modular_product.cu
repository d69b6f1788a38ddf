// Products over GF(p) on int8 tensor cores. Both factors are split into planes of signed bytes, cuBLAS
// multiplies those, and its int32 sums are combined and reduced once. limbs.cuh and remainders.cuh are the
// two ways to split. Speed: the tensor cores if there are many limbs; otherwise writing and reading the sums.
#include "cuda/elim/limbs.cuh"
#include "cuda/elim/remainders.cuh"
#include "cuda/kernels.cuh"

namespace {

constexpr int THREADS = 256;
constexpr int ALIGNMENT = 32;        // of every dimension, as the tensor-core kernels need
constexpr int PER_THREAD = 4;        // entries that a thread combines
constexpr int DEEP = 4 * WARP;       // rows of B that a block transposes
constexpr int64_t MOST_COLS = 32768; // of B at a time

// Sizes of the planes, padded.
struct Shape {
    int cols, inner;
    int b_depth; // bytes per column of a plane of B
};

// to[row][plane][t] is from a[row][t]. A thread owns four neighbouring t.
template <typename Scheme>
__global__ void split_a(uint32_t *to, matrix a, int padded_rows, Shape shape, const Scheme scheme) {
    using Word = typename Scheme::Word;
    unsigned words = shape.inner / 4;
    unsigned task = grid_thread();
    int64_t row = task / words;
    int word = task % words;
    if (row >= padded_rows)
        return;
    Quad<Word> residues;
#pragma unroll
    for (int t = 0; t < 4; t++)
        residues.of[t] = row < a.rows && 4 * word + t < a.cols ? at<Word>(a, row, 4 * word + t) : 0;
    scheme.split_a(residues, [&](int plane, uint32_t bytes) {
        to[(row * scheme.count + plane) * words + word] = bytes;
    });
}

// to[plane][col][inner plane][t] is from b[t][col]. A block owns DEEP × 32 entries, and a warp then a column
// of them.
template <typename Scheme>
__global__ void __launch_bounds__(THREADS) split_b(uint32_t *to, matrix b, Shape shape, const Scheme scheme) {
    using Word = typename Scheme::Word;
    constexpr int WARPS = THREADS / WARP;
    __shared__ Word tile[4][WARP][WARP + 1];
    int first_col = blockIdx.x % (shape.cols / WARP) * WARP;
    int first_t = blockIdx.x / (shape.cols / WARP) * DEEP;
#pragma unroll
    for (int pass = 0; pass < DEEP / WARPS; pass++) {
        int t = pass * WARPS + warp_id();
        bool inside = first_t + t < b.rows && first_col + lane_id() < b.cols;
        tile[t % 4][t / 4][lane_id()] = inside ? at<Word>(b, first_t + t, first_col + lane_id()) : 0;
    }
    __syncthreads();
    int t = first_t + 4 * lane_id();
    for (int j = warp_id(); j < WARP && t < shape.inner; j += WARPS) {
        Quad<Word> residues = {
            {tile[0][lane_id()][j], tile[1][lane_id()][j], tile[2][lane_id()][j], tile[3][lane_id()][j]}};
        scheme.split_b(residues, [&](int plane, int inner_plane, uint32_t bytes) {
            to[(int64_t{plane * shape.cols + first_col + j} * shape.b_depth + inner_plane * shape.inner + t) /
               4] = bytes;
        });
    }
}

// sums[row][plane][col] go into c. A block owns part of one row.
template <typename Scheme, int AT_ONCE>
__global__ void __launch_bounds__(THREADS)
    combine(matrix c, const int32_t *sums, Shape shape, const Scheme scheme, bool subtract, unsigned parts) {
    using Word = typename Scheme::Word;
    int64_t row = blockIdx.x / parts;
    int first = blockIdx.x % parts * PER_THREAD * THREADS + threadIdx.x;
    int left = static_cast<int>(c.cols) - first;
    Word *entries = &at<Word>(c, row, first);
    sums += row * scheme.count * shape.cols + first;
    Word old[PER_THREAD];
    typename Scheme::Total totals[PER_THREAD];
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++)
        old[k] = subtract && k * THREADS < left ? entries[k * THREADS] : 0;
    for (int plane = 0; plane < scheme.count; plane += AT_ONCE) {
        int32_t loaded[AT_ONCE][PER_THREAD];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
#pragma unroll
            for (int k = 0; k < PER_THREAD; k++)
                loaded[i][k] = plane + i < scheme.count && k * THREADS < left
                                   ? __ldcs(&sums[(plane + i) * shape.cols + k * THREADS])
                                   : 0;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
#pragma unroll
            for (int k = 0; k < PER_THREAD; k++)
                if (plane + i < scheme.count)
                    totals[k].add(scheme, plane + i, loaded[i][k]);
    }
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++)
        if (k * THREADS < left)
            entries[k * THREADS] = scheme.finish(totals[k], old[k], subtract);
}

// Planes of A meet those of B one to one in a batch, and otherwise all at once along the inner dimension.
void multiply_planes(backend *backend, int32_t *sums, const uint32_t *a, const uint32_t *b, int rows,
                     Shape shape, int planes, bool is_batch) {
    const int32_t one = 1;
    const int32_t zero = 0;
    cublasHandle_t blas = blas_of(backend);
    if (!blas)
        return;
    int width = planes * shape.cols;
    int depth = planes * shape.inner;
    check(backend,
          is_batch
              ? cublasGemmStridedBatchedEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, shape.cols, rows, shape.inner,
                                           &one, b, CUDA_R_8I, shape.inner, int64_t{shape.cols} * shape.inner,
                                           a, CUDA_R_8I, depth, shape.inner, &zero, sums, CUDA_R_32I, width,
                                           shape.cols, planes, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT)
              : cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, width, rows, depth, &one, b, CUDA_R_8I, depth, a,
                             CUDA_R_8I, depth, &zero, sums, CUDA_R_32I, width, CUBLAS_COMPUTE_32I,
                             CUBLAS_GEMM_DEFAULT),
          "an int8 product");
}

template <typename Scheme>
void multiply_columns(backend *backend, const Scheme &scheme, product product, matrix c, matrix a, matrix b) {
    Shape shape = {static_cast<int>(round_up(c.cols, ALIGNMENT)),
                   static_cast<int>(round_up(b.rows, ALIGNMENT))};
    shape.b_depth = Scheme::IS_BATCH ? shape.inner : scheme.count * shape.inner;
    int64_t width = scheme.count * shape.cols;
    int64_t depth = scheme.count * shape.inner;
    int64_t bands =
        ceil_div(c.rows, max_size(PRODUCT_SUM_BYTES / max_size(4 * width, depth), PRODUCT_BAND_ROWS));
    int64_t band = round_up(ceil_div(c.rows, bands), bands > 1 ? 128 : ALIGNMENT);
    unsigned parts = ceil_div(c.cols, PER_THREAD * THREADS);

    Scratch scratch(backend);
    uint32_t *b_planes = scratch.array<uint32_t>(width * shape.b_depth / 4);
    uint32_t *a_planes = scratch.array<uint32_t>(band * depth / 4);
    int32_t *sums = scratch.array<int32_t>(band * width);
    launch(backend, "split_b", split_b<Scheme>, {shape.cols / WARP * ceil_div(shape.inner, DEEP), THREADS},
           b_planes, b, shape, scheme);
    for (int64_t row = 0; row < c.rows; row += band) {
        int64_t rows = min_size(band, c.rows - row);
        int padded_rows = static_cast<int>(round_up(rows, ALIGNMENT));
        launch(backend, "split_a", split_a<Scheme>,
               {ceil_div(int64_t{padded_rows} * shape.inner / 4, THREADS), THREADS}, a_planes,
               matrix_rows(a, row, rows), padded_rows, shape, scheme);
        multiply_planes(backend, sums, a_planes, b_planes, padded_rows, shape, scheme.count,
                        Scheme::IS_BATCH);
        launch(backend, "combine", scheme.count <= 2 ? combine<Scheme, 2> : combine<Scheme, 4>,
               {rows * parts, THREADS}, matrix_rows(c, row, rows), sums, shape, scheme,
               product != PRODUCT_SET, parts);
    }
}

template <typename Scheme>
void multiply(backend *backend, const Scheme &scheme, product product, matrix c, matrix a, matrix b) {
    int64_t most_cols = MOST_COLS / (scheme.count > 2 ? 4 : 1); // which bounds the planes of B
    int64_t step = round_up(ceil_div(c.cols, ceil_div(c.cols, most_cols)), 256);
    for (int64_t col = 0; col < c.cols; col += step) {
        int64_t cols = min_size(step, c.cols - col);
        multiply_columns(backend, scheme, product, matrix_cols(c, col, cols), a, matrix_cols(b, col, cols));
    }
}

} // namespace

void gpu_multiply_modular(backend *backend, modulus prime, product product, matrix c, matrix a, matrix b) {
    if (gpu_multiply_trivially(backend, product, c, b))
        return;
    if (c.type == DTYPE_U32)
        multiply(backend, Limbs<uint32_t>(prime), product, c, a, b);
    else if (remainders_are_faster(prime.value, b.rows))
        multiply(backend, Remainders(prime, b.rows), product, c, a, b);
    else
        multiply(backend, Limbs<uint64_t>(prime), product, c, a, b);
}
