// Scaling and factoring a matrix of order up to 512 in one block, with a thread for each row.
//
// The matrix is padded with the identity to whole warps. It is factored a strip at a time, in registers: the
// strip is brought up to date with the factors left of it, and then pivoted. The factors lie column-major in
// global memory, where the caches hold them. Speed: latency, which several blocks on one multiprocessor hide.
//
// The threads whose rows end up as one strip's pivot rows are a team: a warp, or half of one if complex.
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
        T lower[STRIP_OF<T>][STRIP_OF<T>];
        T upper[2][STRIP_OF<T>][STRIP_OF<T> + 16 / sizeof(T)];
        Offer<T> offers[2][STRIP_WARPS];
        int winners[STRIP], holes[STRIP];
    };
    struct Solving {
        Wide<T> vectors[NARROW_COLS][BLOCK_SOLVE_ORDER];
        Wide<T> known[2][WARP][NARROW_COLS];
    };
    struct alignas(16) Strips {
        union {
            T known[2][WARP][STRIP_OF<T>];
            Wide<T> tile[WARP][STRIP_OF<T> + 2 / PARTS_OF<T>];
        };
        unsigned long long b_norms[WARP], x_norms[WARP], residual_norms[WARP]; // as bits
    };
    union {
        Factoring factoring;
        Strips strips;
        Solving solving;
    };
    scaled_norm row_norm;
    double col_norm, scaled_col_norm;
    Part<T> growth_limit;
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
        return magnitude_of(given[row * n + col]);
    }
    __device__ bool has_row() const {
        return static_cast<int>(threadIdx.x) < n;
    }

    __device__ static int team() {
        return threadIdx.x / STRIP_OF<T>;
    }
    __device__ static int member() {
        return threadIdx.x % STRIP_OF<T>;
    }
    __device__ static void sync_team() {
        __syncwarp(ALL_LANES >> (WARP - STRIP_OF<T>) << (lane_id() - member()));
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
        s.store().growth_limit = static_cast<Part<T>>(growth_limit(s.n));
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
__device__ void load_strip(const BlockSystem<T> &s, int col, T (&entries)[STRIP_OF<T>]) {
    int row = s.store().row_at[threadIdx.x];
    int row_exponent = s.store().row_exponents[row];
    const T *from = s.given + row * s.n + col;
    int cols = row < s.n ? s.n - col : 0;
#pragma unroll
    for (int j = 0; j < STRIP_OF<T>; j++)
        entries[j] = j < cols ? from[j] : 0;
#pragma unroll
    for (int j = 0; j < STRIP_OF<T>; j++)
        entries[j] = row >= s.n && row - col == j
                         ? 1
                         : static_cast<T>(times_power_of_two(
                               entries[j], row_exponent + s.store().col_exponents[col + j]));
}

// By the team that has an earlier strip's pivot rows. It solves them with a column to a lane.
template <typename T>
__device__ void finish_pivot_rows(const BlockSystem<T> &s, int col, T (&entries)[STRIP_OF<T>]) {
    auto &shared = s.store().factoring;
    auto &upper = shared.upper[s.team() % 2];
#pragma unroll
    for (int j = 0; j < STRIP_OF<T>; j++) {
        upper[s.member()][j] = entries[j];
        entries[j] = s.factor(threadIdx.x, s.team() * STRIP_OF<T> + j);
    }
    s.sync_team();
#pragma unroll
    for (int k = 0; k < STRIP_OF<T>; k++) {
        shared.lower[k][s.member()] = entries[k];
        entries[k] = upper[k][s.member()];
    }
    s.sync_team();
    solve_unit_lower(entries, shared.lower);
    bool has_grown = false;
#pragma unroll
    for (int k = 0; k < STRIP_OF<T>; k++) {
        upper[k][s.member()] = entries[k];
        has_grown |= rough_magnitude(entries[k]) > s.store().growth_limit;
    }
    if (has_grown)
        s.store().has_grown = true;
    s.sync_team();
#pragma unroll 8
    for (int j = 0; j < STRIP_OF<T>; j++)
        s.factor(threadIdx.x, col + j) = upper[s.member()][j];
}

// A team subtracts the pivot rows of the teams above it, and then, if its own rows are pivot rows, finishes
// those. A warp keeps together, so the first of two teams computes on, and drops the results.
template <typename T>
__device__ void update_strip(const BlockSystem<T> &s, int col, T (&entries)[STRIP_OF<T>]) {
    constexpr int WIDTH = STRIP_OF<T>;
    constexpr int AT_ONCE = WIDTH / 4;
    int strips = col / WIDTH;
    int last_team = s.team() | (WARP / WIDTH - 1); // of this warp
    int depth = min(last_team, strips) * WIDTH;
    T multipliers[AT_ONCE];
#pragma unroll
    for (int k = 0; k < AT_ONCE; k++)
        multipliers[k] = depth > 0 ? s.factor(threadIdx.x, k) : 0;
#pragma unroll 1
    for (int first = 0; first < depth; first += AT_ONCE) {
        if constexpr (WIDTH < WARP) {
            if (first == s.team() * WIDTH)
                finish_pivot_rows(s, col, entries);
            __syncwarp();
        }
        if (first % WIDTH == 0)
            block_barrier();
        const auto *upper = s.store().factoring.upper[first / WIDTH % 2] + first % WIDTH;
        const T *next = &s.factor(threadIdx.x, min(first + AT_ONCE, depth - AT_ONCE));
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) {
#pragma unroll
            for (int j = 0; j < STRIP_OF<T>; j++)
                subtract_product(entries[j], multipliers[k], upper[k][j]);
            multipliers[k] = next[k * FACTOR_STRIDE];
        }
    }
    if (s.team() == last_team && last_team < strips)
        finish_pivot_rows(s, col, entries);
    if constexpr (WIDTH < WARP)
        __syncwarp();
    for (int turn = last_team; turn < strips; turn++)
        block_barrier();
}

