// Factoring a real panel in place, with two launches per strip of columns and one wait at the end. Rows never
// move; pivot rows are marked.
//
// pivot_strip is persistent. A thread owns a row of the strip, in registers, or four rows of a narrower strip
// if the GPU has too few threads. Speed: the latency of one election per column.
//
// update_right clears the strip's multipliers out of the columns right of it. A block owns 64 columns of a
// band of rows, and a thread 4 × 4 entries at a time. Speed: memory. So in a panel too large for L2 it stops
// at the end of a group of strips, and one deeper product per group updates the rest.
#include "cuda/elim/election.cuh"
#include "cuda/kernels.cuh"

#include <cinttypes>

namespace {

template <typename T>
struct Panel {
    matrix m;
    int col, cols;       // the strip
    int group_end;       // the strip updates the columns before this one
    int32_t *col_of_row; // NO_PIVOT for rows that are still free
    int32_t *row_of_col;
    T *upper; // m.cols × m.cols: U, right of each row's strip, until the raw rows are no longer read
    uint64_t *mailbox;
};

template <typename T, int WIDTH, int ROWS>
struct Band {
    T entries[ROWS][WIDTH];
    bool is_free[ROWS];
    T (*tile)[WIDTH + 1]; // the block's rows, as they are loaded and as they will be stored
    int first;

    __device__ int local_row(int r) const {
        return threadIdx.x + r * blockDim.x;
    }

    __device__ void load(const Panel<T> &panel) {
        int top = threadIdx.x / WIDTH;
        int j = threadIdx.x % WIDTH;
        int step = blockDim.x / WIDTH;
        int rows = j < panel.cols ? static_cast<int>(panel.m.rows) - first : 0;
        const T *from = &at<T>(panel.m, first + top, panel.col + j);
#pragma unroll
        for (int k = 0; k < ROWS * WIDTH; k++, from += step * panel.m.stride)
            entries[k / WIDTH][k % WIDTH] = top + k * step < rows ? *from : T{0};
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            is_free[r] =
                first + local_row(r) < panel.m.rows && panel.col_of_row[first + local_row(r)] == NO_PIVOT;
#pragma unroll
        for (int k = 0; k < ROWS * WIDTH; k++)
            tile[top + k * step][j] = entries[k / WIDTH][k % WIDTH];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < ROWS * WIDTH; k++)
            entries[k / WIDTH][k % WIDTH] = is_free[k / WIDTH] ? tile[local_row(k / WIDTH)][k % WIDTH] : 0;
    }

    __device__ void store(const Panel<T> &panel) {
        int j = threadIdx.x % WIDTH;
        int rows = j < panel.cols ? static_cast<int>(min_size(panel.m.rows - first, ROWS * blockDim.x)) : 0;
        __syncthreads();
#pragma unroll 8
        for (int i = threadIdx.x / WIDTH; i < rows; i += blockDim.x / WIDTH)
            at<T>(panel.m, first + i, panel.col + j) = tile[i][j];
    }

    struct Choice {
        unsigned strength;
        int r; // of this thread's rows, the one that its warp offers, or ROWS
    };

    __device__ Choice choose() const {
        Choice choice = {0, 0};
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            unsigned own = is_free[r] ? strength_of(entries[r][0]) : 0;
            choice = own > choice.strength ? Choice{own, r} : choice;
        }
        choice.r = strongest_lane(choice.strength) == lane_id() ? choice.r : ROWS;
        return choice;
    }
};

template <typename T, typename Election>
struct Ballots {
    Election election;
    Offer<T> of_warps[2][STRIP_WARPS];
    int winners[STRIP];
};

// Only the first LIVE entries of a row still belong to the strip.
template <int LIVE, typename T, int WIDTH, int ROWS, typename Election>
__device__ void pivot_columns(const Panel<T> &panel, Band<T, WIDTH, ROWS> &band,
                              Ballots<T, Election> &ballots, int end) {
    auto choice = band.choose();
#pragma unroll 1
    for (int step = WIDTH - LIVE; step < min(end, panel.cols); step++) {
        Offer<T> *offers = ballots.of_warps[step % 2];
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            if (r == choice.r)
                make_offer<LIVE>(offers[warp_id()], band.entries[r], choice.strength,
                                 band.first + band.local_row(r));
        __syncthreads();
        const Offer<T> &pivot = ballots.election.winner(best_offer(offers, blockDim.x / WARP), step,
                                                        panel.col + step, panel.mailbox);
        int pivot_row = pivot.strength ? pivot.row : NO_PIVOT;
        T kept[ROWS];
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            band.is_free[r] &= band.first + band.local_row(r) != pivot_row;
            kept[r] = clear_and_shift<LIVE>(band.entries[r], pivot, band.is_free[r]);
        }
        choice = band.choose(); // here, where it overlaps the other entries' arithmetic
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            band.tile[band.local_row(r)][step] = kept[r];
        if (threadIdx.x == 0)
            ballots.winners[step] = pivot_row;
    }
}

