// Factoring a real or complex panel in place, with two launches per strip of columns and one wait at the end.
// Rows never move; pivot rows are marked. In a panel too large for L2, a strip updates only its group of
// strips, and one deeper product per group updates the rest.
#include "cuda/elim/real_update.cuh"
#include "cuda/kernels.cuh"

#include <cinttypes>

namespace {

using namespace real_panel;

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
    gpu_multiply(backend, PRODUCT_SUBTRACT, matrix_cols(m, panel.group_end, upper.cols),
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

// Without a kernel if the rows do not fit one cluster.
template <typename T, int ROWS>
StripLaunch<T> cluster_launch(backend *backend, int64_t rows, int64_t threads) {
    int64_t fewest = ceil_div(rows, ROWS * threads);
    if (!device_of(backend).is_hopper || fewest > MOST_CLUSTER_BLOCKS)
        return {};
    StripLaunch<T> strip = strip_launch<T, STRIP_OF<T>, ROWS, ClusterElection<T>>(
        rows, clamp_size(ceil_div(rows, CLUSTER_STRIP_ROWS), fewest, MOST_CLUSTER_BLOCKS), Cohort::CLUSTER);
    return cluster_fits(backend, reinterpret_cast<const void *>(strip.kernel), strip.grid) ? strip
                                                                                           : StripLaunch<T>{};
}

// The fewer the blocks, and the closer together, the faster they elect.
template <typename T>
StripLaunch<T> choose_strip_launch(backend *backend, int64_t rows) {
    constexpr int NARROW = STRIP_OF<T> / 4;
    const Device &device = device_of(backend);
    int64_t ballot_bytes =
        device.is_hopper ? sizeof(Ballots<T, ClusterElection<T>>) : sizeof(Ballots<T, GridElection<T>>);
    int64_t fitting = (device.shared_bytes - ballot_bytes - KIB) / (4 * (NARROW + 1) * int64_t{sizeof(T)});
    int64_t threads = min_size(STRIP_THREADS, fitting / WARP * WARP);
    int64_t fewest = ceil_div(rows, threads);
    if (rows <= min_size(LONE_STRIP_ROWS, threads))
        return strip_launch<T, STRIP_OF<T>, 1, LoneElection<T>>(rows, 1, Cohort::NONE);
    if (StripLaunch<T> strip = cluster_launch<T, 1>(backend, rows, threads); strip.kernel)
        return strip;
    if constexpr (sizeof(T) == 4) // which has the registers for it
        if (StripLaunch<T> strip = cluster_launch<T, 2>(backend, rows, threads); strip.kernel)
            return strip;
    if (fewest <= device.multiprocessors)
        return strip_launch<T, STRIP_OF<T>, 1, GridElection<T>>(rows, fewest, Cohort::GRID);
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
    with_number_type(panel.type, [&](auto zero) { factor<decltype(zero)>(backend, panel, row_of_col); });
}
