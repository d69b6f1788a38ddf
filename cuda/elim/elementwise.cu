// Kernels that pass once over a matrix, and so are bound by memory. A block owns a strip of up to SPAN
// columns of as many rows as fill it, and strides on from there; a thread's elements are a block's width
// apart.
#include "base/accuracy.h"
#include "cuda/kernels.cuh"

namespace {

constexpr int THREADS = 256;
constexpr int SPAN = 4 * THREADS;

struct Cover {
    int64_t rows, cols;
    int log_lanes; // threads side by side in one row
    int64_t strips, tiles;
};

Cover cover(int64_t rows, int64_t cols) {
    int log_lanes = ceil_log2(min_size(cols, THREADS));
    int64_t strips = ceil_div(cols, SPAN);
    return {rows, cols, log_lanes, strips, strips * ceil_div(rows, THREADS >> log_lanes)};
}

Grid grid_for(const backend *backend, const Cover &cover) {
    return {min_size(cover.tiles, 64 * int64_t{device_of(backend).multiprocessors}), THREADS};
}

template <typename Visit>
__device__ void for_each_element(const Cover &cover, Visit visit) {
    int lanes = 1 << cover.log_lanes;
    for (int64_t tile = blockIdx.x; tile < cover.tiles; tile += gridDim.x) {
        int64_t row = tile / cover.strips * (THREADS >> cover.log_lanes) + (threadIdx.x >> cover.log_lanes);
        int64_t first = tile % cover.strips * SPAN;
        int64_t end = row < cover.rows ? min_size(first + SPAN, cover.cols) : 0;
        for (int64_t col = first + (threadIdx.x & (lanes - 1)); col < end; col += lanes)
            visit(row, col);
    }
}

template <typename Word>
__global__ void select_words(Cover cover, matrix to, matrix from, selection chosen) {
    for_each_element(cover, [&](int64_t i, int64_t j) {
        at<Word>(to, chosen.to_rows ? chosen.to_rows[i] : i, j) = at<Word>(
            from, chosen.from_rows ? chosen.from_rows[i] : i, chosen.from_cols ? chosen.from_cols[j] : j);
    });
}

__global__ void indicate(Cover cover, matrix m, const int64_t *col_of_row) {
    for_each_element(cover, [&](int64_t i, int64_t j) {
        bool one = col_of_row && col_of_row[i] == j;
        if (dtype_is_real(m.type))
            store_real(m.data, m.type, i * m.stride + j, one);
        else
            store_integer(m.data, m.type, i * m.stride + j, one);
    });
}

__global__ void rescale(Cover cover, matrix to, matrix from, scaling scaling) {
    for_each_element(cover, [&](int64_t i, int64_t j) {
        int exponent = (scaling.rows ? scaling.rows[i] : 0) + (scaling.cols ? scaling.cols[j] : 0);
        double value = times_power_of_two(load_real(from.data, from.type, i * from.stride + j), exponent);
        store_real(to.data, to.type, i * to.stride + j,
                   scaling.add ? load_real(to.data, to.type, i * to.stride + j) + value : value);
    });
}

__global__ void reduce(Cover cover, modulus prime, matrix to, matrix from) {
    for_each_element(cover, [&](int64_t i, int64_t j) {
        store_integer(to.data, to.type, i * to.stride + j,
                      load_residue(from.data, from.type, i * from.stride + j, prime));
    });
}

__device__ double scaled_magnitude(const matrix &a, const int32_t *row_exponents, int64_t i, int64_t j) {
    return times_power_of_two(fabs(load_real(a.data, a.type, i * a.stride + j)),
                              row_exponents ? row_exponents[i] : 0);
}

// A warp owns a row.
__global__ void measure_rows(matrix a, norms norms) {
    for (int64_t i = grid_thread() / WARP; i < a.rows; i += grid_threads() / WARP) {
        double largest = 0;
        double sum = 0;
        for (int64_t j = threadIdx.x % WARP; j < a.cols; j += WARP) {
            double magnitude = scaled_magnitude(a, norms.row_exponents, i, j);
            largest = max_or_nan(largest, magnitude);
            sum += magnitude;
        }
        largest = warp_max_magnitude(largest);
        sum = warp_sum(sum);
        if (threadIdx.x % WARP == 0) {
            norms.largest[i] = largest;
            norms.sums[i] = sum;
        }
    }
}

// A thread owns one band of rows of one column. A second pass joins the bands in order, so that the sums
// are the same in every run.
__global__ void measure_bands(matrix a, norms bands, int64_t band_count) {
    int64_t band_rows = ceil_div(a.rows, band_count);
    for (int64_t task = grid_thread(); task < band_count * a.cols; task += grid_threads()) {
        int64_t first = task / a.cols * band_rows;
        double largest = 0;
        double sum = 0;
        for (int64_t i = first, j = task % a.cols; i < min_size(first + band_rows, a.rows); i++) {
            double magnitude = scaled_magnitude(a, bands.row_exponents, i, j);
            largest = max_or_nan(largest, magnitude);
            sum += magnitude;
        }
        bands.largest[task] = largest;
        bands.sums[task] = sum;
    }
}

__global__ void join_bands(norms bands, int64_t band_count, int64_t cols) {
    for (int64_t j = grid_thread(); j < cols; j += grid_threads()) {
        double largest = 0;
        double sum = 0;
        for (int64_t band = 0; band < band_count; band++) {
            largest = max_or_nan(largest, bands.largest[band * cols + j]);
            sum += bands.sums[band * cols + j];
        }
        bands.largest[j] = largest;
        bands.sums[j] = sum;
    }
}

} // namespace

