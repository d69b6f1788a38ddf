// One system of a batch, as the block that solves it sees it.
//
// The matrix is padded with the identity to whole tiles. Rows never move: `row_at` lists them in pivot order,
// and every row number here is a place in that order, unless it is called `given`. The factors and the
// vectors lie in shared memory where there is room, and otherwise in global memory. In a row of the factors,
// every 16 parts are stored as a transposed 4 × 4 square, which puts those that a lane multiplies side by
// side.
#pragma once

#include "cuda/elim/strip.cuh"
#include "cuda/elim/tile.cuh"

// Shared memory starts with this. Then come `row_at`, the scales and the pivots, and then `scratch`.
struct alignas(16) Findings {
    double row_norm, col_norm, scaled_col_norm; // ‖A‖∞, ‖A‖₁ and ‖S‖₁
    double top_row_scale;
    solve_report report;
    int inversions;
};

__device__ constexpr int stored_place(int part) {
    return part / TILE * TILE + part % 4 * 4 + part / 4 % 4;
}

// One instruction, where the compiler's own pointer arithmetic takes five.
template <typename T>
__device__ T *rows_down(T *top, int rows, int bytes) {
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(top) : "r"(rows), "r"(bytes));
    return top;
}

template <typename T>
struct BlockSystem {
    const T *given;
    Part<T> *factors;
    int n, size; // the order, and that with the padding
    int stride;  // of the factors, in bytes
    bool has_shared_factors;

    __device__ static Findings &found() {
        return *dynamic_shared<Findings>();
    }
    __device__ static int &row_at(int i) {
        return reinterpret_cast<int *>(&found() + 1)[i];
    }
    __device__ Part<T> &col_scale(int j) const {
        return reinterpret_cast<Part<T> *>(&row_at(size))[j];
    }
    __device__ Part<T> &row_scale(int given_row) const {
        return col_scale(size + given_row);
    }
    __device__ T &pivot(int i) const {
        return reinterpret_cast<T *>(&col_scale(2 * size))[i];
    }
    __device__ void *scratch() const {
        return &pivot(size);
    }
    static int64_t bytes_before_scratch(int64_t size) {
        return sizeof(Findings) + size * (sizeof(int) + 2 * sizeof(Part<T>) + sizeof(T));
    }

    // `top` is a place in the first row of the factors' storage.
    __device__ Part<T> *factor_row(int i, Part<T> *top) const {
        return rows_down(top, row_at(i), stride);
    }

    // Entry j of the tile that starts there.
    __device__ static T load(const Part<T> *tile, int j) {
        if constexpr (IS_COMPLEX<T>)
            return {tile[stored_place(2 * j)], tile[stored_place(2 * j) + 4]};
        else
            return tile[stored_place(j)];
    }
    __device__ static void store(Part<T> *tile, int j, T entry) {
#pragma unroll
        for (int part = 0; part < PARTS_OF<T>; part++)
            tile[stored_place(PARTS_OF<T> * j) + 4 * part] = parts_of(&entry)[part];
    }
};

// The two rows of a tile of the factors that this lane reads as a left factor.
template <typename T>
struct FactorRows {
    int given_rows[2];

    __device__ FactorRows(const BlockSystem<T> &s, int first)
        : given_rows{s.row_at(first + quad_id()), s.row_at(first + quad_id() + 8)} {}

    // `top` is this lane's first part, in the first row of the storage.
    __device__ Left<Part<T>> load(const BlockSystem<T> &s, const Part<T> *top, int chunk) const {
        Left<Part<T>> left;
        copy_aligned<4>(left.rows[0], rows_down(top, given_rows[0], s.stride) + chunk * TILE);
        copy_aligned<4>(left.rows[1], rows_down(top, given_rows[1], s.stride) + chunk * TILE);
        return left;
    }
};

__device__ inline int block_warps() {
    return blockDim.x / WARP;
}

// A thread has this many rows of a strip, and measures as many columns.
template <typename T>
constexpr int LINES = sizeof(T) <= 8 ? 2 : 1;