template <typename T, int WIDTH, int ROWS, typename Election>
__global__ void __launch_bounds__(STRIP_THREADS) pivot_strip(Panel<T> panel) {
    __shared__ Ballots<T, Election> shared;
    Ballots<T, Election> &ballots = keep_address(shared);
    Band<T, WIDTH, ROWS> band;
    band.tile = dynamic_shared<T[WIDTH + 1]>();
    band.first = blockIdx.x * blockDim.x * ROWS;
    ballots.election.open();
    await_previous_kernel();
    band.load(panel);
    pivot_columns<WIDTH>(panel, band, ballots, WIDTH / 2);
    pivot_columns<WIDTH / 2>(panel, band, ballots, WIDTH);
    admit_next_kernel();
    band.store(panel);
    if (grid_thread() < panel.cols) {
        int row = ballots.winners[threadIdx.x];
        panel.row_of_col[panel.col + threadIdx.x] = row;
        if (row != NO_PIVOT)
            panel.col_of_row[row] = panel.col + threadIdx.x;
    }
    ballots.election.close();
}

constexpr int EDGE = 64;
constexpr int SQUARE = 4;
constexpr int SIDE = EDGE / SQUARE;
constexpr int UPDATE_THREADS = SIDE * SIDE;
constexpr int UPDATE_WARPS = UPDATE_THREADS / WARP;

template <typename T>
struct alignas(16) UpdateTiles {
    T lower[STRIP][STRIP];
    T upper[STRIP][EDGE];
    T multipliers[EDGE][STRIP + 2];
};

// Every block solves its columns of the pivot rows for itself, which saves a launch.
template <typename T>
__device__ void solve_pivot_rows(const Panel<T> &panel, UpdateTiles<T> &tiles, int64_t first_col,
                                 bool keeps) {
    int row_of_lane = lane_id() < panel.cols ? panel.row_of_col[panel.col + lane_id()] : NO_PIVOT;
#pragma unroll
    for (int pass = 0; pass < STRIP / UPDATE_WARPS; pass++) {
        int k = pass * UPDATE_WARPS + warp_id();
        int row = __shfl_sync(ALL_LANES, row_of_lane, k);
        tiles.lower[k][lane_id()] =
            row_of_lane != NO_PIVOT && k < lane_id() ? at<T>(panel.m, row_of_lane, panel.col + k) : T{0};
#pragma unroll
        for (int half = 0; half < EDGE / WARP; half++) {
            int j = half * WARP + lane_id();
            tiles.upper[k][j] = row != NO_PIVOT && first_col + j < panel.group_end
                                    ? at<T>(panel.m, row, first_col + j)
                                    : T{0};
        }
    }
    __syncthreads();
    if (threadIdx.x >= EDGE)
        return;
    T x[STRIP];
#pragma unroll
    for (int k = 0; k < STRIP; k++)
        x[k] = tiles.upper[k][threadIdx.x];
    solve_unit_lower(x, tiles.lower);
    int64_t col = first_col + threadIdx.x;
#pragma unroll
    for (int k = 0; k < STRIP; k++) {
        tiles.upper[k][threadIdx.x] = x[k];
        if (keeps && k < panel.cols && col < panel.group_end)
            panel.upper[(panel.col + k) * panel.m.cols + col] = x[k];
    }
}

