// Triangular solves with many right-hand sides, one launch for up to 512 rows, or 256 if complex.
//
// A block owns 8 or 16 parts of each row, and a warp a strip of those rows, as tensor-core accumulators. In
// turn each warp solves its diagonal tile by substitution, a column to a lane, and the warps below it
// subtract their multiples. Speed: the latency of those turns for few columns, and reading the triangle from
// L2 for many.
#include "cuda/elim/strip.cuh"
#include "cuda/elim/tile.cuh"
#include "cuda/kernels.cuh"

#include <utility>

namespace {

// An upper triangle is a lower one, read from its last entry backwards.
template <typename T>
struct LowerSystem {
    const T *corner;
    int64_t down;
    int across, order;
    bool unit;
    matrix x;

    __device__ const T *row(int i) const {
        return corner + min(i, order - 1) * down;
    }
};

template <typename T, int ACROSS>
struct alignas(16) Tiles {
    T diagonal[2][STRIP_OF<T>][STRIP_OF<T>]; // by columns, with rows divided by their pivots
    T reciprocals[2][STRIP_OF<T>];
    T solved[2][STRIP_OF<T>][(8 * ACROSS + 4) / PARTS_OF<T>];
};

template <typename T, int ACROSS>
struct Rows {
    static constexpr int DOWN = STRIP_OF<T> / TILE;
    Part<T> sums[DOWN][ACROSS][2][2];

