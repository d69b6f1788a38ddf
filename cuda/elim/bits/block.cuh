// Gauss-Jordan over GF(2) by one block, a 32-bit strip of columns at a time. One warp finds the strip's
// pivots and their block's inverse; a thread for each row works out which pivot rows it takes; and a thread
// for each word adds those from tables of all sums of four. Speed: the search's latency, and the tables'
// lookups.
#pragma once

#include "core/kernels/small_echelon.h"
#include "cuda/device.cuh"

struct BitStrip {
    uint32_t basis[WARP]; // the reduced pivot rows by their columns, with the inverse in the pivot columns
    uint32_t pivots;
    int first_free; // row
};

struct BitBlock {
    static constexpr int TABLES = 8;
    static constexpr int ENTRIES = 16;
    matrix m;
    int cols; // that may hold pivots
    int32_t *col_of_row, *row_of_col;
    uint32_t *weights; // for each row, a bit for each of the strip's pivot rows that is added to it
    bool inverts;      // the pivot columns end up as the pivot block's inverse, and not as unit vectors
    bool clears_above;

    // The tables hold so many words of a row, and as many threads work side by side.
    static __host__ __device__ int log_lanes(int words) {
        return words > 16 ? 5 : words > 8 ? 4 : words > 4 ? 3 : words > 2 ? 2 : words - 1;
    }
    // At the start of the block's dynamic shared memory.
    static int64_t shared_bytes(int64_t width) {
        return round_up(sizeof(BitStrip), 16) +
               (TABLES * ENTRIES * sizeof(uint32_t)
                << log_lanes(static_cast<int>(clamp_size(ceil_div(width, WARP), 1, WARP))));
    }
    static __device__ BitStrip &strip() {
        return *dynamic_shared<BitStrip>();
    }
    static __device__ uint32_t *tables() {
        return dynamic_shared<uint32_t>() + (sizeof(BitStrip) + 15) / 16 * 4;
    }
    __device__ uint32_t &word(int row, int index) const {
        return static_cast<uint32_t *>(m.data)[int64_t{row} * static_cast<int>(m.stride / WARP) + index];
    }
};

// Takes the free rows in order. Each is reduced by the pivot rows so far, and its first bit that is left
// becomes a pivot. A lane holds the pivot row of its own column.
__device__ inline void find_bit_pivots(const BitBlock &block, int index) {
    auto wanted = static_cast<uint32_t>(low_bits(block.cols - WARP * index));
    uint32_t own_bit = 1U << lane_id();
    uint32_t pivots = 0;
    uint32_t basis = 0;
    int pivot_row = NO_PIVOT;
    int first_free = block.strip().first_free;
    for (int top = first_free; top < block.m.rows && pivots != wanted; top += WARP) {
        bool is_free = top + lane_id() < block.m.rows && block.col_of_row[top + lane_id()] == NO_PIVOT;
        uint32_t given = is_free ? block.word(top + lane_id(), index) : 0;
        unsigned free_rows = __ballot_sync(ALL_LANES, is_free);
        first_free += first_free < top ? 0 : free_rows ? __ffs(free_rows) - 1 : WARP;
        uint32_t rest = given;
        if (pivots && __any_sync(ALL_LANES, given != 0)) {
#pragma unroll 8
            for (int col = 0; col < WARP; col++)
                rest ^= __shfl_sync(ALL_LANES, basis, col) & (given >> col & 1 ? ~0U : 0);
        }
        unsigned hopeful = __ballot_sync(ALL_LANES, (rest & wanted & ~pivots) != 0);
        for (; hopeful && pivots != wanted; hopeful &= hopeful - 1) {
            int lane = __ffs(hopeful) - 1;
            uint32_t row = __shfl_sync(ALL_LANES, given, lane);
            row = (row & ~pivots) ^ warp_xor(row & own_bit ? basis : 0);
            uint32_t left = row & wanted & ~pivots;
            uint32_t bit = left & -left;
            basis ^= bit == own_bit ? row : basis & bit ? row ^ bit : 0;
            pivot_row = bit == own_bit ? top + lane : pivot_row;
            pivots |= bit;
        }
    }
    __syncwarp();
    if (pivot_row != NO_PIVOT) {
        block.col_of_row[pivot_row] = WARP * index + lane_id();
        block.row_of_col[WARP * index + lane_id()] = pivot_row;
    }
    block.strip().basis[lane_id()] = basis;
    if (lane_id() == 0) {
        block.strip().pivots = pivots;
        block.strip().first_free = first_free;
    }
}

