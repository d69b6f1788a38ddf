// Multiplying a block's vectors by the inverse of its factors. Speed: for few vectors, the latency of two
// products and a barrier for every 16 rows; for many, the loads of the tiles.
#pragma once

#include "cuda/elim/batch/system.cuh"

template <typename T>
constexpr int SLAB = 8 / PARTS_OF<T>; // vectors in a tile

template <typename T>
struct Vectors {
    T *data;
    int width;

    __device__ T &operator()(int i, int j) const {
        return (data + i * width)[j];
    }
};

// TILE rows of a slab of vectors.
template <typename T>
struct SlabTile {
    static constexpr int PARTS = PARTS_OF<T>;
    Part<T> *own;           // this lane's first sum, in the vectors' first row
    const Part<T> *factors; // and the first that it multiplies by
    int stride;             // in bytes
    alignas(16) Part<T> sums[1][2][2];

    __device__ SlabTile(Vectors<T> y, int slab) : stride(y.width * sizeof(T)) {
        own = rows_down(parts_of(y.data) + (8 * slab + 2 * quad_lane()), quad_id(), stride);
        factors = rows_down(parts_of(y.data) + (8 * slab + (quad_id() ^ quad_lane() % PARTS)),
                            quad_lane() / PARTS, stride);
    }
    __device__ void move_on(int slabs) {
        own += 8 * slabs;
        factors += 8 * slabs;
    }
    __device__ void load(int row) {
        copy_aligned<2>(sums[0][0], rows_down(own, row, stride));
        copy_aligned<2>(sums[0][1], rows_down(own, row + 8, stride));
    }
    __device__ void store(int row) const {
        copy_aligned<2>(rows_down(own, row, stride), sums[0][0]);
        copy_aligned<2>(rows_down(own, row + 8, stride), sums[0][1]);
    }

    // With the slab's TILE rows from `first` on.
    template <bool SUBTRACTS>
    __device__ void add_product(const Left<Part<T>> (&left)[PARTS], int first) {
        const Part<T> *from = rows_down(factors, first, stride);
        Part<T> right[PARTS][4][1];
#pragma unroll
        for (int k = 0; k < 4 * PARTS; k++)
            right[k / 4][k % 4][0] = *rows_down(from, 4 * k / PARTS, stride);
        keep_loads_above();
#pragma unroll
        for (int k = 0; k < 4 * PARTS; k++) {
            Part<T> factor = negated_factor(right[k / 4][k % 4][0], quad_lane() % PARTS, quad_id() % PARTS);
            right[k / 4][k % 4][0] = SUBTRACTS ? factor : -factor;
        }
#pragma unroll
        for (int chunk = 0; chunk < PARTS; chunk++)
            multiply_add(sums, left[chunk], right[chunk]);
    }
};

// The tile at (row, col) of the factors, or of their transpose.
template <bool TRANSPOSED, typename T>
__device__ void load_tile(const BlockSystem<T> &s, int row, int col, Left<Part<T>> (&left)[PARTS_OF<T>]) {
    constexpr int PARTS = PARTS_OF<T>;
    int own = TRANSPOSED ? stored_place(quad_id() * PARTS + quad_lane() % PARTS) : 4 * quad_lane();
    Part<T> *top = rows_down(s.factors + own, TRANSPOSED ? row : col, sizeof(T));
    if constexpr (TRANSPOSED) {
#pragma unroll
        for (int k = 0; k < 4 * PARTS; k++) {
            const Part<T> *from = s.factor_row(col + quad_lane() / PARTS + 4 * k / PARTS, top);
            left[k / 4].rows[0][k % 4] = from[0];
            left[k / 4].rows[1][k % 4] = from[stored_place(8 * PARTS)];
        }
    } else {
        FactorRows<T> rows(s, row);
#pragma unroll
        for (int chunk = 0; chunk < PARTS; chunk++)
            left[chunk] = rows.load(s, top, chunk);
    }
}

