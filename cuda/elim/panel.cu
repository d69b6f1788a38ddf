// Factoring a panel on the device, in strips of 32 columns: three launches per strip, and one wait per panel.
//
// pivot_strip is persistent. A block owns a band of rows, kept in shared memory if they fit, and a thread
// owns whole rows of the strip. For each column the blocks publish their best row, meet at one grid barrier,
// and all pick the same winner. Rows never move; pivot rows are marked. Speed: that barrier's latency.
//
// Over the reals the strip ends up as L and U, and the columns right of it are updated. Over GF(p) its pivot
// columns end up as the row operations T, and every other column becomes itself, without the pivot rows,
// plus T times those rows. In the end that leaves the inverse of the pivot block.
#include "cuda/elim/pivot.cuh"
#include "cuda/kernels.cuh"

#include <cooperative_groups.h>

namespace {

constexpr int STRIP = PANEL_STRIP;
constexpr int PADDED = STRIP + 1; // so that a warp's rows lie in different banks
constexpr int MOST_THREADS = 1024;
constexpr int NO_PIVOT = -1;
static_assert(STRIP == WARP, "one lane carries each entry of a pivot row");

template <typename T>
struct Offer {
    Bid bid;
    T entries[STRIP];
};

template <typename T>
struct Panel {
    matrix m;
    modulus prime;
    int col, cols;       // the strip
    int32_t *col_of_row; // NO_PIVOT for rows that are still free
    int64_t *row_of_col; // followed by the product of the pivots
    Offer<T> *offers;    // per block, twice: a fast block may publish for the next column
    T *pivot_rows;       // STRIP × m.cols
};

// This block's rows of the strip.
template <typename T>
struct Band {
    T *entries;
    int64_t stride, first, rows;

