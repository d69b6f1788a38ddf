// What the kernels of dense knapsack rows share. Cells are 32-bit where the optima allow; otherwise 64-bit,
// and they stop at KNAPSACK_OVERFLOW. The decisions of 32 neighbouring cells are one word.
#pragma once

#include "cuda/device.cuh"

#include <vector>

// Items that a pass over a long row decides together.
constexpr int PASS_ITEMS = 4;

template <typename Cell>
__device__ Cell cell_sum(Cell a, Cell b) {
    if constexpr (sizeof(Cell) == 4)
        return a + b;
    else
        return knapsack_sum(a, b);
}

// Rows with more cells than this are long.
int64_t gpu_short_row_cells(const backend *backend, bool narrow);

// These take the instances of their kind. `on_device` is the call with its instances there.
void gpu_short_rows(backend *backend, const knapsack_call &call, const knapsack_call &on_device);
void gpu_long_rows(backend *backend, const knapsack_call &call, const knapsack_call &on_device);
