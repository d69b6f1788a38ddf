// Clearing a strip's multipliers out of the panel's columns right of it. A block owns 64 columns of a band of
// rows, and a thread 4 × 4 entries at a time. Speed: memory.
#pragma once

#include "cuda/elim/real_strip.cuh"

namespace real_panel {

constexpr int EDGE = 64;
constexpr int SQUARE = 4;
constexpr int SIDE = EDGE / SQUARE;
constexpr int UPDATE_THREADS = SIDE * SIDE;
constexpr int UPDATE_WARPS = UPDATE_THREADS / WARP;

template <typename T>
struct alignas(16) UpdateTiles {
    T lower[STRIP_OF<T>][STRIP_OF<T>];
    T upper[STRIP_OF<T>][EDGE];
    T multipliers[EDGE][STRIP_OF<T> + 2];
};

// Every block solves its columns of the pivot rows for itself, which saves a launch.
template <typename T>
__device__ void solve_pivot_rows(const Panel<T> &panel, UpdateTiles<T> &tiles, int64_t first_col,
                                 bool keeps) {
    int row_of_lane = lane_id() < panel.cols ? panel.row_of_col[panel.col + lane_id()] : NO_PIVOT;
#pragma unroll
    for (int pass = 0; pass < STRIP_OF<T> / UPDATE_WARPS; pass++) {
        int k = pass * UPDATE_WARPS + warp_id();
        int row = __shfl_sync(ALL_LANES, row_of_lane, k);
        if (lane_id() < STRIP_OF<T>)
            tiles.lower[k][lane_id()] =
                row_of_lane != NO_PIVOT && k < lane_id() ? at<T>(panel.m, row_of_lane, panel.col + k) : T{0};
#pragma unroll
        for (int half = 0; half < EDGE / WARP; half++) {
            int j = half * WARP + lane_id();
            tiles.upper[k][j] = row != NO_PIVOT && first_col + j < panel.group_end
                                    ? at<T>(panel.m, row, first_col + j)
                                    : T{0};
        }
    }
    __syncthreads();
    if (threadIdx.x >= EDGE)
        return;
    T x[STRIP_OF<T>];
#pragma unroll
    for (int k = 0; k < STRIP_OF<T>; k++)
        x[k] = tiles.upper[k][threadIdx.x];
    solve_unit_lower(x, tiles.lower);
    int64_t col = first_col + threadIdx.x;
#pragma unroll
    for (int k = 0; k < STRIP_OF<T>; k++) {
        tiles.upper[k][threadIdx.x] = x[k];
        if (keeps && k < panel.cols && col < panel.group_end)
            panel.upper[(panel.col + k) * panel.m.cols + col] = x[k];
    }
}

template <typename T>
__device__ void update_square(const Panel<T> &panel, UpdateTiles<T> &tiles, int64_t first_row,
                              int64_t first_col) {
    int top = threadIdx.x / SIDE * SQUARE;
    int left = threadIdx.x % SIDE;
    T sums[SQUARE][SQUARE];
    T multipliers[EDGE / UPDATE_WARPS];
    bool is_free[SQUARE];
#pragma unroll
    for (int pass = 0; pass < EDGE / UPDATE_WARPS; pass++) {
        int64_t row = first_row + pass * UPDATE_WARPS + warp_id();
        multipliers[pass] =
            row < panel.m.rows && lane_id() < panel.cols ? at<T>(panel.m, row, panel.col + lane_id()) : T{0};
    }
#pragma unroll
    for (int i = 0; i < SQUARE; i++) {
        int64_t row = first_row + top + i;
        is_free[i] = row < panel.m.rows && panel.col_of_row[row] == NO_PIVOT;
#pragma unroll
        for (int j = 0; j < SQUARE; j++) {
            int64_t col = first_col + left + j * SIDE;
            sums[i][j] = row < panel.m.rows && col < panel.group_end ? at<T>(panel.m, row, col) : T{0};
        }
    }
    __syncthreads();
#pragma unroll
    for (int pass = 0; pass < EDGE / UPDATE_WARPS; pass++)
        if (lane_id() < STRIP_OF<T>)
            tiles.multipliers[pass * UPDATE_WARPS + warp_id()][lane_id()] = multipliers[pass];
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < STRIP_OF<T>; k++)
#pragma unroll
        for (int entry = 0; entry < SQUARE * SQUARE; entry++)
            subtract_product(sums[entry / SQUARE][entry % SQUARE], tiles.multipliers[top + entry / SQUARE][k],
                             tiles.upper[k][left + entry % SQUARE * SIDE]);
#pragma unroll
    for (int entry = 0; entry < SQUARE * SQUARE; entry++) {
        int64_t col = first_col + left + entry % SQUARE * SIDE;
        if (is_free[entry / SQUARE] && col < panel.group_end)
            at<T>(panel.m, first_row + top + entry / SQUARE, col) = sums[entry / SQUARE][entry % SQUARE];
    }
}

template <typename T>
__global__ void __launch_bounds__(UPDATE_THREADS, 2)
    update_right(Panel<T> panel, int col_blocks, int band_rows) {
    __shared__ UpdateTiles<T> tiles;
    int64_t first_col = panel.col + panel.cols + blockIdx.x % col_blocks * EDGE;
    int64_t first_row = int64_t{blockIdx.x / col_blocks} * band_rows;
    await_previous_kernel();
    admit_next_kernel();
    solve_pivot_rows(panel, tiles, first_col, first_row == 0);
    for (int64_t row = first_row; row < min_size(first_row + band_rows, panel.m.rows); row += EDGE)
        update_square(panel, tiles, row, first_col);
}

} // namespace real_panel
