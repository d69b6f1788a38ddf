// Scaling and factoring a real matrix of order up to 512 in one block, with a thread for each row.
//
// The matrix is padded with the identity to whole warps. It is factored a strip at a time, in registers: the
// strip is brought up to date with the factors left of it, and then pivoted. The factors lie column-major in
// global memory, where the caches hold them. Speed: latency, which several blocks on one multiprocessor hide.
#pragma once

#include "core/kernels/accuracy.h"
#include "cuda/elim/strip.cuh"

static_assert(BLOCK_SOLVE_ORDER <= STRIP_THREADS, "a thread owns one row");

// From one column of the factors to the next, at any order: constant offsets take no registers. Smaller
// matrices lie side by side.
constexpr int FACTOR_STRIDE = BLOCK_SOLVE_ORDER + WARP;

template <typename T>
struct alignas(16) BlockStore {
    struct Factoring {
        T lower[STRIP][STRIP];
        T upper[2][STRIP][STRIP + 16 / sizeof(T)];
        Offer<T> offers[2][STRIP_WARPS];
        int winners[STRIP], holes[STRIP];
    };
    struct Solving {
        double vectors[NARROW_COLS][BLOCK_SOLVE_ORDER];
        double known[2][STRIP][NARROW_COLS];
    };
    union {
        Factoring factoring;
        Solving solving;
    };
    scaled_norm row_norm;
    double col_norm, scaled_col_norm;
    T growth_limit;
    bool has_grown;
    int row_at[BLOCK_SOLVE_ORDER], row_exponents[BLOCK_SOLVE_ORDER], col_exponents[BLOCK_SOLVE_ORDER];
};

template <typename T>
struct BlockSystem {
    int n;
    const T *given;
    T *factors;

    __device__ static BlockStore<T> &store() {
        __shared__ BlockStore<T> of_block;
        return of_block;
    }

    __device__ T &factor(int row, int col) const {
        return (factors + row)[col * FACTOR_STRIDE];
    }
    __device__ double magnitude(int row, int col) const {
        return fabs(static_cast<double>(given[row * n + col]));
    }
    __device__ bool has_row() const {
        return static_cast<int>(threadIdx.x) < n;
    }
};

// A warp measures its threads' rows together, a few at a time, so that it reads along them.
template <typename T>
__device__ void scale_rows(const BlockSystem<T> &s) {
    constexpr int AT_ONCE = 8;
    double own_largest = 0;
    double own_sum = 0;
    for (int first = 0; first < WARP; first += AT_ONCE) {
        double largest[AT_ONCE] = {};
        double sums[AT_ONCE] = {};
#pragma unroll 2
        for (int j = lane_id(); j < s.n; j += WARP) {
#pragma unroll
            for (int r = 0; r < AT_ONCE; r++) {
                double magnitude = s.magnitude(min(warp_id() * WARP + first + r, s.n - 1), j);
                largest[r] = magnitude > largest[r] ? magnitude : largest[r];
                sums[r] += magnitude;
            }
        }
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++) {
            double row_largest = warp_max_magnitude(largest[r]);
            double row_sum = warp_sum(sums[r]);
            own_largest = lane_id() == first + r && s.has_row() ? row_largest : own_largest;
            own_sum = lane_id() == first + r && s.has_row() ? row_sum : own_sum;
        }
    }
    s.store().row_exponents[threadIdx.x] = normalizing_exponent(own_largest);
    s.store().row_at[threadIdx.x] = threadIdx.x;
    int top = normalizing_exponent(block_max_magnitude(own_largest));
    own_sum = times_power_of_two(own_sum, top);
    if (isinf(own_sum)) {
        own_sum = 0;
        for (int j = 0; j < s.n; j++)
            own_sum += times_power_of_two(s.magnitude(threadIdx.x, j), top);
    }
    double norm = block_max_magnitude(own_sum);
    if (threadIdx.x == 0) {
        s.store().row_norm = {norm, top};
        s.store().growth_limit = static_cast<T>(growth_limit(s.n));
        s.store().has_grown = false;
    }
    __syncthreads();
}

