// Applying a strip's row operations, to write the next version of a panel over GF(p). A block owns 64 columns
// of a band of rows, and a thread keeps one column of the pivot rows in registers. Speed: integer
// multiplications.
#pragma once

#include "cuda/elim/modular_strip.cuh"

namespace modular_panel {

constexpr int EDGE = 64;
constexpr int GROUPS = 8; // of threads, which take a block's rows in turn
constexpr int UPDATE_THREADS = GROUPS * EDGE;
constexpr int MOST_BAND_ROWS = 136;

template <typename Word>
struct alignas(16) UpdateTiles {
    Word inverse[STRIP][STRIP];
    Word pivot_rows[STRIP][EDGE];
    Word multipliers[MOST_BAND_ROWS][STRIP];
    int col_of_row[MOST_BAND_ROWS]; // within the strip
};

template <typename Sum, typename Word>
__device__ Word dot(Word first, const Word *row, const Word (&column)[STRIP], const modulus &prime) {
    Sum sum(first);
#pragma unroll
    for (int k = 0; k < STRIP; k++)
        sum.add(row[k], column[k]);
    return sum.reduce(prime);
}

// In its own pivot columns the strip counts as the identity, so that those become the row operations.
template <typename Word>
__device__ void load_tiles(const Panel<Word> &panel, UpdateTiles<Word> &tiles, int64_t first, int rows,
                           int64_t col, bool is_pivot_col) {
    int group = threadIdx.x / EDGE;
    int j = threadIdx.x % EDGE;
    bool inside = col < panel.from.cols;
#pragma unroll
    for (int pass = 0; pass < STRIP / GROUPS; pass++) {
        int k = pass * GROUPS + group;
        int64_t row = k < panel.cols ? panel.row_of_col[panel.col + k] : NO_PIVOT;
        tiles.pivot_rows[k][j] = is_pivot_col                ? col == panel.col + k
                                 : inside && row != NO_PIVOT ? at<Word>(panel.from, row, col)
                                                             : 0;
    }
    for (int i = threadIdx.x; i < STRIP * STRIP; i += UPDATE_THREADS)
        tiles.inverse[i / STRIP][i % STRIP] = panel.inverse[i];
    constexpr int WARPS = UPDATE_THREADS / WARP;
    Word loaded[(MOST_BAND_ROWS + WARPS - 1) / WARPS];
#pragma unroll
    for (int pass = 0; pass < COUNT_OF(loaded); pass++)
        loaded[pass] = pass * WARPS + warp_id() < rows && lane_id() < panel.cols
                           ? at<Word>(panel.from, first + pass * WARPS + warp_id(), panel.col + lane_id())
                           : 0;
#pragma unroll
    for (int pass = 0; pass < COUNT_OF(loaded); pass++)
        if (pass * WARPS + warp_id() < rows)
            tiles.multipliers[pass * WARPS + warp_id()][lane_id()] = negated(loaded[pass], panel.prime);
    if (static_cast<int>(threadIdx.x) < rows)
        tiles.col_of_row[threadIdx.x] = panel.col_of_row[first + threadIdx.x] - panel.col;
}

template <typename Sum, typename Word = typename Sum::Word>
__global__ void __launch_bounds__(UPDATE_THREADS)
    update_panel(Panel<Word> panel, int col_blocks, int band_rows) {
    UpdateTiles<Word> &tiles = *dynamic_shared<UpdateTiles<Word>>();
    int group = threadIdx.x / EDGE;
    int j = threadIdx.x % EDGE;
    int64_t col = blockIdx.x % col_blocks * EDGE + j;
    int64_t first = int64_t{blockIdx.x / col_blocks} * band_rows;
    int rows = static_cast<int>(min_size(band_rows, panel.from.rows - first));
    bool inside = col < panel.from.cols;
    await_previous_kernel();
    admit_next_kernel();
    bool is_pivot_col = col >= panel.col && col < panel.col + panel.cols && panel.row_of_col[col] != NO_PIVOT;

    load_tiles(panel, tiles, first, rows, col, is_pivot_col);
    __syncthreads();

    Word column[STRIP];
#pragma unroll
    for (int k = 0; k < STRIP; k++)
        column[k] = tiles.pivot_rows[k][j];
    __syncthreads();
    for (int k = group; k < STRIP; k += GROUPS)
        tiles.pivot_rows[k][j] = dot<Sum>(Word{0}, tiles.inverse[k], column, panel.prime);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < STRIP; k++)
        column[k] = tiles.pivot_rows[k][j];
    constexpr int AT_ONCE = sizeof(Word) == 4 ? 6 : 2;
    for (int top = group; top < rows && inside; top += AT_ONCE * GROUPS) {
        Word old[AT_ONCE];
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++)
            old[r] = top + r * GROUPS < rows && !is_pivot_col
                         ? at<Word>(panel.from, first + top + r * GROUPS, col)
                         : 0;
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++) {
            int i = min(top + r * GROUPS, rows - 1);
            Word updated = dot<Sum>(old[r], tiles.multipliers[i], column, panel.prime);
            if (top + r * GROUPS < rows)
                at<Word>(panel.to, first + i, col) =
                    tiles.col_of_row[i] >= 0 ? tiles.pivot_rows[tiles.col_of_row[i]][j] : updated;
        }
    }
}

} // namespace modular_panel