template <typename T>
__device__ void update_square(const Panel<T> &panel, UpdateTiles<T> &tiles, int64_t first_row,
                              int64_t first_col) {
    int top = threadIdx.x / SIDE * SQUARE;
    int left = threadIdx.x % SIDE;
    T sums[SQUARE][SQUARE];
    T multipliers[EDGE / UPDATE_WARPS];
    bool is_free[SQUARE];
#pragma unroll
    for (int pass = 0; pass < EDGE / UPDATE_WARPS; pass++) {
        int64_t row = first_row + pass * UPDATE_WARPS + warp_id();
        multipliers[pass] =
            row < panel.m.rows && lane_id() < panel.cols ? at<T>(panel.m, row, panel.col + lane_id()) : T{0};
    }
#pragma unroll
    for (int i = 0; i < SQUARE; i++) {
        int64_t row = first_row + top + i;
        is_free[i] = row < panel.m.rows && panel.col_of_row[row] == NO_PIVOT;
#pragma unroll
        for (int j = 0; j < SQUARE; j++) {
            int64_t col = first_col + left + j * SIDE;
            sums[i][j] = row < panel.m.rows && col < panel.group_end ? at<T>(panel.m, row, col) : T{0};
        }
    }
    __syncthreads();
#pragma unroll
    for (int pass = 0; pass < EDGE / UPDATE_WARPS; pass++)
        tiles.multipliers[pass * UPDATE_WARPS + warp_id()][lane_id()] = multipliers[pass];
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < STRIP; k++)
#pragma unroll
        for (int entry = 0; entry < SQUARE * SQUARE; entry++)
            sums[entry / SQUARE][entry % SQUARE] -=
                tiles.multipliers[top + entry / SQUARE][k] * tiles.upper[k][left + entry % SQUARE * SIDE];
#pragma unroll
    for (int entry = 0; entry < SQUARE * SQUARE; entry++) {
        int64_t col = first_col + left + entry % SQUARE * SIDE;
        if (is_free[entry / SQUARE] && col < panel.group_end)
            at<T>(panel.m, first_row + top + entry / SQUARE, col) = sums[entry / SQUARE][entry % SQUARE];
    }
}

template <typename T>
__global__ void __launch_bounds__(UPDATE_THREADS, 2)
    update_right(Panel<T> panel, int col_blocks, int band_rows) {
    __shared__ UpdateTiles<T> tiles;
    int64_t first_col = panel.col + panel.cols + blockIdx.x % col_blocks * EDGE;
    int64_t first_row = int64_t{blockIdx.x / col_blocks} * band_rows;
    await_previous_kernel();
    admit_next_kernel();
    solve_pivot_rows(panel, tiles, first_col, first_row == 0);
    for (int64_t row = first_row; row < min_size(first_row + band_rows, panel.m.rows); row += EDGE)
        update_square(panel, tiles, row, first_col);
}

// Copies a group's pivot rows, from `first` on, to where the triangular solve wants them. A block owns one.
template <typename T>
__global__ void collect_group(Panel<T> panel, int first, T *lower) {
    int k = first + blockIdx.x;
    int row = panel.row_of_col[k];
    for (int j = first + threadIdx.x; j < panel.m.cols; j += blockDim.x) {
        T &place = j < panel.group_end ? lower[blockIdx.x * gridDim.x + j - first]
                                       : panel.upper[k * panel.m.cols + j];
        place = row != NO_PIVOT ? at<T>(panel.m, row, j) : T{0};
    }
}

// Pivot rows are updated like the others, which spoils nothing that finish_panel does not replace.
template <typename T>
void update_beyond_group(backend *backend, const Panel<T> &panel, int first) {
    Scratch scratch(backend);
    int64_t width = panel.group_end - first;
    matrix m = panel.m;
    matrix lower = backend_matrix(backend, m.type, width, width);
    matrix upper = matrix_block(matrix_dense(panel.upper, m.type, m.cols, m.cols), first, panel.group_end,
                                width, m.cols - panel.group_end);
    launch(backend, "collect_group", collect_group<T>, {width, UPDATE_THREADS}, panel, first,
           static_cast<T *>(lower.data));
    gpu_solve_triangle(backend, TRIANGLE_LOWER, lower, upper);
    gpu_multiply(backend, {m.type}, PRODUCT_SUBTRACT, matrix_cols(m, panel.group_end, upper.cols),
                 matrix_cols(m, first, width), upper);
}

// A block owns a pivot row.
template <typename T>
__global__ void finish_panel(Panel<T> panel, int width, int64_t *row_of_col) {
    int k = blockIdx.x;
    int row = panel.row_of_col[k];
    for (int64_t j = (k / width + 1) * width + threadIdx.x; j < panel.m.cols && row != NO_PIVOT;
         j += blockDim.x)
        at<T>(panel.m, row, j) = panel.upper[k * panel.m.cols + j];
    for (int64_t j = threadIdx.x; j < panel.m.cols && k == 0; j += blockDim.x)
        row_of_col[j] = panel.row_of_col[j];
}

template <typename T>
struct StripLaunch {
    void (*kernel)(Panel<T>);
    Grid grid;
    int width;
};