template <typename T>
__device__ void scale_cols(const BlockSystem<T> &s) {
    constexpr int AT_ONCE = 16;
    double largest = 0;
    double sum = 0;
    double scaled_sum = 0;
    for (int first = 0; first < s.n; first += AT_ONCE) {
        double magnitudes[AT_ONCE];
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++)
            magnitudes[r] = first + r < s.n && s.has_row() ? s.magnitude(first + r, threadIdx.x) : 0;
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++) {
            double scaled =
                times_power_of_two(magnitudes[r], s.store().row_exponents[first + r] + COLUMN_BIAS);
            largest = scaled > largest ? scaled : largest;
            scaled_sum += scaled;
            sum += times_power_of_two(magnitudes[r], s.store().row_norm.exponent);
        }
    }
    int exponent = normalizing_exponent(largest);
    s.store().col_exponents[threadIdx.x] = s.has_row() ? exponent + COLUMN_BIAS : 0;
    double norm = block_max_magnitude(sum);
    double scaled_norm = block_max_magnitude(times_power_of_two(scaled_sum, exponent));
    if (threadIdx.x == 0) {
        s.store().col_norm = norm;
        s.store().scaled_col_norm = scaled_norm;
    }
}

template <typename T>
__device__ void load_strip(const BlockSystem<T> &s, int col, T (&entries)[STRIP]) {
    int row = s.store().row_at[threadIdx.x];
    int row_exponent = s.store().row_exponents[row];
    const T *from = s.given + row * s.n + col;
    int cols = row < s.n ? s.n - col : 0;
#pragma unroll
    for (int j = 0; j < STRIP; j++)
        entries[j] = j < cols ? from[j] : 0;
#pragma unroll
    for (int j = 0; j < STRIP; j++)
        entries[j] = row >= s.n && row - col == j
                         ? 1
                         : static_cast<T>(times_power_of_two(
                               entries[j], row_exponent + s.store().col_exponents[col + j]));
}

// By the warp that has an earlier strip's pivot rows. It solves them with a column to a lane.
template <typename T>
__device__ void finish_pivot_rows(const BlockSystem<T> &s, int col, T (&entries)[STRIP]) {
    auto &shared = s.store().factoring;
    auto &upper = shared.upper[warp_id() % 2];
#pragma unroll
    for (int j = 0; j < STRIP; j++) {
        upper[lane_id()][j] = entries[j];
        entries[j] = s.factor(threadIdx.x, warp_id() * WARP + j);
    }
    __syncwarp();
#pragma unroll
    for (int k = 0; k < STRIP; k++) {
        shared.lower[k][lane_id()] = entries[k];
        entries[k] = upper[k][lane_id()];
    }
    __syncwarp();
    solve_unit_lower(entries, shared.lower);
    bool has_grown = false;
#pragma unroll
    for (int k = 0; k < STRIP; k++) {
        upper[k][lane_id()] = entries[k];
        has_grown |= fabs(entries[k]) > s.store().growth_limit;
    }
    if (has_grown)
        s.store().has_grown = true;
    __syncwarp();
#pragma unroll 8
    for (int j = 0; j < STRIP; j++)
        s.factor(threadIdx.x, col + j) = upper[lane_id()][j];
}

// A warp subtracts the pivot rows of the warps above it, and then, if its own rows are pivot rows, finishes
// those.
template <typename T>
__device__ void update_strip(const BlockSystem<T> &s, int col, T (&entries)[STRIP]) {
    constexpr int AT_ONCE = 8;
    int strips = col / STRIP;
    int depth = min(warp_id(), strips) * STRIP;
    T multipliers[AT_ONCE];
#pragma unroll
    for (int k = 0; k < AT_ONCE; k++)
        multipliers[k] = depth > 0 ? s.factor(threadIdx.x, k) : 0;
#pragma unroll 1
    for (int first = 0; first < depth; first += AT_ONCE) {
        if (first % STRIP == 0)
            block_barrier();
        const auto *upper = s.store().factoring.upper[first / STRIP % 2] + first % STRIP;
        const T *next = &s.factor(threadIdx.x, min(first + AT_ONCE, depth - AT_ONCE));
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) {
#pragma unroll
            for (int j = 0; j < STRIP; j++)
                entries[j] -= multipliers[k] * upper[k][j];
            multipliers[k] = next[k * FACTOR_STRIDE];
        }
    }
    if (warp_id() < strips)
        finish_pivot_rows(s, col, entries);
    for (int turn = warp_id(); turn < strips; turn++)
        block_barrier();
}

