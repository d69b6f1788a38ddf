// Going through a matrix's elements. A block owns a strip of up to SPAN columns of as many rows as fill it,
// and strides on from there; a thread's elements are a block's width apart.
#pragma once

#include "cuda/device.cuh"

struct Cover {
    static constexpr int THREADS = 256;
    static constexpr int PER_THREAD = 4;
    static constexpr int SPAN = PER_THREAD * THREADS;
    int64_t rows, cols;
    int log_lanes; // threads side by side in one row
    int64_t strips, tiles;
};

inline Cover cover(int64_t rows, int64_t cols) {
    int log_lanes =
        ceil_log2(clamp_size(ceil_div(cols, Cover::PER_THREAD), min_size(cols, WARP), Cover::THREADS));
    int64_t strips = ceil_div(cols, Cover::SPAN);
    return {rows, cols, log_lanes, strips, strips * ceil_div(rows, Cover::THREADS >> log_lanes)};
}

inline Grid grid_for(const backend *backend, const Cover &cover) {
    return {min_size(cover.tiles, 64 * int64_t{device_of(backend).multiprocessors}), Cover::THREADS};
}

// All of a thread's loads come before its stores, so that they are in flight together.
template <typename Load, typename Store>
__device__ void for_each_element(const Cover &cover, Load load, Store store) {
    int lanes = 1 << cover.log_lanes;
    for (int64_t tile = blockIdx.x; tile < cover.tiles; tile += gridDim.x) {
        int64_t row =
            tile / cover.strips * (Cover::THREADS >> cover.log_lanes) + (threadIdx.x >> cover.log_lanes);
        int64_t first = tile % cover.strips * Cover::SPAN + (threadIdx.x & (lanes - 1));
        int64_t end = row < cover.rows ? cover.cols : 0;
        decltype(load(0, 0)) values[Cover::PER_THREAD] = {};
#pragma unroll
        for (int k = 0; k < Cover::PER_THREAD; k++)
            if (first + k * lanes < end)
                values[k] = load(row, first + k * lanes);
#pragma unroll
        for (int k = 0; k < Cover::PER_THREAD; k++)
            if (first + k * lanes < end)
                store(row, first + k * lanes, values[k]);
    }
}

__device__ inline int64_t chosen(const int64_t *indices, int64_t i) {
    return indices ? __ldg(&indices[i]) : i;
}
