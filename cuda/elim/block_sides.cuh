// Solving for many columns with the factors that a block has found, a strip at a time. A thread holds its row
// of the strip in registers. Substitution is in the working type, and residuals are in float64. Each column
// is refined by its own rule, which the lane of that number follows in every warp.
// Speed: shared memory, through which every solved row is broadcast.
#pragma once

#include "cuda/elim/block_factor.cuh"

// Columns of b, or of the identity if that is NULL, and of their solution.
template <typename T>
struct Sides {
    const T *b;
    T *x;
    int cols;

    __device__ Wide<T> entry(const BlockSystem<T> &s, int col) const {
        int i = threadIdx.x;
        return !s.has_row() || col >= cols ? 0 : b ? b[i * cols + col] : i == col;
    }
};

// Two strips lie right of the factors: the latest solution, and its residual with the rows scaled.
template <typename T>
constexpr int SPARE_COLS = 2 * STRIP_OF<T>;

template <typename T>
__device__ T &candidate_at(const BlockSystem<T> &s, int row, int j) {
    return s.factor(row, blockDim.x + j);
}

template <typename T>
__device__ T &residual_at(const BlockSystem<T> &s, int row, int j) {
    return s.factor(row, blockDim.x + STRIP_OF<T> + j);
}

// Warps take turns. Each subtracts the rows that those before it have solved, and then solves its own.
template <typename T>
__device__ void substitute_strip(const BlockSystem<T> &s, T (&y)[STRIP_OF<T>], bool lower) {
    constexpr int AHEAD = 4 / PARTS_OF<T>; // entries that are loaded before their turn
    int size = blockDim.x;
    int row = lower ? threadIdx.x : size - 1 - threadIdx.x; // in the order of the substitution
    int across = lower ? FACTOR_STRIDE : -FACTOR_STRIDE;
    const T *line = &s.factor(threadIdx.x, lower ? 0 : size - 1);
    T scale = lower ? 1 : 1 / line[row * across];
    T entries[AHEAD];
#pragma unroll
    for (int k = 0; k < AHEAD; k++)
        entries[k] = line[k * across];
#pragma unroll
    for (T &entry : y)
        entry *= scale;
    int turn = row / WARP;
#pragma unroll 1
    for (int first = 0; first < (turn + 1) * WARP; first += AHEAD) {
        bool is_own = first / WARP == turn;
        if (!is_own && first % WARP == 0)
            block_barrier();
        auto *known = s.store().strips.known[first / WARP % 2] + first % WARP;
#pragma unroll
        for (int k = 0; k < AHEAD; k++) {
            T multiplier = first + k < row ? entries[k] * scale : 0;
            entries[k] = line[min(first + k + AHEAD, size - 1) * across];
            if (first + k == row)
#pragma unroll
                for (int j = 0; j < STRIP_OF<T>; j++)
                    known[k][j] = y[j];
            __syncwarp();
#pragma unroll
            for (int j = 0; j < STRIP_OF<T>; j++)
                subtract_product(y[j], multiplier, known[k][j]);
        }
    }
    for (int step = turn; step < size / WARP; step++)
        block_barrier();
}

// Adds the solution for the residual to the candidate.
template <typename T>
__device__ __noinline__ void correct_strip(BlockSystem<T> s, bool is_first) {
    T y[STRIP_OF<T>];
#pragma unroll
    for (int j = 0; j < STRIP_OF<T>; j++)
        y[j] = residual_at(s, s.store().row_at[threadIdx.x], j);
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++)
        substitute_strip(s, y, pass == 0);
    int exponent = s.store().col_exponents[threadIdx.x];
#pragma unroll
    for (int j = 0; j < STRIP_OF<T>; j++) {
        T &x = candidate_at(s, threadIdx.x, j);
        x = s.has_row() ? static_cast<T>(widen(is_first ? T{0} : x) + times_power_of_two(y[j], exponent)) : 0;
    }
}

// Raises each column's entry of `norms` to the largest magnitude in this warp's rows.
template <typename T, typename Entry>
__device__ void raise_norms(unsigned long long *norms, Entry entry) {
    uint64_t own = 0;
#pragma unroll
    for (int j = 0; j < STRIP_OF<T>; j++) {
        uint64_t largest = warp_max(magnitude_bits(signed_magnitude(entry(j))));
        own = lane_id() == j ? largest : own;
    }
    atomicMax(&norms[lane_id()], own);
}

