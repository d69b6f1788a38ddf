// Products over GF(2). One-bit tensor cores count the ones in an AND, and the counts' lowest bits are the
// sums.
//
// A warp keeps 64 rows of A in its registers, up to 1024 deep, and streams B past them through the L1 cache.
// B is first transposed into the order of the fragments, with its columns dealt so that a lane's sums are
// whole words of C. Speed: the tensor cores.
#include "cuda/elim/bits/transpose.cuh"
#include "cuda/kernels.cuh"

namespace {

constexpr int THREADS = 128;
constexpr int OWN_ROWS = 8; // of a lane, 8 apart
constexpr int BLOCK_ROWS = OWN_ROWS * THREADS / 4;
constexpr int SLICE = 512;     // of the depth, of which a lane has four 32-bit words
constexpr int GROUP_WORDS = 4; // of a row of C at a time, one to each lane of a quad
constexpr int STEPS = WORD_BITS / 2;

// In step j of a group, the tensor cores' column n is bit 2j + n % 2 of word n / 2.
struct Fragments {
    uint32_t *data;
    int slices;

    __device__ void operator()(int64_t col, int64_t index, uint32_t bits) const {
        int64_t step = col / (GROUP_WORDS * WORD_BITS) * STEPS + col % WORD_BITS / 2;
        int64_t n = col / WORD_BITS % GROUP_WORDS * 2 + col % 2;
        data[((step * slices + index / 16) * 8 + n) * 16 + index % 16] = bits;
    }
};

// counts += a·b, for 16 × 256 by 256 × 8.
__device__ void count_ones([[maybe_unused]] unsigned (&counts)[4], [[maybe_unused]] uint2 top,
                           [[maybe_unused]] uint2 bottom, [[maybe_unused]] uint2 b) {
#if __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ < 1000
    asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+r"(counts[0]), "+r"(counts[1]), "+r"(counts[2]), "+r"(counts[3])
        : "r"(top.x), "r"(bottom.x), "r"(top.y), "r"(bottom.y), "r"(b.x), "r"(b.y));
#endif
}

// 32 bits of each of a lane's rows.
template <int SLICES>
__device__ void take_steps(uint32_t (&sums)[OWN_ROWS], const uint2 (&left)[OWN_ROWS][2 * SLICES],
                           const uint4 *right) {
    constexpr int UNROLLED = STEPS / 2 / SLICES;
#pragma unroll UNROLLED
    for (int step = 0; step < STEPS / 2; step++) {
        unsigned counts[OWN_ROWS / 2][4] = {};
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            uint4 b = __ldg(right + (step * SLICES + slice) * WARP);
#pragma unroll
            for (int k = 0; k < OWN_ROWS; k++)
                count_ones(counts[k % 4], left[k % 4 * 2][2 * slice + k / 4],
                           left[k % 4 * 2 + 1][2 * slice + k / 4], k < 4 ? uint2{b.x, b.y} : uint2{b.z, b.w});
        }
#pragma unroll
        for (int k = 0; k < 2 * OWN_ROWS; k++)
            sums[k / 2] = __funnelshift_r(sums[k / 2], counts[k / 4][k % 4], 1);
    }
}

// c and a are of words. A block owns `span` groups of its rows.
template <int SLICES>
__global__ void __launch_bounds__(THREADS, SLICES == 1 ? 3 : 2)
    multiply_on_tensor_cores(matrix c, matrix a, const uint4 *fragments, int span, unsigned spans,
                             bool adds) {
    int64_t top = int64_t{blockIdx.x / spans} * BLOCK_ROWS + warp_id() * 8 * OWN_ROWS;
    int own_rows = static_cast<int>(min_size(c.rows - top - lane_id() / 4 + 7, 8 * OWN_ROWS) / 8);
    if (top >= c.rows)
        return;
    top += lane_id() / 4;
    uint2 left[OWN_ROWS][2 * SLICES];
#pragma unroll
    for (int r = 0; r < OWN_ROWS; r++) {
#pragma unroll
        for (int k = 0; k < 2 * SLICES; k++) {
            int word = k / 2 * 8 + lane_id() % 4 * 2 + k % 2;
            left[r][k] = r < own_rows && word < a.cols ? at<uint2>(a, top + 8 * r, word) : uint2{0, 0};
        }
    }
    int64_t first = int64_t{blockIdx.x % spans} * span;
    for (int64_t group = first; group < first + span && group * GROUP_WORDS < c.cols; group++) {
        int64_t word = group * GROUP_WORDS + lane_id() % 4;
        int stored_rows = word < c.cols ? own_rows : 0;
        uint2 old[OWN_ROWS];
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r++)
            old[r] = adds && r < stored_rows ? __ldcg(&at<uint2>(c, top + 8 * r, word)) : uint2{0, 0};
        uint32_t sums[2][OWN_ROWS] = {};
#pragma unroll
        for (int half = 0; half < 2; half++)
            take_steps<SLICES>(sums[half], left,
                               fragments + (2 * group + half) * (STEPS / 2 * SLICES * WARP) + lane_id());
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r++)
            if (r < stored_rows)
                at<uint2>(c, top + 8 * r, word) = {old[r].x ^ sums[0][r], old[r].y ^ sums[1][r]};
    }
}

