// Pivoting 16 columns of a block's matrix, with each thread's rows in its registers. Speed: the latency of
// one election for each column.
#pragma once

#include "cuda/elim/batch/system.cuh"

// What pivoting a strip leaves in shared memory. Two offers from each warp follow it.
template <typename T>
struct alignas(16) StripStore {
    T lower[TILE][TILE]; // the pivot block's L, by columns
    T upper[TILE][TILE]; // and its U, by rows
    unsigned keys[2][STRIP_WARPS];
    int steps; // that found a pivot

    __device__ Part<T> *offer(int warp, int step) {
        return reinterpret_cast<Part<T> *>(this + 1) + (2 * warp + step % 2) * TILE * PARTS_OF<T>;
    }
};

template <typename T>
__device__ StripStore<T> &strip_store(const BlockSystem<T> &s) {
    return *static_cast<StripStore<T> *>(s.scratch());
}

template <typename T>
__device__ void check_growth(const BlockSystem<T> &s, const T (&entries)[TILE]) {
    auto limit = static_cast<Part<T>>(growth_limit(s.n));
    bool is_past = false;
#pragma unroll
    for (T entry : entries)
        is_past |= !(rough_magnitude(entry) <= limit);
    if (is_past)
        s.found().report.has_grown = true;
}

// The leading 22 bits after the sign, above 10 that make the first of equal rows the best.
template <typename Real>
__device__ unsigned pivot_key(Real x, int slot) {
    auto high = static_cast<unsigned>(bits_of(x) >> (8 * sizeof x - 32));
    return (high << 1 | (BLOCK_SOLVE_ORDER - 1)) ^ slot;
}

// A thread's rows of the strip, as they are stored. A pivot row clears itself, and so loses all later
// elections.
template <typename T>
struct alignas(16) StripRows {
    using Row = Part<T>[TILE * PARTS_OF<T>];
    static constexpr int FREE = -1;
    Row parts[LINES<T>];
    int ranks[LINES<T>];    // among the free rows
    int outcomes[LINES<T>]; // its rank and step when it was taken

    __device__ static int slot(int r) {
        return threadIdx.x * LINES<T> + r;
    }

    __device__ T entry(int r, int j) const {
        return BlockSystem<T>::load(parts[r], j);
    }

    // At least the entries from `first` on.
    __device__ static void copy_from(int first, Part<T> *to, const Part<T> *from) {
        constexpr int PIECE = 16 / sizeof(Part<T>);
#pragma unroll
        for (int place = 0; place < TILE * PARTS_OF<T>; place += PIECE)
            if (stored_place(place + PIECE - 1) >= first * PARTS_OF<T>)
                copy_aligned<PIECE>(to + place, from + place);
    }

    // Every warp offers its best row. Returns the best of their keys.
    __device__ unsigned elect(StripStore<T> &store, int warps, int step) const {
        unsigned keys[LINES<T>];
#pragma unroll
        for (int r = 0; r < LINES<T>; r++)
            keys[r] = pivot_key(
                IS_COMPLEX<T> ? rough_magnitude(entry(r, step)) : parts[r][stored_place(step)], slot(r));
        unsigned best = warp_max(max(keys[0], keys[LINES<T> - 1]));
#pragma unroll
        for (int r = 0; r < LINES<T>; r++)
            if (keys[r] == best)
                copy_from(step, store.offer(warp_id(), step), parts[r]);
        if (warps == 1) {
            __syncwarp();
            return best;
        }
        store.keys[step % 2][warp_id()] = best;
        __barrier_sync_count(1, warps * WARP);
        return warp_max(store.keys[step % 2][min(lane_id(), warps - 1)]);
    }

    __device__ void clear(const Part<T> *offer, int winner, int step) {
        alignas(16) Row pivot_row;
        copy_from(step, pivot_row, offer);
        Divisor<T> divisor(BlockSystem<T>::load(pivot_row, step));
#pragma unroll
        for (int r = 0; r < LINES<T>; r++) {
            outcomes[r] = slot(r) == winner ? ranks[r] * TILE + step : outcomes[r];
            ranks[r] -= winner < slot(r);
            T multiplier = divisor.divide(entry(r, step));
            BlockSystem<T>::store(parts[r], step, multiplier);
#pragma unroll
            for (int j = step + 1; j < TILE; j++) {
                T x = entry(r, j);
                subtract_product(x, multiplier, BlockSystem<T>::load(pivot_row, j));
                BlockSystem<T>::store(parts[r], j, x);
            }
        }
    }
};

