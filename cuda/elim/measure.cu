// Kernels that sum up each row or column of a matrix, in an order that is the same in every run. Speed:
// memory.
#include "cuda/elim/numbers.cuh"
#include "cuda/kernels.cuh"

namespace {

constexpr int THREADS = 256;
constexpr int AT_ONCE = 8; // loads that a thread has in flight

struct Tally {
    double largest = 0, sum = 0, plain_sum = 0;

    __device__ void store(const norms &to, int64_t line) const {
        to.largest[line] = largest;
        to.sums[line] = sum;
        if (to.plain_sums)
            to.plain_sums[line] = plain_sum;
    }
};

// Of entries first, first + step, ... of a line.
template <typename T>
__device__ Tally tally_entries(const matrix &a, const norms &norms, int64_t line, int64_t first, int64_t end,
                               int step) {
    Tally tally;
    for (; first < end; first += AT_ONCE * step) {
        T entries[AT_ONCE];
        int exponents[AT_ONCE];
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) {
            int64_t place = first + k * step;
            int64_t row = norms.of_columns ? place : line;
            entries[k] = place < end ? at<T>(a, row, norms.of_columns ? line : place) : 0;
            exponents[k] = place < end && norms.row_exponents ? norms.row_exponents[row] : 0;
        }
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) {
            // The parts are scaled first, since a modulus itself may be out of range.
            double scaled = magnitude_of(times_power_of_two(entries[k], exponents[k]));
            tally.largest = max_or_nan(tally.largest, scaled);
            tally.sum += scaled;
            if (!IS_COMPLEX<T> || norms.plain_sums)
                tally.plain_sum += magnitude_of(times_power_of_two(entries[k], norms.plain_exponent));
        }
    }
    return tally;
}

// A block owns a row, or one of a few columns.
template <typename T>
__global__ void measure_lines(matrix a, norms norms) {
    Tally own =
        tally_entries<T>(a, norms, blockIdx.x, threadIdx.x, norms.of_columns ? a.rows : a.cols, THREADS);
    Tally all = {block_max_magnitude(own.largest), block_sum(own.sum),
                 norms.plain_sums ? block_sum(own.plain_sum) : 0};
    if (threadIdx.x == 0)
        all.store(norms, blockIdx.x);
}

// A thread owns one band of rows of one column.
template <typename T>
__global__ void measure_bands(matrix a, norms norms, Tally *bands, int64_t band_count) {
    int64_t band_rows = ceil_div(a.rows, band_count);
    int64_t first = grid_thread() / a.cols * band_rows;
    if (grid_thread() < band_count * a.cols)
        bands[grid_thread()] =
            tally_entries<T>(a, norms, grid_thread() % a.cols, first, min_size(first + band_rows, a.rows), 1);
}

__global__ void join_bands(norms norms, const Tally *bands, int64_t band_count, int64_t cols) {
    if (grid_thread() >= cols)
        return;
    Tally all;
#pragma unroll 8
    for (int64_t band = 0; band < band_count; band++) {
        Tally part = bands[band * cols + grid_thread()];
        all = {max_or_nan(all.largest, part.largest), all.sum + part.sum, all.plain_sum + part.plain_sum};
    }
    all.store(norms, grid_thread());
}

// A warp owns a row, and leaves it at the first entries that are not zero.
template <typename Word>
__global__ void mark_nonzero_rows(matrix m, bool *is_nonzero) {
    for (int64_t i = grid_thread() / WARP; i < m.rows; i += grid_threads() / WARP) {
        bool found = false;
        for (int64_t first = 0; first < m.cols && !found; first += 4 * WARP) {
            Word bits = 0;
#pragma unroll
            for (int j = 0; j < 4 * WARP; j += WARP)
                bits |= first + j + lane_id() < m.cols ? at<Word>(m, i, first + j + lane_id()) : 0;
            found = __any_sync(ALL_LANES, bits != 0);
        }
        if (lane_id() == 0)
            is_nonzero[i] = found;
    }
}

template <typename T>
void measure(backend *backend, matrix a, norms found, int64_t count) {
    constexpr int64_t MOST_BANDS = 128;
    if (!found.of_columns || a.cols < WARP) {
        launch(backend, "measure_lines", measure_lines<T>, {count, THREADS}, a, found);
        return;
    }
    Scratch scratch(backend);
    int64_t band_count = clamp_size(a.rows / WARP, 1, MOST_BANDS);
    Tally *bands = scratch.array<Tally>(band_count * count);
    launch(backend, "measure_bands", measure_bands<T>, {ceil_div(band_count * count, THREADS), THREADS}, a,
           found, bands, band_count);
    launch(backend, "join_bands", join_bands, {ceil_div(count, 2 * WARP), 2 * WARP}, found, bands, band_count,
           count);
}

} // namespace

void gpu_measure(backend *backend, matrix a, norms host) {
    Scratch scratch(backend);
    int64_t count = host.of_columns ? a.cols : a.rows;
    const int32_t *exponents = scratch.copy_of(host.row_exponents, a.rows);
    HostResult<double> largest(backend, host.largest, count);
    HostResult<double> sums(backend, host.sums, count);
    HostResult<double> plain_sums(backend, host.plain_sums, count);
    norms found = {host.of_columns, exponents, largest.data, sums.data, plain_sums.data, host.plain_exponent};
    with_number_type(a.type, [&](auto zero) { measure<decltype(zero)>(backend, a, found, count); });
}

void gpu_find_nonzero_rows(backend *backend, matrix m, bool *is_nonzero) {
    m = matrix_of_words(m);
    Scratch scratch(backend);
    bool *marks = scratch.array<bool>(m.rows);
    launch(backend, "mark_nonzero_rows",
           m.type == DTYPE_U32 ? mark_nonzero_rows<uint32_t> : mark_nonzero_rows<uint64_t>,
           striding_grid(backend, m.rows * WARP), m, marks);
    read_back(backend, is_nonzero, marks, m.rows);
}
