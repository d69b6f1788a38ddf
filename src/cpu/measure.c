// Norms of rows or columns. One thread sums a whole line, so the number of threads does not change the sums.
#include "base/accuracy.h"
#include "cpu/kernels.h"

enum { CHUNK = 512, LANES_OF_ROW = 32, LINE = 8 };

// |entries|·2^exponent, for at most a chunk of them.
SHARED_INLINE void load_magnitudes(double *restrict magnitudes, struct matrix entries, int exponent) {
    double power = times_power_of_two(1, exponent);
    if (!isnormal(power))
        for (int64_t j = 0; j < entries.cols; j++)
            magnitudes[j] = ldexp(fabs(load_real(entries.data, entries.type, j)), exponent);
    else
        for (int64_t j = 0; j < entries.cols; j++)
            magnitudes[j] = fabs(load_real(entries.data, entries.type, j)) * power;
}

SHARED_INLINE void take_in(double *restrict largest, double *restrict sums, const double *restrict magnitudes,
                           int64_t count) {
    for (int64_t j = 0; j < count; j++) {
        largest[j] = magnitudes[j] > largest[j] ? magnitudes[j] : largest[j];
        sums[j] += magnitudes[j];
    }
}

static int row_exponent(struct norms norms, int64_t row) {
    return norms.row_exponents ? norms.row_exponents[row] : 0;
}

VECTORIZED static void measure_row(struct matrix a, struct norms norms, int64_t row) {
    double magnitudes[CHUNK];
    double largest[LANES_OF_ROW] = {0};
    double sums[LANES_OF_ROW] = {0};
    for (int64_t col = 0; col < a.cols; col += CHUNK) {
        int64_t cols = min_size(CHUNK, a.cols - col);
        load_magnitudes(magnitudes, matrix_block(a, row, col, 1, cols), row_exponent(norms, row));
        for (int64_t j = 0; j < cols; j += LANES_OF_ROW)
            take_in(largest, sums, magnitudes + j, min_size(LANES_OF_ROW, cols - j));
    }
    for (int lane = 0; lane < LANES_OF_ROW; lane++) {
        norms.largest[row] = largest[lane] > norms.largest[row] ? largest[lane] : norms.largest[row];
        norms.sums[row] += sums[lane];
    }
}

VECTORIZED static void measure_columns(struct matrix a, struct norms norms, struct span span) {
    double magnitudes[CHUNK];
    int64_t end = span.first + span.count;
    for (int64_t row = 0; row < a.rows; row++) {
        for (int64_t col = span.first; col < end; col += CHUNK) {
            struct matrix entries = matrix_block(a, row, col, 1, min_size(CHUNK, end - col));
            load_magnitudes(magnitudes, entries, row_exponent(norms, row));
            take_in(norms.largest + col, norms.sums + col, magnitudes, entries.cols);
            if (!norms.plain_sums)
                continue;
            load_magnitudes(magnitudes, entries, norms.plain_exponent);
            for (int64_t j = 0; j < entries.cols; j++)
                norms.plain_sums[col + j] += magnitudes[j];
        }
    }
}

void cpu_measure(struct backend *backend, struct matrix a, struct norms norms) {
    if (backend_failed(backend))
        return;
#pragma omp parallel num_threads(threads_for(backend, a.rows *a.cols))
    {
        struct span lines = thread_span(norms.of_columns ? a.cols : a.rows, LINE);
        int64_t end = lines.first + lines.count;
        for (int64_t i = lines.first; i < end; i++) {
            norms.largest[i] = norms.sums[i] = 0;
            if (norms.plain_sums)
                norms.plain_sums[i] = 0;
            if (!norms.of_columns)
                measure_row(a, norms, i);
        }
        if (norms.of_columns)
            measure_columns(a, norms, lines);
        for (int64_t i = lines.first; i < end; i++)
            if (isnan(norms.sums[i])) // the comparisons passed over it
                norms.largest[i] = norms.sums[i];
    }
}