void gpu_select(backend *backend, matrix to, matrix from, selection selection) {
    Cover area = cover(selection.rows, to.cols);
    if (area.tiles == 0)
        return;
    Scratch scratch(backend);
    selection.to_rows = scratch.copy_of(selection.to_rows, selection.rows);
    selection.from_rows = scratch.copy_of(selection.from_rows, selection.rows);
    selection.from_cols = scratch.copy_of(selection.from_cols, to.cols);
    launch(backend, "select", dtype_size(to.type) == 4 ? select_words<uint32_t> : select_words<uint64_t>,
           grid_for(backend, area), area, to, from, selection);
}

void gpu_indicator(backend *backend, matrix m, const int64_t *col_of_row) {
    Scratch scratch(backend);
    Cover area = cover(m.rows, m.cols);
    launch(backend, "indicate", indicate, grid_for(backend, area), area, m,
           scratch.copy_of(col_of_row, m.rows));
}

void gpu_rescale(backend *backend, matrix to, matrix from, scaling scaling) {
    Scratch scratch(backend);
    Cover area = cover(to.rows, to.cols);
    scaling.rows = scratch.copy_of(scaling.rows, to.rows);
    scaling.cols = scratch.copy_of(scaling.cols, to.cols);
    launch(backend, "rescale", rescale, grid_for(backend, area), area, to, from, scaling);
}

void gpu_reduce(backend *backend, modulus prime, matrix to, matrix from) {
    Cover area = cover(to.rows, to.cols);
    launch(backend, "reduce", reduce, grid_for(backend, area), area, prime, to, from);
}

void gpu_measure(backend *backend, matrix a, norms host) {
    constexpr int64_t MOST_BANDS = 128;
    Scratch scratch(backend);
    int64_t count = host.of_columns ? a.cols : a.rows;
    int64_t bands = host.of_columns ? clamp_size(a.rows / WARP, 1, MOST_BANDS) : 1;
    norms found = {host.of_columns, scratch.copy_of(host.row_exponents, a.rows),
                   scratch.array<double>(bands * count), scratch.array<double>(bands * count)};
    if (host.of_columns) {
        launch(backend, "measure_bands", measure_bands, striding_grid(backend, bands * count), a, found,
               bands);
        launch(backend, "join_bands", join_bands, striding_grid(backend, count), found, bands, count);
    } else {
        launch(backend, "measure_rows", measure_rows, striding_grid(backend, count * WARP), a, found);
    }
    read_back(backend, host.largest, found.largest, count * int64_t{sizeof(double)});
    read_back(backend, host.sums, found.sums, count * int64_t{sizeof(double)});
}