// `place` becomes the column of this thread's pivot, if it gets one. Returns false at a column without a
// pivot.
template <int LIVE, typename T>
__device__ bool pivot_columns(const BlockSystem<T> &s, int col, T (&entries)[STRIP], int &place) {
    auto &shared = s.store().factoring;
    int first_warp = col / STRIP;
#pragma unroll 1
    for (int step = STRIP - LIVE; step < STRIP - LIVE + STRIP / 2; step++) {
        if (warp_id() >= first_warp) {
            unsigned strength = place == NO_PIVOT ? strength_of(entries[0]) : 0;
            if (strongest_lane(strength) == lane_id())
                make_offer<LIVE>(shared.offers[step % 2][warp_id()], entries, strength, threadIdx.x);
        }
        __syncthreads();
        const Offer<T> &pivot =
            best_offer(shared.offers[step % 2] + first_warp, blockDim.x / WARP - first_warp);
        if (pivot.strength == 0)
            return false;
        if (pivot.row == static_cast<int>(threadIdx.x)) {
            place = col + step;
            shared.winners[step] = pivot.row;
        }
        if (warp_id() >= first_warp && fabs(entries[0]) > s.store().growth_limit)
            s.store().has_grown = true;
        if (warp_id() >= first_warp)
            s.factor(threadIdx.x, col + step) = clear_and_shift<LIVE>(entries, pivot, place == NO_PIVOT);
    }
    return true;
}

// Pivot rows go to their places, and the rows that were there go where those came from.
template <typename T>
__device__ void move_rows(const BlockSystem<T> &s, int col, int place, T (&held)[STRIP]) {
    auto &shared = s.store().factoring;
    int row = s.store().row_at[threadIdx.x];
    __syncthreads();
    if (warp_id() == col / STRIP) {
        unsigned before = (1U << lane_id()) - 1;
        bool from_below = shared.winners[lane_id()] >= col + STRIP;
        int hole = __popc(__ballot_sync(ALL_LANES, from_below) & before);
        int displaced = __popc(__ballot_sync(ALL_LANES, place == NO_PIVOT) & before);
        if (from_below)
            shared.holes[hole] = shared.winners[lane_id()];
        __syncwarp();
        place = place == NO_PIVOT ? shared.holes[displaced] : place;
    }
    bool moves = place != NO_PIVOT && place != static_cast<int>(threadIdx.x);
    if (moves)
        s.store().row_at[place] = row;
    for (int first = 0; first <= col; first += STRIP) {
#pragma unroll
        for (int j = 0; j < STRIP; j++)
            held[j] = moves ? s.factor(threadIdx.x, first + j) : 0;
        __syncthreads();
#pragma unroll
        for (int j = 0; j < STRIP; j++)
            if (moves)
                s.factor(place, first + j) = held[j];
    }
    __syncthreads();
}

template <typename T>
__device__ bool factor_strip(const BlockSystem<T> &s, int col) {
    T entries[STRIP];
    int place = NO_PIVOT;
    load_strip(s, col, entries);
    update_strip(s, col, entries);
    if (!pivot_columns<STRIP>(s, col, entries, place) || !pivot_columns<STRIP / 2>(s, col, entries, place))
        return false;
    move_rows(s, col, place, entries);
    return true;
}

// Fills in the determinant, whose sign stays 0 if the matrix is singular.
template <typename T>
__device__ void scale_and_factor(const BlockSystem<T> &s, solve_report &report) {
    scale_rows(s);
    scale_cols(s);
    for (int col = 0; col < s.n; col += STRIP)
        if (!factor_strip(s, col))
            return;
    double pivot = s.factor(threadIdx.x, threadIdx.x);
    bool odd = pivot < 0;
    for (unsigned i = 0; i < threadIdx.x; i++)
        odd ^= s.store().row_at[i] > s.store().row_at[threadIdx.x];
    report.det_sign = __syncthreads_count(odd) % 2 ? -1 : 1;
    report.log_abs_det =
        block_sum(log(fabs(pivot))) -
        block_sum(s.store().row_exponents[threadIdx.x] + s.store().col_exponents[threadIdx.x]) * LOG_OF_TWO;
}
