// The first index with the largest value, over a whole grid.
#pragma once

#include "cuda/device.cuh"

#include <vector>

struct Best {
    uint64_t value = 0;
    int64_t index = INT64_MAX; // while there is none

    __host__ __device__ void offer(uint64_t other_value, int64_t other_index) {
        if (other_value > value || (other_value == value && other_index < index)) {
            value = other_value;
            index = other_index;
        }
    }

    // By all threads, each with its own best. Returns whether this one has the block's.
    __device__ bool report(Best *per_block) const {
        uint64_t most = block_max(value);
        int64_t first = INT64_MAX - block_max(value == most ? INT64_MAX - index : 0);
        if (threadIdx.x == 0)
            per_block[blockIdx.x] = {most, first};
        return index == first && index != INT64_MAX;
    }
};

inline Grid best_grid(const backend *backend, int64_t items) {
    constexpr int THREADS = 256;
    return {min_size(ceil_div(items, THREADS), 8 * int64_t{device_of(backend).multiprocessors}), THREADS};
}

// Returns the block that has it.
inline size_t best_block(const std::vector<Best> &per_block) {
    size_t block = 0;
    Best best;
    for (size_t i = 0; i < per_block.size(); i++) {
        best.offer(per_block[i].value, per_block[i].index);
        block = best.index == per_block[i].index ? i : block;
    }
    return block;
}
