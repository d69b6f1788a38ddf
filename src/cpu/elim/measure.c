// Norms of rows or columns. One thread sums a whole line, so the number of threads does not change the sums.
#include "cpu/elim/number.h"
#include "cpu/kernels.h"

enum { CHUNK = 512, LANES_OF_ROW = 32, LINE = 8 };

// The parts are scaled first, since the modulus itself may be out of range.
VECTORIZED static void load_moduli(double *restrict magnitudes, struct matrix entries, int exponent) {
    double parts[2 * CHUNK];
    double power = times_power_of_two(1, exponent);
    struct matrix from = matrix_of_parts(entries);
    if (!isnormal(power))
        for (int64_t j = 0; j < from.cols; j++)
            parts[j] = ldexp(load_real(from.data, from.type, j), exponent);
    else
        for (int64_t j = 0; j < from.cols; j++)
            parts[j] = load_real(from.data, from.type, j) * power;
    for (int64_t j = 0; j < from.cols / 2; j++)
        magnitudes[j] = number_magnitude(load_number(parts, DTYPE_C128, j));
}

// |entries|·2^exponent, for at most a chunk of them.
SHARED_INLINE void load_magnitudes(double *restrict magnitudes, struct matrix entries, int exponent) {
    double power = times_power_of_two(1, exponent);
    if (dtype_is_complex(entries.type))
        load_moduli(magnitudes, entries, exponent);
    else if (!isnormal(power))
        for (int64_t j = 0; j < entries.cols; j++)
            magnitudes[j] = ldexp(fabs(load_real(entries.data, entries.type, j)), exponent);
    else
        for (int64_t j = 0; j < entries.cols; j++)
            magnitudes[j] = fabs(load_real(entries.data, entries.type, j)) * power;
}

SHARED_INLINE void take_in(double *restrict largest, double *restrict sums, const double *restrict magnitudes,
                           int64_t count) {
#pragma omp simd
    for (int64_t j = 0; j < count; j++) {
        largest[j] = magnitudes[j] > largest[j] ? magnitudes[j] : largest[j];
        sums[j] += magnitudes[j];
    }
}

static int row_exponent(struct norms norms, int64_t row) {
    return norms.row_exponents ? norms.row_exponents[row] : 0;
}

// The comparisons pass over a NaN, but the sum has it.
static void put_norms(struct norms norms, int64_t line, double largest, double sum) {
    norms.largest[line] = isnan(sum) ? sum : largest;
    norms.sums[line] = sum;
}

VECTORIZED static void measure_row(struct matrix a, struct norms norms, int64_t row) {
    double magnitudes[CHUNK];
    double largest[LANES_OF_ROW] = {0};
    double sums[LANES_OF_ROW] = {0};
    for (int64_t col = 0; col < a.cols; col += CHUNK) {
        int64_t cols = min_size(CHUNK, a.cols - col);
        load_magnitudes(magnitudes, matrix_block(a, row, col, 1, cols), row_exponent(norms, row));
        memset(magnitudes + cols, 0, (size_t)(round_up(cols, LANES_OF_ROW) - cols) * sizeof *magnitudes);
        for (int64_t j = 0; j < cols; j += LANES_OF_ROW) // a fixed count keeps the lanes in registers
            take_in(largest, sums, magnitudes + j, LANES_OF_ROW);
    }
    for (int lane = 1; lane < LANES_OF_ROW; lane++) {
        largest[0] = largest[lane] > largest[0] ? largest[lane] : largest[0];
        sums[0] += sums[lane];
    }
    put_norms(norms, row, largest[0], sums[0]);
}

// At most a chunk of them. The running norms are the thread's own, or neighbours would share cache lines.
VECTORIZED static void measure_columns(struct matrix a, struct norms norms, int64_t first, int64_t cols) {
    double magnitudes[CHUNK];
    double largest[CHUNK] = {0};
    double sums[CHUNK] = {0};
    double plain_sums[CHUNK] = {0};
    for (int64_t row = 0; row < a.rows; row++) {
        struct matrix entries = matrix_block(a, row, first, 1, cols);
        load_magnitudes(magnitudes, entries, row_exponent(norms, row));
        take_in(largest, sums, magnitudes, cols);
        if (!norms.plain_sums)
            continue;
        load_magnitudes(magnitudes, entries, norms.plain_exponent);
        for (int64_t j = 0; j < cols; j++)
            plain_sums[j] += magnitudes[j];
    }
    for (int64_t j = 0; j < cols; j++)
        put_norms(norms, first + j, largest[j], sums[j]);
    if (norms.plain_sums)
        memcpy(norms.plain_sums + first, plain_sums, (size_t)cols * sizeof *plain_sums);
}

void cpu_measure(struct backend *backend, struct matrix a, struct norms norms) {
    if (backend_failed(backend))
        return;
#pragma omp parallel num_threads(threads_for(backend, a.rows *a.cols))
    {
        struct span lines = thread_span(norms.of_columns ? a.cols : a.rows, LINE);
        int64_t end = lines.first + lines.count;
        if (norms.of_columns)
            for (int64_t col = lines.first;
                 col < end && !deadline_poll(backend->deadline, col / CHUNK, CHUNK * a.rows); col += CHUNK)
                measure_columns(a, norms, col, min_size(CHUNK, end - col));
        else
            for (int64_t row = lines.first; row < end && !deadline_poll(backend->deadline, row, a.cols);
                 row++)
                measure_row(a, norms, row);
    }
    backend_heed_stop(backend);
}

// A step of the search for an inverse's norm.
static void steer_column(struct matrix column, const int32_t *exponents, struct steering steering,
                         struct finding *finding) {
    *finding = (struct finding){0};
    for (int64_t i = 0; i < column.rows; i++) {
        struct number entry = load_number(column.data, column.type, i * column.stride);
        double magnitude = number_magnitude(number_ldexp(entry, exponents ? exponents[i] : 0));
        if (!steering.to_peaks)
            finding->size += magnitude;
        else if (magnitude_outranks(magnitude, finding->size))
            *finding = (struct finding){magnitude, i};
        struct number sign =
            number_ldexp(number_sign(entry), exponents ? exponents[i] - steering.top_exponent : 0);
        store_number(column.data, column.type, i * column.stride,
                     steering.to_peaks ? (struct number){0} : sign);
    }
    if (steering.to_peaks && column.rows > 0)
        store_number(column.data, column.type, finding->peak * column.stride, (struct number){1});
}

void cpu_steer(struct backend *backend, struct matrix vectors, struct steering steering) {
    for (int64_t j = 0; j < vectors.cols && !backend_failed(backend); j++)
        steer_column(matrix_cols(vectors, j, 1), j >= steering.first_weighted ? steering.exponents : NULL,
                     steering, &steering.findings[j]);
}
