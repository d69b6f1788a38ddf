// Crout's LU factorization by one block, 16 columns at a time. Tiles bring a strip of columns up to date, it
// is pivoted, and tiles and a small substitution finish its pivot rows. So each entry is written only twice.
// Speed: reading the factors so far.
#pragma once

#include "cuda/elim/batch/strip.cuh"

// A tile of the matrix, whose columns are in their stored order.
template <typename T>
struct FactorTile {
    static constexpr int PARTS = PARTS_OF<T>;
    int row, col;
    Part<T> sums[2 * PARTS][2][2];

    // This lane's k-th of the 16 parts from `chunk` on.
    __device__ Part<T> &sum(int half, int chunk, int k) {
        return sums[2 * chunk + k % 2][half][k / 2];
    }

    __device__ void load(const BlockSystem<T> &s) {
        int n = s.n;
        int first = col * PARTS + quad_lane();
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int i = s.row_at(row + 8 * half + quad_id());
            const Part<T> *from = parts_of(s.given + i * n) + first;
            int inside = i < n ? n * PARTS - first : 0;
#pragma unroll
            for (int k = 0; k < 4 * PARTS; k++)
                sum(half, k / 4, k % 4) = 4 * k < inside ? from[4 * k] : 0;
        }
    }

    // Neither product can overflow, and only the second rounds.
    __device__ void scale(const BlockSystem<T> &s) {
        const Part<T> *col_scales = &s.col_scale(col + quad_lane() / PARTS);
#pragma unroll
        for (int half = 0; half < 2; half++) {
            Part<T> row_scale = s.row_scale(s.row_at(row + 8 * half + quad_id()));
#pragma unroll
            for (int k = 0; k < 4 * PARTS; k++)
                sum(half, k / 4, k % 4) = sum(half, k / 4, k % 4) * col_scales[4 * k / PARTS] * row_scale;
        }
    }

    // For so many times 16 parts of the depth, from `first` on.
    template <int CHUNKS>
    __device__ void subtract_product(const BlockSystem<T> &s, FactorRows<T> rows, int first) {
        int part = quad_lane() % PARTS;
        Part<T> *across = s.factors + (col * PARTS + (2 * quad_id() ^ 4 * part));
        int k_row = (first + quad_lane()) / PARTS;
        Left<Part<T>> left[CHUNKS];
        alignas(16) Part<T> right[CHUNKS][4][2 * PARTS];
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk++)
            left[chunk] = rows.load(s, s.factors + (first + 4 * quad_lane()), chunk);
#pragma unroll
        for (int k = 0; k < 4 * CHUNKS * PARTS; k++)
            copy_aligned<2>(&right[k / PARTS / 4][k / PARTS % 4][k % PARTS * 2],
                            s.factor_row(k_row + k / PARTS * 4 / PARTS, across) + k % PARTS * TILE);
        keep_loads_above();
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
#pragma unroll
            for (int k = 0; k < 8 * PARTS; k++) {
                Part<T> &factor = right[chunk][k % 4][k / 4];
                factor = negated_factor(factor, part, quad_id() / 2 % PARTS);
            }
            multiply_add(sums, left[chunk], right[chunk]);
        }
    }

    __device__ void store(const BlockSystem<T> &s) {
#pragma unroll
        for (int k = 0; k < 2 * PARTS; k++) {
            alignas(16) Part<T> parts[4];
#pragma unroll
            for (int j = 0; j < 4; j++)
                parts[j] = sum(k / PARTS, k % PARTS, j);
            copy_aligned<4>(
                s.factor_row(row + k / PARTS * 8 + quad_id(), s.factors + (col * PARTS + 4 * quad_lane())) +
                    k % PARTS * TILE,
                parts);
        }
    }
};

// The tiles from the diagonal one at `first` down, or those right of it.
template <typename T>
__device__ void update_tiles(const BlockSystem<T> &s, int first, bool goes_down) {
    for (int at = first + (warp_id() + !goes_down) * TILE; at < s.size; at += block_warps() * TILE) {
        FactorTile<T> tile = {goes_down ? at : first, goes_down ? first : at};
        tile.load(s);
        tile.scale(s);
        FactorRows<T> rows(s, tile.row);
        constexpr int CHUNKS = sizeof(T) <= 8 ? 2 : 1;
        int odd = first * PARTS_OF<T> % (CHUNKS * TILE);
        if (!IS_COMPLEX<T> && odd)
            tile.template subtract_product<1>(s, rows, 0);
#pragma unroll 1
        for (int part = odd; part < first * PARTS_OF<T>; part += CHUNKS * TILE)
            tile.template subtract_product<CHUNKS>(s, rows, part);
        tile.store(s);
    }
}

// A thread takes a column of them.
template <typename T>
__device__ void finish_pivot_rows(const BlockSystem<T> &s, int first) {
    for (int j = first + TILE + threadIdx.x; j < s.n; j += blockDim.x) {
        Part<T> *column = s.factors + stored_place(j * PARTS_OF<T>);
        T x[TILE];
#pragma unroll
        for (int i = 0; i < TILE; i++)
            x[i] = s.load(s.factor_row(first + i, column), 0);
        solve_unit_lower(x, strip_store(s).lower);
        check_growth(s, x);
#pragma unroll
        for (int i = 1; i < TILE; i++)
            s.store(s.factor_row(first + i, column), 0, x[i]);
    }
}

// Returns false at a column without a pivot.
template <typename T>
__device__ bool factor_system(const BlockSystem<T> &s) {
#pragma unroll 1
    for (int turn = 0; turn < 2 * s.size / TILE; turn++) {
        int first = turn / 2 * TILE;
        int height = s.n - first;
        bool goes_down = turn % 2 == 0;
        bool has_stopped = !goes_down && strip_store(s).steps < min(height, TILE);
        if (!goes_down && warp_id() == block_warps() - 1)
            invert_pivot_block(s, first);
        if (has_stopped)
            return false;
        update_tiles(s, first, goes_down);
        __syncthreads();
        if (!goes_down)
            finish_pivot_rows(s, first);
        else if (warp_id() * WARP * LINES<T> < height)
            pivot_strip(s, first);
        __syncthreads();
    }
    return true;
}

// By one warp.
template <typename T>
__device__ void find_determinant(const BlockSystem<T> &s) {
    double log_sum = 0;
    int exponents = 0;
    int negatives = 0;
    Wide<T> turn = 1;
    for (int i = lane_id(); i < s.n; i += WARP) {
        Wide<T> pivot = s.pivot(i);
        log_sum += log(magnitude_of(pivot));
        exponents += ilogb(s.row_scale(i)) + ilogb(s.col_scale(i));
        negatives += is_negative(pivot);
        if constexpr (IS_COMPLEX<T>)
            turn *= sign_of(pivot);
    }
    log_sum = warp_sum(log_sum) - warp_sum(exponents) * LOG_OF_TWO;
    negatives = warp_sum(negatives) + s.found().inversions;
    if constexpr (IS_COMPLEX<T>)
        turn = group_product<WARP>(turn);
    if (lane_id() != 0)
        return;
    solve_report &report = s.found().report;
    report.log_abs_det = log_sum;
    report.det_sign = negatives % 2 ? -1 : 1;
    if constexpr (IS_COMPLEX<T>)
        turn_sign(report, turn);
}
