// Transposing bits. A warp takes 32 rows of a word, and swaps ever smaller quarters between its lanes. Speed:
// scattered loads and stores, which meet in the L2 cache.
#pragma once

#include "cuda/device.cuh"

// Lane i brings row i of a square, and gets column i.
__device__ inline uint32_t transpose_square(uint32_t row) {
    uint32_t mask = 0xffff;
#pragma unroll
    for (int half = WARP / 2; half > 0; half /= 2, mask ^= mask << half) {
        uint32_t other = __shfl_xor_sync(ALL_LANES, row, half);
        row =
            lane_id() & half ? (row & ~mask) | (other >> half & mask) : (row & mask) | (other & mask) << half;
    }
    return row;
}

// Calls store(column, index, bits) with the index-th 32 bits of each column, for so many words of columns and
// so many indices. Zeros stand for what `from` lacks.
template <typename Store>
__global__ void transpose_bits(matrix from, int64_t words, int64_t indices, Store store) {
    constexpr int ABREAST = 8; // warps that store side by side
    from = matrix_of_words(from);
    for (int64_t task = grid_thread() / WARP; task < words * round_up(indices, ABREAST);
         task += grid_threads() / WARP) {
        int64_t word = task / ABREAST % words;
        int64_t index = task / ABREAST / words * ABREAST + task % ABREAST;
        int64_t row = WARP * index + lane_id();
        uint64_t bits = row < from.rows && word < from.cols ? at<uint64_t>(from, row, word) : 0;
        uint32_t low = transpose_square(static_cast<uint32_t>(bits));
        uint32_t high = transpose_square(static_cast<uint32_t>(bits >> WARP));
        if (index < indices) {
            store(WORD_BITS * word + lane_id(), index, low);
            store(WORD_BITS * word + WARP + lane_id(), index, high);
        }
    }
}

template <typename Store>
void launch_transpose(backend *backend, matrix from, int64_t words, int64_t indices, Store store) {
    launch(backend, "transpose_bits", transpose_bits<Store>, striding_grid(backend, words * indices * WARP),
           from, words, indices, store);
}
