// Pivoting a strip of a real or complex panel, in one persistent kernel. A thread owns a row of the strip, in
// registers, or four rows of a narrower strip if the GPU has too few threads. Speed: the latency of one
// election per column.
#pragma once

#include "cuda/elim/election.cuh"

namespace real_panel {

template <typename T>
struct Panel {
    matrix m;
    int col, cols;       // the strip
    int group_end;       // the strip updates the columns before this one
    int32_t *col_of_row; // NO_PIVOT for rows that are still free
    int32_t *row_of_col;
    T *upper; // m.cols × m.cols: U, right of each row's strip, until the raw rows are no longer read
    uint64_t *mailbox;
};

template <typename T, int WIDTH, int ROWS>
struct Band {
    T entries[ROWS][WIDTH];
    bool is_free[ROWS];
    T (*tile)[WIDTH + 1]; // the block's rows, as they are loaded and as they will be stored
    int first;

    __device__ int local_row(int r) const {
        return threadIdx.x + r * blockDim.x;
    }

    __device__ void load(const Panel<T> &panel) {
        int top = threadIdx.x / WIDTH;
        int j = threadIdx.x % WIDTH;
        int step = blockDim.x / WIDTH;
        int rows = j < panel.cols ? static_cast<int>(panel.m.rows) - first : 0;
        const T *from = &at<T>(panel.m, first + top, panel.col + j);
#pragma unroll
        for (int k = 0; k < ROWS * WIDTH; k++, from += step * panel.m.stride)
            entries[k / WIDTH][k % WIDTH] = top + k * step < rows ? *from : T{0};
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            is_free[r] =
                first + local_row(r) < panel.m.rows && panel.col_of_row[first + local_row(r)] == NO_PIVOT;
#pragma unroll
        for (int k = 0; k < ROWS * WIDTH; k++)
            tile[top + k * step][j] = entries[k / WIDTH][k % WIDTH];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < ROWS * WIDTH; k++)
            entries[k / WIDTH][k % WIDTH] = is_free[k / WIDTH] ? tile[local_row(k / WIDTH)][k % WIDTH] : 0;
    }

    __device__ void store(const Panel<T> &panel) {
        int j = threadIdx.x % WIDTH;
        int rows = j < panel.cols ? static_cast<int>(min_size(panel.m.rows - first, ROWS * blockDim.x)) : 0;
        __syncthreads();
#pragma unroll 8
        for (int i = threadIdx.x / WIDTH; i < rows; i += blockDim.x / WIDTH)
            at<T>(panel.m, first + i, panel.col + j) = tile[i][j];
    }

    struct Choice {
        unsigned strength;
        int r; // of this thread's rows, the one that its warp offers, or ROWS
    };

    __device__ Choice choose() const {
        Choice choice = {0, 0};
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            unsigned own = is_free[r] ? strength_of(entries[r][0]) : 0;
            choice = own > choice.strength ? Choice{own, r} : choice;
        }
        choice.r = strongest_lane(choice.strength) == lane_id() ? choice.r : ROWS;
        return choice;
    }
};

template <typename T, typename Election>
struct Ballots {
    Election election;
    Offer<T> of_warps[2][STRIP_WARPS];
    int winners[STRIP];
};

// Only the first LIVE entries of a row still belong to the strip.
template <int LIVE, typename T, int WIDTH, int ROWS, typename Election>
__device__ void pivot_columns(const Panel<T> &panel, Band<T, WIDTH, ROWS> &band,
                              Ballots<T, Election> &ballots, int end) {
    auto choice = band.choose();
#pragma unroll 1
    for (int step = WIDTH - LIVE; step < min(end, panel.cols); step++) {
        Offer<T> *offers = ballots.of_warps[step % 2];
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            if (r == choice.r)
                make_offer<LIVE>(offers[warp_id()], band.entries[r], choice.strength,
                                 band.first + band.local_row(r));
        __syncthreads();
        const Offer<T> &pivot = ballots.election.winner(best_offer(offers, blockDim.x / WARP), step,
                                                        panel.col + step, panel.mailbox);
        int pivot_row = pivot.strength ? pivot.row : NO_PIVOT;
        T kept[ROWS];
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            band.is_free[r] &= band.first + band.local_row(r) != pivot_row;
            kept[r] = clear_and_shift<LIVE>(band.entries[r], pivot, band.is_free[r]);
        }
        choice = band.choose(); // here, where it overlaps the other entries' arithmetic
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            band.tile[band.local_row(r)][step] = kept[r];
        if (threadIdx.x == 0)
            ballots.winners[step] = pivot_row;
    }
}

template <typename T, int WIDTH, int ROWS, typename Election>
__global__ void __launch_bounds__(STRIP_THREADS) pivot_strip(Panel<T> panel) {
    __shared__ Ballots<T, Election> shared;
    Ballots<T, Election> &ballots = keep_address(shared);
    Band<T, WIDTH, ROWS> band;
    band.tile = dynamic_shared<T[WIDTH + 1]>();
    band.first = blockIdx.x * blockDim.x * ROWS;
    ballots.election.open();
    await_previous_kernel();
    band.load(panel);
    pivot_columns<WIDTH>(panel, band, ballots, WIDTH / 2);
    pivot_columns<WIDTH / 2>(panel, band, ballots, WIDTH);
    admit_next_kernel();
    band.store(panel);
    if (grid_thread() < panel.cols) {
        int row = ballots.winners[threadIdx.x];
        panel.row_of_col[panel.col + threadIdx.x] = row;
        if (row != NO_PIVOT)
            panel.col_of_row[row] = panel.col + threadIdx.x;
    }
    ballots.election.close();
}

} // namespace real_panel