template <typename T, int WIDTH, int ROWS, typename Election>
StripLaunch<T> strip_launch(int64_t rows, int64_t blocks, Cohort cohort) {
    int threads = static_cast<int>(round_up(ceil_div(rows, blocks * ROWS), WARP));
    return {pivot_strip<T, WIDTH, ROWS, Election>,
            {ceil_div(rows, threads * ROWS), threads, threads * ROWS * (WIDTH + 1) * int64_t{sizeof(T)},
             cohort, true},
            WIDTH};
}

// The fewer the blocks, and the closer together, the faster they elect.
template <typename T>
StripLaunch<T> choose_strip_launch(backend *backend, int64_t rows) {
    constexpr int NARROW = STRIP / 4;
    const Device &device = device_of(backend);
    int64_t ballot_bytes =
        device.is_hopper ? sizeof(Ballots<T, ClusterElection<T>>) : sizeof(Ballots<T, GridElection<T>>);
    int64_t fitting = (device.shared_bytes - ballot_bytes - KIB) / (4 * (NARROW + 1) * int64_t{sizeof(T)});
    int64_t threads = min_size(STRIP_THREADS, fitting / WARP * WARP);
    int64_t fewest = ceil_div(rows, threads);
    if (rows <= min_size(LONE_STRIP_ROWS, threads))
        return strip_launch<T, STRIP, 1, LoneElection<T>>(rows, 1, Cohort::NONE);
    if (device.is_hopper && fewest <= MOST_CLUSTER_BLOCKS) {
        StripLaunch<T> strip = strip_launch<T, STRIP, 1, ClusterElection<T>>(
            rows, clamp_size(ceil_div(rows, CLUSTER_STRIP_ROWS), fewest, MOST_CLUSTER_BLOCKS),
            Cohort::CLUSTER);
        if (cluster_fits(backend, reinterpret_cast<const void *>(strip.kernel), strip.grid))
            return strip;
    }
    if (fewest <= device.multiprocessors)
        return strip_launch<T, STRIP, 1, GridElection<T>>(rows, fewest, Cohort::GRID);
    if (fewest > 4 * device.multiprocessors)
        backend_fail(backend, STATUS_TOO_LARGE,
                     "this GPU can pivot among at most %" PRId64 " rows; use more ranks",
                     4 * threads * device.multiprocessors);
    return strip_launch<T, NARROW, 4, GridElection<T>>(rows, ceil_div(fewest, 4), Cohort::GRID);
}

template <typename T>
void factor(backend *backend, matrix m, int64_t *row_of_col) {
    StripLaunch<T> strip = choose_strip_launch<T>(backend, m.rows);
    Scratch scratch(backend);
    Panel<T> panel = {.m = m};
    panel.col_of_row = scratch.filled<int32_t>(m.rows, 0xff);
    panel.row_of_col = scratch.array<int32_t>(m.cols);
    panel.upper = scratch.array<T>(m.cols * m.cols);
    if (strip.grid.cohort == Cohort::GRID)
        panel.mailbox = scratch.filled<uint64_t>(GridElection<T>::mailbox_words(strip.grid.blocks), 0);
    bool is_cached = matrix_bytes(m) <= CACHED_PANEL_BYTES;
    int group = static_cast<int>(is_cached ? m.cols : PANEL_GROUP);
    for (; panel.col < m.cols; panel.col += strip.width) {
        panel.group_end = static_cast<int>(min_size((panel.col / group + 1) * group, m.cols));
        panel.cols = static_cast<int>(min_size(strip.width, m.cols - panel.col));
        launch(backend, "pivot_strip", strip.kernel, strip.grid, panel);
        int64_t col_blocks = ceil_div(panel.group_end - panel.col - panel.cols, EDGE);
        int64_t squares = col_blocks * ceil_div(m.rows, EDGE);
        int64_t band_rows = EDGE * max_size(1, ceil_div(squares, 2 * device_of(backend).multiprocessors));
        launch(backend, "update_right", update_right<T>,
               {col_blocks * ceil_div(m.rows, band_rows), UPDATE_THREADS, 0, Cohort::NONE, true}, panel,
               static_cast<int>(col_blocks), static_cast<int>(band_rows));
        if (col_blocks == 0 && panel.group_end < m.cols)
            update_beyond_group(backend, panel, panel.group_end - group);
    }
    HostResult<int64_t> found(backend, row_of_col, m.cols);
    launch(backend, "finish_panel", finish_panel<T>, {m.cols, UPDATE_THREADS}, panel, strip.width,
           found.data);
}

} // namespace

void gpu_factor_real_panel(backend *backend, matrix panel, int64_t *row_of_col) {
    if (panel.type == DTYPE_F32)
        factor<float>(backend, panel, row_of_col);
    else
        factor<double>(backend, panel, row_of_col);
}