// Keeps one of a diagonal tile's two triangles.
template <bool TRANSPOSED, typename Real, int PARTS>
__device__ void keep_triangle(Left<Real> (&left)[PARTS], bool is_lower) {
#pragma unroll
    for (int k = 0; k < 8 * PARTS; k++) {
        int below = quad_id() + k % 2 * 8 - (quad_lane() + k / 2 * 4) / PARTS;
        Real &entry = left[k / 8].rows[k % 2][k / 2 % 4];
        if ((TRANSPOSED ? below < 0 : below > 0) != is_lower)
            entry = below == 0 && quad_lane() % PARTS == 0;
    }
}

// Those that the step after `next` reads, if it is eager: its diagonal tile, and the rest of a column or row.
template <bool TRANSPOSED, typename T>
__device__ void prefetch_tiles(const BlockSystem<T> &s, int next, int stride, int rest) {
#pragma unroll 1
    for (int k = threadIdx.x; k < rest * TILE; k += blockDim.x) {
        int row = next + max(k / TILE, 1) * stride;
        int col = k < TILE ? row : next;
        const Part<T> *line = s.factor_row((TRANSPOSED ? col : row) + k % TILE,
                                           rows_down(s.factors, TRANSPOSED ? row : col, sizeof(T)));
        prefetch(line);
        if (sizeof(T) == 16)
            prefetch(line + TILE);
    }
}

// Subtracts from a tile of rows those from `solved` up to `next`. If it is that one, it is then solved too.
template <bool TRANSPOSED, typename T>
__device__ void substitute_tile(const BlockSystem<T> &s, SlabTile<T> &tile, int row, int solved, int next,
                                int stride) {
    Left<Part<T>> left[PARTS_OF<T>];
    Left<Part<T>> inverse[PARTS_OF<T>];
    if (row == next)
        load_tile<TRANSPOSED>(s, row, row, inverse);
    tile.load(row);
#pragma unroll 1
    for (; solved != next; solved += stride) {
        load_tile<TRANSPOSED>(s, row, solved, left);
        tile.template add_product<true>(left, solved);
    }
    tile.store(row);
    if (row != next)
        return;
    keep_triangle<TRANSPOSED>(inverse, (stride > 0) != TRANSPOSED);
    memset(tile.sums, 0, sizeof tile.sums);
    __syncwarp();
    tile.template add_product<false>(inverse, row);
    tile.store(row);
}

// With S⁻¹, or with its transpose, which is not conjugated. Each slab has some of the warps. In every step
// these subtract the rows that were solved last from all later ones; or, if one has the slab to itself, all
// that are solved from the next. Both add up in the same order.
template <bool TRANSPOSED, typename T>
__device__ void multiply_by_inverse(const BlockSystem<T> &s, Vectors<T> y, int cols) {
    int slabs = (cols + SLAB<T> - 1) / SLAB<T>;
    int team = max(block_warps() / slabs, 1);
    int first_slab = warp_id() / team;
    int member = warp_id() % team;
    bool is_lazy = team == 1 && slabs > 2;
    SlabTile<T> first_tile(y, first_slab);
#pragma unroll 1
    for (int turn = 0; turn < 2; turn++) {
        int stride = turn == 0 ? TILE : -TILE;
        int start = turn == 0 ? 0 : s.size - TILE;
#pragma unroll 1
        for (int next = start, rest = s.size / TILE; rest > 0; next += stride, rest--) {
            if (!s.has_shared_factors && rest > 1)
                prefetch_tiles<TRANSPOSED>(s, next, stride, rest);
            bool takes_all = is_lazy || next == start;
            SlabTile<T> tile = first_tile;
#pragma unroll 1
            for (int slab = first_slab; slab < slabs; slab += block_warps(), tile.move_on(block_warps()))
#pragma unroll 1
                for (int ahead = member; ahead < (takes_all ? 1 : rest); ahead += team)
                    substitute_tile<TRANSPOSED>(s, tile, next + ahead * stride,
                                                takes_all ? start : next - stride, next, stride);
            __syncthreads();
        }
    }
}