    __device__ T *row(int64_t i) const {
        return entries + i * stride;
    }
};

template <typename T>
__device__ void copy_band(const Band<T> &to, const Band<T> &from, int cols) {
    for (int64_t i = threadIdx.x / WARP; i < to.rows; i += blockDim.x / WARP)
        if (threadIdx.x % WARP < cols)
            to.row(i)[threadIdx.x % WARP] = from.row(i)[threadIdx.x % WARP];
    __syncthreads();
}

// The first warp gets the block's best bid.
template <typename T>
__device__ Bid block_bid(const Panel<T> &panel, const Band<T> &band, int c) {
    __shared__ Bid warp_bids[MOST_THREADS / WARP];
    Bid bid = {0, 0};
    for (int64_t i = threadIdx.x; i < band.rows; i += blockDim.x)
        if (panel.col_of_row[band.first + i] == NO_PIVOT)
            bid = better(bid, bid_of(band.row(i)[c], band.first + i));
    bid = warp_best(bid);
    if (threadIdx.x % WARP == 0)
        warp_bids[threadIdx.x / WARP] = bid;
    __syncthreads();
    if (threadIdx.x < WARP)
        bid = warp_best(threadIdx.x < blockDim.x / WARP ? warp_bids[threadIdx.x] : Bid{0, 0});
    return bid;
}

// The first warp gets the best bid of all blocks, and each of its lanes one entry of that row.
template <typename T>
__device__ Bid choose_pivot(const Panel<T> &panel, const Band<T> &band, int64_t band_rows, int c, T &entry) {
    Bid bid = block_bid(panel, band, c);
    int lane = threadIdx.x;
    entry = lane < panel.cols && bid.strength ? band.row(bid.row - band.first)[lane] : T{0};
    if (gridDim.x == 1)
        return bid;
    Offer<T> *offers = panel.offers + c % 2 * gridDim.x;
    if (lane < WARP)
        offers[blockIdx.x].entries[lane] = entry;
    if (lane == 0)
        offers[blockIdx.x].bid = bid;
    cooperative_groups::this_grid().sync();
    if (lane < WARP) {
        for (unsigned block = lane; block < gridDim.x; block += WARP)
            bid = better(bid, {__ldcg(&offers[block].bid.strength), __ldcg(&offers[block].bid.row)});
        bid = warp_best(bid);
        entry = __ldcg(&offers[bid.row / band_rows].entries[lane]);
    }
    return bid;
}

// Over GF(p), `pivot` is already divided by its entry c, and holds that entry's inverse in its place.
template <typename T>
__device__ void eliminate_row(const Panel<T> &panel, T *row, const T *pivot, int c, bool is_pivot,
                              bool is_free) {
    if constexpr (is_real<T>) {
        if (!is_free || is_pivot)
            return;
        T multiplier = row[c] /= pivot[c];
        for (int j = c + 1; j < panel.cols; j++)
            row[j] -= multiplier * pivot[j];
    } else {
        T factor = row[c];
        row[c] = 0;
        if (factor == 0)
            return;
        for (int j = 0; j < panel.cols; j++)
            row[j] = is_pivot ? pivot[j] : subtract_product(row[j], factor, pivot[j], panel.prime);
    }
}

template <typename T>
__global__ void __launch_bounds__(MOST_THREADS)
    pivot_strip(Panel<T> panel, int64_t band_rows, bool in_shared) {
    __shared__ T pivot[STRIP];
    __shared__ int64_t pivot_row;
    int64_t first = blockIdx.x * band_rows;
    Band<T> home = {&at<T>(panel.m, first, panel.col), panel.m.stride, first,
                    min_size(band_rows, panel.m.rows - first)};
    Band<T> band = in_shared ? Band<T>{dynamic_shared<T>(), PADDED, first, home.rows} : home;
    if (in_shared)
        copy_band(band, home, panel.cols);
    uint64_t product = 1;

    for (int c = 0; c < panel.cols; c++) {
        T entry;
        Bid bid = choose_pivot(panel, band, band_rows, c, entry);
        if (threadIdx.x < WARP) {
            if constexpr (!is_real<T>) {
                uint64_t leading = __shfl_sync(ALL_LANES, entry, c);
                if (bid.strength) {
                    entry = static_cast<T>(mod_mul(threadIdx.x == c ? 1 : entry,
                                                   mod_inverse(leading, panel.prime), panel.prime));
                    product = mod_mul(product, leading, panel.prime);
                }
            }
            pivot[threadIdx.x] = entry;
            if (threadIdx.x == 0)
                pivot_row = bid.strength ? bid.row : NO_PIVOT;
        }
        __syncthreads();
        if (grid_thread() == 0)
            panel.row_of_col[panel.col + c] = pivot_row;
        for (int64_t i = threadIdx.x; i < band.rows && pivot_row != NO_PIVOT; i += blockDim.x) {
            bool is_pivot = first + i == pivot_row;
            eliminate_row(panel, band.row(i), pivot, c, is_pivot, panel.col_of_row[first + i] == NO_PIVOT);
            if (is_pivot)
                panel.col_of_row[first + i] = panel.col + c;
        }
    }

    __syncthreads();
    if (in_shared)
        copy_band(home, band, panel.cols);
    if constexpr (!is_real<T>) {
        int64_t &total = panel.row_of_col[panel.m.cols];
        if (grid_thread() == 0)
            total = static_cast<int64_t>(
                panel.col == 0 ? product : mod_mul(static_cast<uint64_t>(total), product, panel.prime));
    }
}

template <typename T>
__device__ bool is_updated(const Panel<T> &panel, int64_t col) {
    return col < panel.m.cols && (col >= panel.col + panel.cols || (!is_real<T> && col < panel.col));
}

// Copies the strip's pivot rows, with zeros for a column that has none. Over the reals they are also
// solved with the strip's L, and put back. A thread owns one column.
template <typename T>
__global__ void collect_pivot_rows(Panel<T> panel) {
    __shared__ int64_t rows[STRIP];
    __shared__ T lower[STRIP][STRIP];
    if (threadIdx.x < STRIP)
        rows[threadIdx.x] = threadIdx.x < panel.cols ? panel.row_of_col[panel.col + threadIdx.x] : NO_PIVOT;
    __syncthreads();
    for (int i = threadIdx.x; i < STRIP * STRIP && is_real<T>; i += blockDim.x) {
        int64_t row = rows[i / STRIP];
        lower[i / STRIP][i % STRIP] =
            row != NO_PIVOT && i % STRIP < i / STRIP ? at<T>(panel.m, row, panel.col + i % STRIP) : T{0};
    }
    __syncthreads();
    int64_t col = grid_thread();
    if (!is_updated(panel, col))
        return;
    T entries[STRIP];
#pragma unroll
    for (int c = 0; c < STRIP; c++)
        entries[c] = rows[c] != NO_PIVOT ? at<T>(panel.m, rows[c], col) : T{0};
#pragma unroll
    for (int c = 0; c < STRIP; c++) {
        if constexpr (is_real<T>) {
#pragma unroll
            for (int earlier = 0; earlier < c; earlier++)
                entries[c] -= lower[c][earlier] * entries[earlier];
        }
        panel.pivot_rows[c * panel.m.cols + col] = entries[c];
        if (rows[c] != NO_PIVOT)
            at<T>(panel.m, rows[c], col) = is_real<T> ? entries[c] : T{0};
    }
}

constexpr int UPDATE_COLS = 128;

// A block owns up to STRIP rows of UPDATE_COLS columns; a thread keeps its column of the pivot rows in
// registers.
template <typename T>
__global__ void __launch_bounds__(UPDATE_COLS)
    update_panel(Panel<T> panel, int64_t first_col, unsigned col_blocks, int block_rows) {
    __shared__ T factors[STRIP][STRIP];
    int64_t first = int64_t{blockIdx.x / col_blocks} * block_rows;
    int rows = static_cast<int>(min_size(block_rows, panel.m.rows - first));
    for (int i = threadIdx.x; i < rows * STRIP; i += UPDATE_COLS) {
        int64_t row = first + i / STRIP;
        bool active = i % STRIP < panel.cols && (!is_real<T> || panel.col_of_row[row] == NO_PIVOT);
        factors[i / STRIP][i % STRIP] = active ? at<T>(panel.m, row, panel.col + i % STRIP) : T{0};
    }
    __syncthreads();
    int64_t col = first_col + blockIdx.x % col_blocks * UPDATE_COLS + threadIdx.x;
    if (!is_updated(panel, col))
        return;
    T entries[STRIP];
#pragma unroll
    for (int c = 0; c < STRIP; c++)
        entries[c] = panel.pivot_rows[c * panel.m.cols + col];
#pragma unroll 2
    for (int i = 0; i < rows; i++) {
        T value = at<T>(panel.m, first + i, col);
        if constexpr (is_real<T>) {
#pragma unroll
            for (int c = 0; c < STRIP; c++)
                value -= factors[i][c] * entries[c];
        } else {
            product_sum sum = {value, 0};
#pragma unroll
            for (int c = 0; c < STRIP; c++) {
                if constexpr (sizeof(T) == 4) // 32 such products cannot carry
                    sum.low += uint64_t{factors[i][c]} * entries[c];
                else
                    product_sum_add(&sum, factors[i][c], entries[c]);
            }
            value = static_cast<T>(sizeof(T) == 4 ? mod_reduce_wide(sum.low, panel.prime)
                                                  : product_sum_reduce(sum, panel.prime));
        }
        at<T>(panel.m, first + i, col) = value;
    }
}

template <typename T>
void factor(backend *backend, modulus prime, matrix m, panel_pivots *pivots) {
    constexpr int64_t BAND_ROWS = 128;
    constexpr int64_t STATIC_SHARED = 2 * KIB;
    const Device &device = device_of(backend);
    int64_t shared_rows = (device.shared_bytes - STATIC_SHARED) / (PADDED * int64_t{sizeof(T)});
    // One block needs no grid barrier, which pays as long as each thread has one row.
    bool alone = m.rows <= min_size(MOST_THREADS * 5 / 8, shared_rows);
    int64_t band_rows = alone ? m.rows : max_size(BAND_ROWS, ceil_div(m.rows, device.multiprocessors));
    bool in_shared = band_rows <= shared_rows;
    Grid bands = {ceil_div(m.rows, band_rows),
                  static_cast<int>(min_size(round_up(band_rows, WARP), MOST_THREADS)),
                  in_shared ? band_rows * PADDED * int64_t{sizeof(T)} : 0, !alone};
    int block_rows = m.rows >= 4096 ? STRIP : STRIP / 4;

    Scratch scratch(backend);
    Panel<T> panel = {.m = m, .prime = prime};
    panel.col_of_row = scratch.filled<int32_t>(m.rows, 0xff);
    panel.row_of_col = scratch.filled<int64_t>(m.cols + 1, 0);
    panel.offers = scratch.array<Offer<T>>(2 * bands.blocks);
    panel.pivot_rows = scratch.array<T>(STRIP * m.cols);
    for (; panel.col < m.cols; panel.col += STRIP) {
        panel.cols = static_cast<int>(min_size(STRIP, m.cols - panel.col));
        launch(backend, "pivot_strip", pivot_strip<T>, bands, panel, band_rows, in_shared);
        int64_t first_col = is_real<T> ? panel.col + panel.cols : 0;
        int64_t col_blocks = ceil_div(m.cols - first_col, UPDATE_COLS);
        if (col_blocks == 0 || m.cols <= STRIP)
            continue;
        launch(backend, "collect_pivot_rows", collect_pivot_rows<T>,
               {ceil_div(m.cols, UPDATE_COLS), UPDATE_COLS}, panel);
        launch(backend, "update_panel", update_panel<T>,
               {col_blocks * ceil_div(m.rows, block_rows), UPDATE_COLS}, panel, first_col,
               static_cast<unsigned>(col_blocks), block_rows);
    }

    auto *found = static_cast<int64_t *>(backend_host_alloc(backend, m.cols + 1, sizeof(int64_t)));
    read_back(backend, found, panel.row_of_col, (m.cols + 1) * int64_t{sizeof(int64_t)});
    if (backend_failed(backend))
        return;
    memcpy(pivots->row_of_col, found, m.cols * sizeof(int64_t));
    pivots->product = is_real<T> ? 1 : static_cast<uint64_t>(found[m.cols]);
}

} // namespace

void gpu_factor_panel(backend *backend, field field, matrix panel, panel_pivots *pivots) {
    pivots->product = 1;
    for (int64_t col = 0; col < panel.cols; col++)
        pivots->row_of_col[col] = NO_PIVOT;
    if (matrix_is_empty(panel))
        return;
    if (field.type == DTYPE_F32)
        factor<float>(backend, field.prime, panel, pivots);
    else if (field.type == DTYPE_F64)
        factor<double>(backend, field.prime, panel, pivots);
    else if (field.type == DTYPE_U32)
        factor<uint32_t>(backend, field.prime, panel, pivots);
    else
        factor<uint64_t>(backend, field.prime, panel, pivots);
}
