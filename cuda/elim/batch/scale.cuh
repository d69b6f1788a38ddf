// A block's scales and norms. Speed: memory.
#pragma once

#include "cuda/elim/batch/system.cuh"

// Scales go up to 2 to these powers, so that they and the norms are plain numbers, and an entry that
// underflows is far below the rest of its column.
template <typename T>
constexpr int MOST_ROW_EXPONENT = sizeof(Part<T>) == 4 ? 120 : 1000;
template <typename T>
constexpr int MOST_COL_EXPONENT = sizeof(Part<T>) == 4 ? 64 : 900;

// Enough of a magnitude to compare exponents.
__device__ inline int high_word(double magnitude) {
    return static_cast<int>(bits_of(magnitude) >> 32);
}

// The scale for a line with that largest entry and that sum; or 0, if it is out of range.
__device__ inline double scale_for(int largest, double sum, int most) {
    int exponent = sum == 0 ? 0 : DBL_MAX_EXP - 2 - (largest >> (DBL_MANT_DIG - 33));
    return abs(exponent) <= most && isfinite(sum) ? power_of_two(exponent) : 0;
}

template <typename T>
__device__ void prefetch_rows(const T *given, int n, int first, int end) {
    constexpr int LINE = 128 / sizeof(T);
    for (int at = first * n + threadIdx.x * LINE; at < min(end, n) * n; at += blockDim.x * LINE)
        prefetch(given + at);
}

constexpr int MEASURED_AT_ONCE = 8;

// Eight lanes read each row. Raises `norm` to the rows' sums, and `top` to their scales.
template <typename T>
__device__ bool scale_rows(const BlockSystem<T> &s, int first, int end, double &norm, double &top) {
    constexpr int LANES = 8;
    int n = s.n;
    bool is_in_range = true;
    for (int i = first + threadIdx.x / LANES; i < end; i += blockDim.x / LANES) {
        int largest = 0;
        double sum = 0;
        const T *row = s.given + min(i, n - 1) * n + threadIdx.x % LANES;
        int end = i < n ? n - threadIdx.x % LANES : 0;
#pragma unroll 1
        for (int done = 0; done < n; done += MEASURED_AT_ONCE * LANES) {
            T entries[MEASURED_AT_ONCE];
#pragma unroll
            for (int k = 0; k < MEASURED_AT_ONCE; k++)
                entries[k] = k * LANES < end - done ? (row + done)[k * LANES] : 0;
            keep_loads_above();
#pragma unroll
            for (T entry : entries) {
                double magnitude = magnitude_of(entry);
                largest = max(largest, high_word(magnitude));
                sum += magnitude;
            }
        }
        sum = group_sum<LANES>(sum);
        double scale = scale_for(group_max<LANES>(largest), sum, MOST_ROW_EXPONENT<T>);
        is_in_range &= scale > 0;
        norm = max_or_nan(norm, sum);
        top = i < n && scale > top ? scale : top;
        if (threadIdx.x % LANES == 0) {
            s.row_scale(i) = static_cast<Part<T>>(scale);
            s.row_at(i) = i;
        }
    }
    return is_in_range;
}

struct ColumnSums {
    int largest = 0; // once the rows are scaled
    double plain = 0, scaled = 0;

    template <typename T>
    __device__ void add_rows(const BlockSystem<T> &s, int j, int first, int end) {
        const T *column = s.given + min(j, s.n - 1);
#pragma unroll 1
        for (; first < end; first += MEASURED_AT_ONCE) {
            T entries[MEASURED_AT_ONCE];
            alignas(16) Part<T> scales[MEASURED_AT_ONCE];
#pragma unroll
            for (int k = 0; k < MEASURED_AT_ONCE; k++)
                entries[k] = *rows_down(column, min(first + k, end - 1), s.n * sizeof(T));
            copy_aligned<MEASURED_AT_ONCE>(scales, &s.row_scale(first));
            keep_loads_above();
#pragma unroll
            for (int k = 0; k < MEASURED_AT_ONCE; k++) {
                double magnitude = first + k < end ? magnitude_of(entries[k]) : 0;
                largest = max(largest, high_word(magnitude * scales[k]));
                plain += magnitude;
                scaled += magnitude * scales[k];
            }
        }
    }
};

// Finds the scales and the norms, a band of rows at a time, which is read from memory once. Returns false if
// an entry is not finite or a scale is out of range.
template <typename T>
__device__ bool scale_system(const BlockSystem<T> &s) {
    constexpr int BAND_BYTES = 16 * KIB;
    int band = min(max(BAND_BYTES / static_cast<int>(sizeof(T)) / s.size / TILE, 1), 4) * TILE;
    prefetch_rows(s.given, s.n, 0, band);
    double row_norm = 0;
    double top = 0;
    ColumnSums columns[LINES<T>];
    bool is_in_range = true;
    for (int first = 0; first < s.size; first += band) {
        prefetch_rows(s.given, s.n, first + band, first + 2 * band);
        is_in_range &= scale_rows(s, first, min(first + band, s.size), row_norm, top);
        __syncthreads();
#pragma unroll
        for (int r = 0; r < LINES<T>; r++)
            if (int j = threadIdx.x + r * blockDim.x; j - lane_id() < s.n)
                columns[r].add_rows(s, j, first, min(first + band, s.n));
    }
    double col_norm = 0;
    double scaled_col_norm = 0;
#pragma unroll
    for (int r = 0; r < LINES<T>; r++) { // those past the last have measured that one again, or nothing
        double scale = scale_for(columns[r].largest, columns[r].plain, MOST_COL_EXPONENT<T>);
        is_in_range &= scale > 0;
        col_norm = fmax(col_norm, columns[r].plain);
        scaled_col_norm = fmax(scaled_col_norm, columns[r].scaled * scale);
        if (int j = threadIdx.x + r * blockDim.x; j < s.size)
            s.col_scale(j) = static_cast<Part<T>>(scale);
    }
    raise_shared(s.found().row_norm, row_norm);
    raise_shared(s.found().col_norm, col_norm);
    raise_shared(s.found().scaled_col_norm, scaled_col_norm);
    raise_shared(s.found().top_row_scale, top);
    return __syncthreads_and(is_in_range);
}