// `place` becomes the column of this thread's pivot, if it gets one. Returns false at a column without a
// pivot.
template <int LIVE, typename T>
__device__ bool pivot_columns(const BlockSystem<T> &s, int col, T (&entries)[STRIP_OF<T>], int &place) {
    auto &shared = s.store().factoring;
    int first_warp = col / WARP;
    bool is_live = s.team() >= col / STRIP_OF<T>;
#pragma unroll 1
    for (int step = STRIP_OF<T> - LIVE; step < STRIP_OF<T> - LIVE + STRIP_OF<T> / 2; step++) {
        if (warp_id() >= first_warp) {
            unsigned strength = is_live && place == NO_PIVOT ? strength_of(entries[0]) : 0;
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
        if (is_live && rough_magnitude(entries[0]) > s.store().growth_limit)
            s.store().has_grown = true;
        if (is_live)
            s.factor(threadIdx.x, col + step) = clear_and_shift<LIVE>(entries, pivot, place == NO_PIVOT);
    }
    return true;
}

// Pivot rows go to their places, and the rows that were there go where those came from.
template <typename T>
__device__ void move_rows(const BlockSystem<T> &s, int col, int place, T (&held)[STRIP_OF<T>]) {
    auto &shared = s.store().factoring;
    int row = s.store().row_at[threadIdx.x];
    __syncthreads();
    if (warp_id() == col / WARP) {
        bool is_in_strip = s.team() == col / STRIP_OF<T>;
        unsigned before = (1U << lane_id()) - 1;
        bool from_below = is_in_strip && shared.winners[s.member()] >= col + STRIP_OF<T>;
        int hole = __popc(__ballot_sync(ALL_LANES, from_below) & before);
        int displaced = __popc(__ballot_sync(ALL_LANES, is_in_strip && place == NO_PIVOT) & before);
        if (from_below)
            shared.holes[hole] = shared.winners[s.member()];
        __syncwarp();
        place = is_in_strip && place == NO_PIVOT ? shared.holes[displaced] : place;
    }
    bool moves = place != NO_PIVOT && place != static_cast<int>(threadIdx.x);
    if (moves)
        s.store().row_at[place] = row;
    for (int first = 0; first <= col; first += STRIP_OF<T>) {
#pragma unroll
        for (int j = 0; j < STRIP_OF<T>; j++)
            held[j] = moves ? s.factor(threadIdx.x, first + j) : 0;
        __syncthreads();
#pragma unroll
        for (int j = 0; j < STRIP_OF<T>; j++)
            if (moves)
                s.factor(place, first + j) = held[j];
    }
    __syncthreads();
}

template <typename T>
__device__ bool factor_strip(const BlockSystem<T> &s, int col) {
    T entries[STRIP_OF<T>];
    int place = NO_PIVOT;
    load_strip(s, col, entries);
    update_strip(s, col, entries);
    if (!pivot_columns<STRIP_OF<T>>(s, col, entries, place) ||
        !pivot_columns<STRIP_OF<T> / 2>(s, col, entries, place))
        return false;
    move_rows(s, col, place, entries);
    return true;
}

// Fills in the determinant, whose sign stays 0 if the matrix is singular.
template <typename T>
__device__ void scale_and_factor(const BlockSystem<T> &s, solve_report &report) {
    scale_rows(s);
    scale_cols(s);
    int end = STRIP_OF<T> < WARP ? blockDim.x : s.n; // the padding may have a strip to itself
    for (int col = 0; col < end; col += STRIP_OF<T>)
        if (!factor_strip(s, col))
            return;
    Wide<T> pivot = s.factor(threadIdx.x, threadIdx.x);
    bool odd = is_negative(pivot);
    for (unsigned i = 0; i < threadIdx.x; i++)
        odd ^= s.store().row_at[i] > s.store().row_at[threadIdx.x];
    report.det_sign = __syncthreads_count(odd) % 2 ? -1 : 1;
    if constexpr (IS_COMPLEX<T>)
        turn_sign(report, block_reduce(
                              sign_of(pivot), [](Wide<T> z) { return group_product<WARP>(z); }, Wide<T>{1}));
    report.log_abs_det =
        block_sum(log(magnitude_of(pivot))) -
        block_sum(s.store().row_exponents[threadIdx.x] + s.store().col_exponents[threadIdx.x]) * LOG_OF_TWO;
}