// For other cards, and shallow products. All three are of words, and a thread owns one of OWN_ROWS rows of c.
// Speed: logic operations, of which a row of b takes three for each.
__global__ void multiply_plainly(matrix c, matrix a, matrix b, bool adds) {
    for (int64_t task = grid_thread(); task < ceil_div(c.rows, OWN_ROWS) * c.cols; task += grid_threads()) {
        int64_t top = task / c.cols * OWN_ROWS;
        int64_t word = task % c.cols;
        uint64_t sums[OWN_ROWS] = {};
        for (int first = 0; first < b.rows; first += WARP) {
            uint32_t choices[OWN_ROWS];
#pragma unroll
            for (int r = 0; r < OWN_ROWS; r++)
                choices[r] = static_cast<uint32_t *>(matrix_row(a, min(top + r, c.rows - 1)))[first / WARP];
#pragma unroll
            for (int k = 0; k < WARP; k++) {
                uint64_t bits = first + k < b.rows ? at<uint64_t>(b, first + k, word) : 0;
#pragma unroll
                for (int r = 0; r < OWN_ROWS; r++)
                    sums[r] ^= choices[r] >> k & 1 ? bits : 0;
            }
        }
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r++)
            if (top + r < c.rows)
                at<uint64_t>(c, top + r, word) = sums[r] ^ (adds ? at<uint64_t>(c, top + r, word) : 0);
    }
}

void multiply_slices(backend *backend, matrix c, matrix a, matrix b, bool adds) {
    int slices = static_cast<int>(ceil_div(b.rows, SLICE));
    int64_t groups = ceil_div(c.cols, GROUP_WORDS);
    int64_t bands = ceil_div(c.rows, BLOCK_ROWS);
    int64_t span =
        clamp_size(bands * groups / (12 * device_of(backend).multiprocessors), 1, BIT_PRODUCT_SPAN);
    int64_t spans = ceil_div(groups, span);
    Scratch scratch(backend);
    uint4 *fragments = scratch.array<uint4>(groups * STEPS * slices * WARP);
    launch_transpose(backend, b, groups * GROUP_WORDS, slices * SLICE / WARP,
                     Fragments{reinterpret_cast<uint32_t *>(fragments), slices});
    launch(backend, "multiply_on_tensor_cores",
           slices == 1 ? multiply_on_tensor_cores<1> : multiply_on_tensor_cores<2>, {bands * spans, THREADS},
           c, matrix_of_words(a), fragments, static_cast<int>(span), static_cast<unsigned>(spans), adds);
}

} // namespace

void gpu_multiply_bits(backend *backend, product product, matrix c, matrix a, matrix b) {
    if (gpu_multiply_trivially(backend, product, c, b))
        return;
    c = matrix_of_words(c);
    if (!device_of(backend).has_bit_tensor_cores || b.rows < BIT_PRODUCT_DEPTH) {
        launch(backend, "multiply_plainly", multiply_plainly,
               striding_grid(backend, ceil_div(c.rows, OWN_ROWS) * c.cols), c, matrix_of_words(a),
               matrix_of_words(b), product != PRODUCT_SET);
        return;
    }
    for (int64_t done = 0; done < b.rows; done += 2 * SLICE) {
        int64_t depth = min_size(2 * SLICE, b.rows - done);
        multiply_slices(backend, c, matrix_cols(a, done, depth), matrix_rows(b, done, depth),
                        product != PRODUCT_SET || done > 0);
    }
}
