// Products over GF(p) on int8 tensor cores.
//
// A residue r is written as r or r - p, whichever fits L signed bytes, where 256^L >= p. With
// B_i = 256^i·B mod p, A·B is the sum of the A_i·B_i over A's bytes, so those line up along the inner
// dimension. The bytes of the B_i line up along the columns. One cuBLAS product then leaves L int32 sums per
// entry, each of at most L·8192 terms of at most 2^14, which are combined and reduced once.
// Speed: the tensor cores for large L; for small L, writing and reading the sums.
#include "cuda/kernels.cuh"

namespace {

constexpr int ALIGNMENT = 16;            // of every dimension, as the tensor-core kernels need
constexpr int PER_THREAD = 4;            // entries that a thread combines
constexpr int EDGE = 32;                 // of the squares in which B is transposed
constexpr int64_t SUM_BYTES = 256 * MIB; // int32 sums at a time
constexpr int64_t MOST_COLS = 32768;     // of B at a time

struct Limbs {
    modulus prime;
    int count;
    uint64_t bias;    // 0x80 in each byte
    uint64_t largest; // residue that is written as itself
    int64_t inner;    // padded
};

Limbs limbs_for(modulus prime, int64_t inner) {
    int count = static_cast<int>(ceil_div(bit_length(prime.value - 1), 8));
    uint64_t ones = 0x0101010101010101U >> (64 - 8 * count);
    return {prime, count, 128 * ones, 127 * ones, round_up(inner, EDGE)};
}

// Byte i of the result, read as signed, is limb i. Adding the bias makes every limb non-negative, so the
// bytes of that sum are the limbs plus 128.
__device__ uint64_t signed_bytes(uint64_t residue, const Limbs &limbs) {
    return ((residue > limbs.largest ? residue - limbs.prime.value : residue) + limbs.bias) ^ limbs.bias;
}

// to[row][i][t] = limb i of a[row][t]. A thread owns four neighbouring t, and writes a word per limb.
__global__ void split_a(uint32_t *to, matrix a, int64_t padded_rows, Limbs limbs) {
    int64_t words = limbs.inner / 4;
    for (int64_t task = grid_thread(); task < padded_rows * words; task += grid_threads()) {
        int64_t row = task / words;
        int64_t word = task % words;
        uint64_t bytes[4];
        for (int t = 0; t < 4; t++) {
            bool inside = row < a.rows && 4 * word + t < a.cols;
            bytes[t] =
                inside ? signed_bytes(load_integer(a.data, a.type, row * a.stride + 4 * word + t), limbs) : 0;
        }
        for (int i = 0; i < limbs.count; i++) {
            uint32_t packed = 0;
            for (int t = 0; t < 4; t++)
                packed |= static_cast<uint32_t>(bytes[t] >> (8 * i) & 0xff) << (8 * t);
            to[(row * limbs.count + i) * words + word] = packed;
        }
    }
}

// to[j][col][i][t] = limb j of 256^i·b[t][col]. A block owns a square, which it transposes in shared memory.
__global__ void __launch_bounds__(EDGE *EDGE)
    split_b(uint8_t *to, matrix b, int64_t padded_cols, Limbs limbs) {
    __shared__ uint64_t square[EDGE][EDGE + 1];
    int64_t first_t = blockIdx.x % (limbs.inner / EDGE) * EDGE;
    int64_t first_col = blockIdx.x / (limbs.inner / EDGE) * EDGE;
    int lane = threadIdx.x % EDGE;
    int line = threadIdx.x / EDGE;
    bool inside = first_t + line < b.rows && first_col + lane < b.cols;
    square[line][lane] =
        inside ? load_integer(b.data, b.type, (first_t + line) * b.stride + first_col + lane) : 0;
    __syncthreads();
    uint64_t residue = square[lane][line];
    for (int i = 0; i < limbs.count; i++) {
        uint64_t bytes = signed_bytes(residue, limbs);
        for (int j = 0; j < limbs.count; j++)
            to[((j * padded_cols + first_col + line) * limbs.count + i) * limbs.inner + first_t + lane] =
                static_cast<uint8_t>(bytes >> (8 * j));
        residue = mod_reduce_wide(static_cast<uint128>(residue) << 8, limbs.prime);
    }
}

// A block owns part of one row. Word is the type of c; Sum holds the combined limbs.
template <typename Word, typename Sum>
__global__ void combine(matrix c, const int32_t *sums, int64_t padded_cols, Limbs limbs, bool subtract) {
    unsigned parts = static_cast<unsigned>(ceil_div(c.cols, PER_THREAD * blockDim.x));
    int64_t row = blockIdx.x / parts;
    const int32_t *row_sums = sums + row * limbs.count * padded_cols;
#pragma unroll
    for (int step = 0; step < PER_THREAD; step++) {
        int64_t col = (blockIdx.x % parts * PER_THREAD + step) * blockDim.x + threadIdx.x;
        if (col >= c.cols)
            continue;
        Sum sum = 0;
        for (int j = limbs.count - 1; j >= 0; j--)
            sum = sum * 256 + row_sums[j * padded_cols + col];
        // The magnitude is under 2^31·256^(L-1) and so under p·2^31.
        Sum magnitude = sum < 0 ? -sum : sum;
        uint64_t residue = sizeof(Sum) == 8 ? mod_reduce(static_cast<uint64_t>(magnitude), limbs.prime)
                                            : mod_reduce_wide(magnitude, limbs.prime);
        uint64_t old = subtract ? at<Word>(c, row, col) : 0;
        at<Word>(c, row, col) = static_cast<Word>(subtract != (sum < 0) ? mod_sub(old, residue, limbs.prime)
                                                                        : mod_add(old, residue, limbs.prime));
    }
}

void multiply_columns(backend *backend, Limbs limbs, product product, matrix c, matrix a, matrix b) {
    constexpr int THREADS = 256;
    Scratch scratch(backend);
    int depth = static_cast<int>(limbs.count * limbs.inner);
    int64_t padded_cols = round_up(c.cols, EDGE);
    int width = static_cast<int>(limbs.count * padded_cols);
    int64_t band =
        min_size(round_up(c.rows, ALIGNMENT), round_up(SUM_BYTES / max_size(4 * width, depth), 256));
    uint8_t *b_limbs = scratch.array<uint8_t>(int64_t{width} * depth);
    uint32_t *a_limbs = scratch.array<uint32_t>(band * depth / 4);
    int32_t *sums = scratch.array<int32_t>(band * width);
    launch(backend, "split_b", split_b, {padded_cols / EDGE * (limbs.inner / EDGE), EDGE * EDGE}, b_limbs, b,
           padded_cols, limbs);

    for (int64_t row = 0; row < c.rows && blas_of(backend); row += band) {
        const int32_t one = 1;
        const int32_t zero = 0;
        int64_t rows = min_size(band, c.rows - row);
        int padded_rows = static_cast<int>(round_up(rows, ALIGNMENT));
        launch(backend, "split_a", split_a, striding_grid(backend, padded_rows * limbs.inner / 4), a_limbs,
               matrix_rows(a, row, rows), padded_rows, limbs);
        check(backend,
              cublasGemmEx(blas_of(backend), CUBLAS_OP_T, CUBLAS_OP_N, width, padded_rows, depth, &one,
                           b_limbs, CUDA_R_8I, depth, a_limbs, CUDA_R_8I, depth, &zero, sums, CUDA_R_32I,
                           width, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT),
              "an int8 product");
        launch(backend, "combine",
               c.type == DTYPE_U32 ? combine<uint32_t, int64_t> : combine<uint64_t, int128>,
               {rows * ceil_div(c.cols, PER_THREAD * THREADS), THREADS}, matrix_rows(c, row, rows), sums,
               padded_cols, limbs, product != PRODUCT_SET);
    }
}

} // namespace

void gpu_multiply_modular(backend *backend, modulus prime, product product, matrix c, matrix a, matrix b) {
    for (int64_t col = 0; col < c.cols; col += MOST_COLS) {
        int64_t cols = min_size(MOST_COLS, c.cols - col);
        multiply_columns(backend, limbs_for(prime, b.rows), product, matrix_cols(c, col, cols), a,
                         matrix_cols(b, col, cols));
    }
}