// By as many warps as there are rows for. It stops at a pivot that is zero, or too far from 1 to divide by.
// Inlined, it would have too few registers left to overlap its loads.
template <typename T>
__device__ __noinline__ void pivot_strip(BlockSystem<T> s, int first) {
    StripStore<T> &store = strip_store(s);
    Part<T> *columns = s.factors + first * PARTS_OF<T>;
    int height = s.n - first;
    int warps = (height + LINES<T> * WARP - 1) / (LINES<T> * WARP);
    StripRows<T> rows;
    int given_rows[LINES<T>];
#pragma unroll
    for (int r = 0; r < LINES<T>; r++) {
        int slot = rows.ranks[r] = rows.slot(r);
        rows.outcomes[r] = rows.FREE;
        given_rows[r] = s.row_at(first + min(slot, height - 1));
#pragma unroll
        for (int j = 0; j < TILE * PARTS_OF<T>; j++)
            rows.parts[r][j] = 0;
        if (slot < height)
            rows.copy_from(0, rows.parts[r], rows_down(columns, given_rows[r], s.stride));
    }
    int steps = min(height, TILE);
#pragma unroll
    for (int step = 0; step < TILE; step++) {
        if (step == height)
            break;
        bool has_entry = rows.entry(0, step) != 0 || rows.entry(LINES<T> - 1, step) != 0;
        unsigned best = rows.elect(store, warps, step);
        if (best < pivot_key(1 / FARTHEST_DIVISOR<T>, 0) || best > pivot_key(FARTHEST_DIVISOR<T>, 0)) {
            steps = step;
            if (has_entry) // so the matrix is not known to be singular
                s.found().report.has_grown = true;
            break;
        }
        int winner = ~best % BLOCK_SOLVE_ORDER;
        const Part<T> *pivot_row = store.offer(winner / (LINES<T> * WARP), step);
        Part<T> kept = pivot_row[stored_place(threadIdx.x % (TILE * PARTS_OF<T>))];
        rows.clear(pivot_row, winner, step);
        if (threadIdx.x < TILE * PARTS_OF<T>)
            parts_of(store.upper[step])[threadIdx.x] = kept;
    }
    if (threadIdx.x == 0)
        store.steps = steps;
#pragma unroll
    for (int r = 0; r < LINES<T>; r++) {
        int slot = rows.slot(r);
        int step = rows.outcomes[r] % TILE;
        if (rows.outcomes[r] != rows.FREE) {
            s.row_at(first + step) = given_rows[r];
            atomicAdd(&s.found().inversions, rows.outcomes[r] / TILE);
#pragma unroll
            for (int j = 0; j < TILE; j++)
                store.lower[j][step] = rows.entry(r, j);
        } else if (slot < height && steps == TILE) {
            s.row_at(first + TILE + rows.ranks[r]) = given_rows[r];
            rows.copy_from(0, rows_down(columns, given_rows[r], s.stride), rows.parts[r]);
        }
    }
}

// By one warp. Stores the inverses of the pivot block's triangles in its place, which makes every later solve
// a product. That can cost accuracy, but the residuals show it. A lane finds a column of L's or a row of U's,
// whose columns are divided by their pivots, so that it too is a unit triangle.
template <typename T>
__device__ void invert_pivot_block(const BlockSystem<T> &s, int first) {
    StripStore<T> &store = strip_store(s);
    bool is_upper = lane_id() >= TILE;
    int j = lane_id() % TILE;
    auto &triangle = is_upper ? store.upper : store.lower;
    T pivot = j < store.steps ? store.upper[j][j] : T{1};
    T reciprocal = is_upper ? Divisor<T>(pivot).divide(1) : T{1};
    s.pivot(first + j) = pivot;
    T x[TILE];
    int known = is_upper ? min(j + 1, store.steps) : j < store.steps ? j : 0;
#pragma unroll
    for (int k = 0; k < TILE; k++)
        x[k] = triangle[k][j];
#pragma unroll
    for (int k = 0; k < TILE; k++)
        x[k] = k < known ? x[k] : T{0};
    check_growth(s, x);
    __syncwarp();
    if (store.steps < min(s.n - first, TILE))
        return;
#pragma unroll
    for (int k = 0; k < TILE; k++) {
        triangle[k][j] = x[k] * reciprocal;
        x[k] = k == j;
    }
    __syncwarp();
    solve_unit_lower(x, triangle);
    // Both go by way of U's place, since all are then written along the rows.
    __syncwarp();
#pragma unroll
    for (int i = 0; i < TILE; i++)
        if (i + is_upper > j)
            store.upper[is_upper ? j : i][is_upper ? i : j] = x[i] * reciprocal;
    __syncwarp();
    constexpr int PARTS = TILE * PARTS_OF<T>;
    int part = lane_id() % PARTS;
#pragma unroll
    for (int k = 0; k < PARTS / 2; k++) {
        int i = k * WARP / PARTS + lane_id() / PARTS;
        *s.factor_row(first + i, s.factors + (first * PARTS_OF<T> + stored_place(part))) =
            parts_of(store.upper[i])[part];
    }
}