// Finishes the strip itself too.
__device__ inline void weigh_rows(const BitBlock &block, int index, uint32_t pivots, int top) {
    const uint32_t *basis = block.strip().basis;
    for (int i = top + threadIdx.x; i < block.m.rows; i += blockDim.x) {
        uint32_t given = block.word(i, index);
        int own = block.col_of_row[i] - WARP * index;
        uint32_t own_bit = own >= 0 ? 1U << own : 0;
        uint32_t row = own >= 0 ? 0 : given & ~pivots;
        given = own >= 0 ? own_bit : given;
#pragma unroll
        for (int col = 0; col < WARP; col++)
            row ^= given >> col & 1 ? basis[col] : 0;
        block.weights[i] = (row & pivots) ^ own_bit;
        block.word(i, index) = block.inverts ? row : (row & ~pivots) | own_bit;
    }
}

__device__ inline void fill_tables(const BitBlock &block, int index, uint32_t pivots, int first, int end,
                                   int log_lanes) {
    for (int task = threadIdx.x; task < BitBlock::TABLES << log_lanes; task += blockDim.x) {
        int table = task >> log_lanes;
        int lane = task - (table << log_lanes);
        uint32_t words[4];
#pragma unroll
        for (int bit = 0; bit < 4; bit++) {
            bool counts = pivots >> (4 * table + bit) & 1 && first + lane < end && first + lane != index;
            words[bit] =
                counts ? block.word(block.row_of_col[WARP * index + 4 * table + bit], first + lane) : 0;
        }
#pragma unroll
        for (int k = 0; k < BitBlock::ENTRIES; k++)
            block.tables()[((table * BitBlock::ENTRIES + k) << log_lanes) + lane] =
                (k & 1 ? words[0] : 0) ^ (k & 2 ? words[1] : 0) ^ (k & 4 ? words[2] : 0) ^
                (k & 8 ? words[3] : 0);
    }
}

__device__ inline void add_from_tables(const BitBlock &block, int top, int first, int end, int log_lanes) {
    int lane = threadIdx.x & ((1 << log_lanes) - 1);
    const uint32_t *tables = block.tables() + lane;
#pragma unroll 2
    for (int i = top + (threadIdx.x >> log_lanes); i < block.m.rows && first + lane < end;
         i += blockDim.x >> log_lanes) {
        uint32_t weight = block.weights[i];
        uint32_t sum = block.word(i, first + lane);
#pragma unroll
        for (int table = 0; table < BitBlock::TABLES; table++)
            sum ^= tables[(table * BitBlock::ENTRIES + (weight >> 4 * table & 15)) << log_lanes];
        block.word(i, first + lane) = sum;
    }
}

// The lists start as NO_PIVOT. It begins and ends with a barrier, and returns the rank.
__device__ inline int eliminate_bits(const BitBlock &block) {
    int words = static_cast<int>((block.m.cols + WARP - 1) / WARP);
    int rank = 0;
    if (threadIdx.x == 0)
        block.strip().first_free = 0;
    __syncthreads();
    for (int index = 0; WARP * index < block.cols && rank < block.m.rows; index++) {
        if (warp_id() == 0)
            find_bit_pivots(block, index);
        __syncthreads();
        uint32_t pivots = block.strip().pivots;
        int top = block.clears_above ? 0 : block.strip().first_free;
        int first = block.inverts ? 0 : index + 1;
        rank += __popc(pivots);
        if (pivots)
            weigh_rows(block, index, pivots, top);
        for (; pivots && first < words; first += WARP) {
            int log_lanes = BitBlock::log_lanes(words - first);
            fill_tables(block, index, pivots, first, words, log_lanes);
            __syncthreads();
            add_from_tables(block, top, first, words, log_lanes);
            if (first + WARP < words)
                __syncthreads();
        }
        __syncthreads();
    }
    return rank;
}