template <typename T>
__device__ void keep_residual(const BlockSystem<T> &s, int j, Wide<T> residual) {
    residual_at(s, threadIdx.x, j) =
        static_cast<T>(times_power_of_two(residual, s.store().row_exponents[threadIdx.x]));
}

// Finds the candidate's residual. Returns the backward error of this lane's column.
template <typename T>
__device__ __noinline__ double measure_strip(BlockSystem<T> s, Sides<T> sides, int first_col) {
    constexpr int AT_ONCE = 4 / PARTS_OF<T>;
    auto &shared = s.store().strips;
    if (warp_id() == 0)
        shared.b_norms[lane_id()] = shared.x_norms[lane_id()] = shared.residual_norms[lane_id()] = 0;
    __syncthreads();
    raise_norms<T>(shared.x_norms, [&](int j) { return candidate_at(s, threadIdx.x, j); });
    Wide<T> residual[STRIP_OF<T>];
#pragma unroll
    for (int j = 0; j < STRIP_OF<T>; j++)
        residual[j] = sides.entry(s, first_col + j);
    raise_norms<T>(shared.b_norms, [&](int j) { return residual[j]; });
    const T *row = s.given + min(static_cast<int>(threadIdx.x), s.n - 1) * s.n;
#pragma unroll 1
    for (int first = 0; first < s.n; first += AT_ONCE) {
        T entries[AT_ONCE];
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++)
            entries[k] = s.has_row() && first + k < s.n ? row[first + k] : 0;
        if (first % WARP == 0) {
            __syncthreads();
            for (int j = warp_id(); j < STRIP_OF<T>; j += blockDim.x / WARP)
                shared.tile[lane_id()][j] = candidate_at(s, first + lane_id(), j);
            __syncthreads();
        }
#pragma unroll
        for (int k = 0; k < AT_ONCE * STRIP_OF<T>; k++)
            subtract_product(residual[k % STRIP_OF<T>], widen(entries[k / STRIP_OF<T>]),
                             shared.tile[first % WARP + k / STRIP_OF<T>][k % STRIP_OF<T>]);
    }
    raise_norms<T>(shared.residual_norms, [&](int j) { return residual[j]; });
#pragma unroll
    for (int j = 0; j < STRIP_OF<T>; j++)
        keep_residual(s, j, residual[j]);
    __syncthreads();
    return backward_error(from_bits<double>(shared.residual_norms[lane_id()]), s.store().row_norm,
                          from_bits<double>(shared.x_norms[lane_id()]),
                          from_bits<double>(shared.b_norms[lane_id()]));
}

// Refines until the errors are `enough` or stop falling, and returns the largest.
template <typename T>
__device__ __noinline__ double solve_in_strips(BlockSystem<T> s, dtype type, Sides<T> sides, double enough) {
    double worst = 0;
    for (int first_col = 0; first_col < sides.cols; first_col += STRIP_OF<T>) {
#pragma unroll 4
        for (int j = 0; j < STRIP_OF<T>; j++)
            keep_residual(s, j, sides.entry(s, first_col + j));
        __syncthreads();
        refinement state = {type, s.n};
        bool is_open = lane_id() < min(STRIP_OF<T>, sides.cols - first_col);
        for (bool is_first = true; __any_sync(ALL_LANES, is_open); is_first = false) {
            correct_strip(s, is_first);
            double error = measure_strip(s, sides, first_col);
            if (is_first && is_open)
                state.error = error;
            unsigned improved =
                __ballot_sync(ALL_LANES, is_open && (is_first || refinement_accepts(&state, error)));
#pragma unroll 8
            for (int j = 0; j < STRIP_OF<T>; j++)
                if (s.has_row() && improved >> j & 1)
                    sides.x[threadIdx.x * sides.cols + first_col + j] = candidate_at(s, threadIdx.x, j);
            is_open = is_open && state.error > enough && refinement_continues(&state);
        }
        worst = max_or_nan(worst, warp_max_magnitude(state.error));
    }
    return worst;
}