    // visit(row, part of the row, sum)
    template <typename Visit>
    __device__ void for_each(Visit visit) {
#pragma unroll
        for (int k = 0; k < 4 * DOWN * ACROSS; k++)
            visit(k / 4 % DOWN * TILE + k / 2 % 2 * 8 + quad_id(), k / 4 / DOWN * 8 + 2 * quad_lane() + k % 2,
                  sums[k / 4 % DOWN][k / 4 / DOWN][k / 2 % 2][k % 2]);
    }
};

// By one warp, a turn ahead.
template <typename T, int ACROSS>
__device__ void fetch_diagonal(const LowerSystem<T> &s, Tiles<T, ACROSS> &tiles, int turn) {
    int first = turn * STRIP_OF<T>;
    int i = lane_id();
    if (i >= STRIP_OF<T>)
        return;
    bool inside = first + i < s.order;
    const T *row = s.row(first + i) + first * s.across;
    T reciprocal = s.unit || !inside ? 1 : 1 / row[i * s.across];
    tiles.reciprocals[turn % 2][i] = reciprocal;
    T entries[STRIP_OF<T>];
#pragma unroll
    for (int k = 0; k < STRIP_OF<T>; k++)
        entries[k] = inside && k < i ? row[k * s.across] : 0;
#pragma unroll
    for (int k = 0; k < STRIP_OF<T>; k++)
        tiles.diagonal[turn % 2][k][i] = entries[k] * reciprocal;
}

template <typename T, int ACROSS>
__device__ void solve_diagonal(Tiles<T, ACROSS> &tiles, Rows<T, ACROSS> &rows, int turn) {
    auto &solved = tiles.solved[turn % 2];
    rows.for_each([&](int i, int j, Part<T> sum) { parts_of(solved[i])[j] = sum; });
    __syncwarp();
    if (lane_id() >= 8 * ACROSS / PARTS_OF<T>)
        return;
    T x[STRIP_OF<T>];
#pragma unroll
    for (int i = 0; i < STRIP_OF<T>; i++)
        x[i] = solved[i][lane_id()] * tiles.reciprocals[turn % 2][i];
    solve_unit_lower(x, tiles.diagonal[turn % 2]);
#pragma unroll
    for (int i = 0; i < STRIP_OF<T>; i++)
        solved[i][lane_id()] = x[i];
}

// Waits for that turn's rows, and subtracts their multiples.
template <typename T, int ACROSS>
__device__ void take_turn(const LowerSystem<T> &s, const Tiles<T, ACROSS> &tiles, Rows<T, ACROSS> &rows,
                          int turn) {
    constexpr int PARTS = PARTS_OF<T>;
    constexpr int DOWN = Rows<T, ACROSS>::DOWN;
    int part = quad_lane() % PARTS;
    Part<T> left[STRIP / 4][DOWN][2];
#pragma unroll
    for (int k = 0; k < STRIP / 2 * DOWN; k++) {
        int step = k / (2 * DOWN);
        const T *entry = s.row(warp_id() * STRIP_OF<T> + k % (2 * DOWN) * 8 + quad_id()) +
                         (turn * STRIP_OF<T> + (4 * step + quad_lane()) / PARTS) * s.across;
        left[step][k / 2 % DOWN][k % 2] = __ldg(parts_of(entry) + part);
    }
    block_barrier();
#pragma unroll
    for (int step = 0; step < STRIP / 4; step++) {
        const Part<T> *solved = parts_of(tiles.solved[turn % 2][(4 * step + quad_lane()) / PARTS]);
        Part<T> right[ACROSS];
#pragma unroll
        for (int j = 0; j < ACROSS; j++)
            right[j] = negated_factor(solved[8 * j + (quad_id() ^ part)], part, quad_id() % PARTS);
#pragma unroll
        for (int down = 0; down < DOWN; down++)
            multiply_add(rows.sums[down], left[step][down], right);
    }
}

template <typename T, int ACROSS>
__global__ void __launch_bounds__(STRIP_THREADS, 1) solve_slab(LowerSystem<T> s) {
    __shared__ Tiles<T, ACROSS> tiles;
    int first = warp_id() * STRIP_OF<T>;
    int64_t first_part = int64_t{blockIdx.x} * 8 * ACROSS;
    matrix x = matrix_of_parts(s.x);
    Rows<T, ACROSS> rows;
    rows.for_each([&](int i, int j, Part<T> &sum) {
        sum = first + i < s.order && first_part + j < x.cols ? at<Part<T>>(x, first + i, first_part + j) : 0;
    });
    if (warp_id() < 2)
        fetch_diagonal(s, tiles, warp_id());
    __syncwarp();
    for (int turn = 0; turn < warp_id(); turn++) {
        take_turn(s, tiles, rows, turn);
        if (warp_id() == turn + 2)
            fetch_diagonal(s, tiles, warp_id());
        __syncwarp();
    }
    solve_diagonal(tiles, rows, warp_id());
    __syncwarp();
    rows.for_each([&](int i, int j, Part<T> &sum) { sum = parts_of(tiles.solved[warp_id() % 2][i])[j]; });
    block_barrier();
    rows.for_each([&](int i, int j, Part<T> sum) {
        if (first + i < s.order && first_part + j < x.cols)
            at<Part<T>>(x, first + i, first_part + j) = sum;
    });
    for (int turn = warp_id() + 1; turn < static_cast<int>(blockDim.x) / WARP; turn++)
        block_barrier();
}

template <typename T>
void solve_leaf(backend *backend, bool lower, matrix factors, matrix x) {
    int n = static_cast<int>(x.rows);
    LowerSystem<T> s = {static_cast<T *>(factors.data), factors.stride, 1, n, lower, x};
    if (!lower) {
        s = {s.corner + (n - 1) * (factors.stride + 1), -factors.stride, -1, n, lower, x};
        s.x.data = matrix_row(x, n - 1);
        s.x.stride = -x.stride;
    }
    int threads = static_cast<int>(ceil_div(n, STRIP_OF<T>) * WARP);
    int64_t slabs = ceil_div(x.cols * PARTS_OF<T>, 8);
    if (slabs <= device_of(backend).multiprocessors)
        launch(backend, "solve_slab", solve_slab<T, 1>, {slabs, threads}, s);
    else
        launch(backend, "solve_slab", solve_slab<T, 2>, {ceil_div(slabs, 2), threads}, s);
}

} // namespace

// Larger triangles are halved, so that matrix products do most of the work.
void gpu_solve_wide(backend *backend, bool lower, matrix factors, matrix x) {
    int64_t leaf = x.cols <= TRIANGLE_FEW_COLS ? STRIP_THREADS / dtype_parts(x.type) : TRIANGLE_WIDE_LEAF;
    if (x.rows <= leaf) {
        with_number_type(x.type, [&](auto zero) { solve_leaf<decltype(zero)>(backend, lower, factors, x); });
        return;
    }
    int64_t half = round_up(x.rows / 2, leaf);
    tile early = {0, 0, half};
    tile late = {half, 0, x.rows - half};
    if (!lower)
        std::swap(early, late);
    gpu_solve_wide(backend, lower, matrix_block(factors, early.row, early.row, early.rows, early.rows),
                   matrix_rows(x, early.row, early.rows));
    gpu_multiply(backend, PRODUCT_SUBTRACT, matrix_rows(x, late.row, late.rows),
                 matrix_block(factors, late.row, early.row, late.rows, early.rows),
                 matrix_rows(x, early.row, early.rows));
    gpu_solve_wide(backend, lower, matrix_block(factors, late.row, late.row, late.rows, late.rows),
                   matrix_rows(x, late.row, late.rows));
}
