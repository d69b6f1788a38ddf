// Triangular solves in float64 with many right-hand sides, one launch for up to 512 rows.
//
// A block owns 8 or 16 columns, and a warp 32 rows of those, as tensor-core accumulators. In turn each warp
// solves its diagonal tile by substitution, a column to a lane, and the warps below it subtract their
// multiples. Speed: the latency of those turns for few columns, and reading the triangle from L2 for many.
#include "cuda/elim/strip.cuh"
#include "cuda/kernels.cuh"

#include <utility>

namespace {

constexpr int MOST_ORDER = 512;
constexpr int FRAGMENT = 8; // rows and columns of one tensor-core product, whose depth is 4
constexpr int DOWN = WARP / FRAGMENT;

// Lane 4i + k brings a[i][k] and b[k][i], and holds c[i][2k] and c[i][2k + 1].
__device__ void multiply_add([[maybe_unused]] double (&c)[2], [[maybe_unused]] double a,
                             [[maybe_unused]] double b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(c[0]), "+d"(c[1])
        : "d"(a), "d"(b));
#endif
}

// An upper triangle is a lower one, read from its last entry backwards.
struct LowerSystem {
    const double *corner;
    int64_t down;
    int across, order;
    bool unit;
    matrix x;

    __device__ const double *row(int i) const {
        return corner + min(i, order - 1) * down;
    }
};

template <int COLS>
struct alignas(16) Tiles {
    double diagonal[2][STRIP][STRIP]; // by columns, with rows divided by their pivots
    double reciprocals[2][STRIP];
    double solved[2][STRIP][COLS + 4];
};

template <int COLS>
struct Rows {
    double sums[DOWN][COLS / FRAGMENT][2];

    template <typename Visit>
    __device__ void for_each(Visit visit) {
#pragma unroll
        for (int k = 0; k < DOWN * COLS / 4; k++)
            visit(k % DOWN * FRAGMENT + lane_id() / 4,
                  k / DOWN / 2 * FRAGMENT + lane_id() % 4 * 2 + k / DOWN % 2,
                  sums[k % DOWN][k / DOWN / 2][k / DOWN % 2]);
    }
};

// By one warp, a turn ahead.
template <int COLS>
__device__ void fetch_diagonal(const LowerSystem &s, Tiles<COLS> &tiles, int turn) {
    int first = turn * STRIP;
    bool inside = first + lane_id() < s.order;
    const double *row = s.row(first + lane_id()) + first * s.across;
    double reciprocal = s.unit || !inside ? 1 : 1 / row[lane_id() * s.across];
    tiles.reciprocals[turn % 2][lane_id()] = reciprocal;
#pragma unroll
    for (int k = 0; k < STRIP; k++)
        tiles.diagonal[turn % 2][k][lane_id()] =
            inside && k < lane_id() ? __ldg(&row[k * s.across]) * reciprocal : 0;
}

template <int COLS>
__device__ void solve_diagonal(Tiles<COLS> &tiles, Rows<COLS> &rows, int turn) {
    double(*solved)[COLS + 4] = tiles.solved[turn % 2];
    rows.for_each([&](int i, int j, double sum) { solved[i][j] = sum * tiles.reciprocals[turn % 2][i]; });
    __syncwarp();
    if (lane_id() >= COLS)
        return;
    double x[STRIP];
#pragma unroll
    for (int i = 0; i < STRIP; i++)
        x[i] = solved[i][lane_id()];
    solve_unit_lower(x, tiles.diagonal[turn % 2]);
#pragma unroll
    for (int i = 0; i < STRIP; i++)
        solved[i][lane_id()] = x[i];
}

template <int COLS>
__global__ void __launch_bounds__(MOST_ORDER) solve_slab(LowerSystem s) {
    __shared__ Tiles<COLS> tiles;
    int first = warp_id() * STRIP;
    int64_t first_col = int64_t{blockIdx.x} * COLS;
    Rows<COLS> rows;
    rows.for_each([&](int i, int j, double &sum) {
        sum = first + i < s.order && first_col + j < s.x.cols ? at<double>(s.x, first + i, first_col + j) : 0;
    });
    if (warp_id() < 2)
        fetch_diagonal(s, tiles, warp_id());
    __syncwarp();
    for (int turn = 0; turn < warp_id(); turn++) {
        double left[DOWN][STRIP / 4];
#pragma unroll
        for (int k = 0; k < DOWN * STRIP / 4; k++)
            left[k % DOWN][k / DOWN] = __ldg(s.row(first + k % DOWN * FRAGMENT + lane_id() / 4) +
                                             (turn * STRIP + k / DOWN * 4 + lane_id() % 4) * s.across);
        block_barrier();
#pragma unroll
        for (int k = 0; k < COLS / FRAGMENT * STRIP / 4; k++) {
            int depth = k / (COLS / FRAGMENT);
            int across = k % (COLS / FRAGMENT);
            double solved =
                -tiles.solved[turn % 2][depth * 4 + lane_id() % 4][across * FRAGMENT + lane_id() / 4];
#pragma unroll
            for (int down = 0; down < DOWN; down++)
                multiply_add(rows.sums[down][across], left[down][depth], solved);
        }
        if (warp_id() == turn + 2)
            fetch_diagonal(s, tiles, warp_id());
        __syncwarp();
    }
    solve_diagonal(tiles, rows, warp_id());
    __syncwarp();
    rows.for_each([&](int i, int j, double &sum) { sum = tiles.solved[warp_id() % 2][i][j]; });
    block_barrier();
    rows.for_each([&](int i, int j, double sum) {
        if (first + i < s.order && first_col + j < s.x.cols)
            at<double>(s.x, first + i, first_col + j) = sum;
    });
    for (int turn = warp_id() + 1; turn < static_cast<int>(blockDim.x) / WARP; turn++)
        block_barrier();
}

void solve_leaf(backend *backend, bool lower, matrix factors, matrix x) {
    int n = static_cast<int>(x.rows);
    LowerSystem s = {static_cast<double *>(factors.data), factors.stride, 1, n, lower, x};
    if (!lower) {
        s = {s.corner + (n - 1) * (factors.stride + 1), -factors.stride, -1, n, lower, x};
        s.x.data = matrix_row(x, n - 1);
        s.x.stride = -x.stride;
    }
    int threads = static_cast<int>(round_up(n, WARP));
    if (x.cols <= FRAGMENT * device_of(backend).multiprocessors)
        launch(backend, "solve_slab", solve_slab<FRAGMENT>, {ceil_div(x.cols, FRAGMENT), threads}, s);
    else
        launch(backend, "solve_slab", solve_slab<2 * FRAGMENT>, {ceil_div(x.cols, 2 * FRAGMENT), threads}, s);
}

} // namespace

// Larger triangles are halved, so that matrix products do most of the work.
void gpu_solve_wide(backend *backend, bool lower, matrix factors, matrix x) {
    int64_t leaf = x.cols <= TRIANGLE_FEW_COLS ? MOST_ORDER : TRIANGLE_WIDE_LEAF;
    if (x.rows <= leaf) {
        solve_leaf(backend, lower, factors, x);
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
