// Kernels that pass once over a matrix.
#include "base/accuracy.h"
#include "cpu/kernels.h"

void cpu_select(struct backend *backend, struct matrix to, struct matrix from, struct selection selection) {
    if (backend_failed(backend) || to.cols == 0)
        return;
    const int64_t *cols = selection.from_cols;
    enum dtype bits = dtype_size(to.type) == 4 ? DTYPE_U32 : DTYPE_U64;
#pragma omp parallel for num_threads(threads_for(backend, selection.rows *to.cols / 4))
    for (int64_t i = 0; i < selection.rows; i++) {
        char *target = matrix_row(to, selection.to_rows ? selection.to_rows[i] : i);
        const char *source = matrix_row(from, selection.from_rows ? selection.from_rows[i] : i);
        if (selection.to_cols)
            for (int64_t j = 0; j < from.cols; j++)
                store_integer(target, bits, selection.to_cols[j], load_integer(source, bits, j));
        else if (!cols)
            memcpy(target, source, (size_t)(to.cols * dtype_size(to.type)));
        else if (dtype_size(to.type) == 4)
            for (int64_t j = 0; j < to.cols; j++)
                memcpy(target + 4 * j, source + 4 * cols[j], 4);
        else
            for (int64_t j = 0; j < to.cols; j++)
                memcpy(target + 8 * j, source + 8 * cols[j], 8);
    }
}

void cpu_indicator(struct backend *backend, struct matrix m, const int64_t *col_of_row) {
    if (backend_failed(backend))
        return;
    matrix_zero(m);
    for (int64_t i = 0; i < m.rows && col_of_row; i++) {
        if (col_of_row[i] < 0 || col_of_row[i] >= m.cols)
            continue;
        if (dtype_is_real(m.type))
            store_real(matrix_row(m, i), m.type, col_of_row[i], 1);
        else
            store_integer(matrix_row(m, i), m.type, col_of_row[i], 1);
    }
}

void cpu_rescale(struct backend *backend, struct matrix to, struct matrix from, struct scaling scaling) {
    if (backend_failed(backend) || matrix_is_empty(to))
        return;
#pragma omp parallel for num_threads(threads_for(backend, to.rows *to.cols))
    for (int64_t i = 0; i < to.rows; i++) {
        void *target = matrix_row(to, i);
        const void *source = matrix_row(from, i);
        int row_exponent = scaling.rows ? scaling.rows[i] : 0;
        for (int64_t j = 0; j < to.cols; j++) {
            double value = times_power_of_two(load_real(source, from.type, j),
                                              row_exponent + (scaling.cols ? scaling.cols[j] : 0));
            store_real(target, to.type, j, scaling.add ? load_real(target, to.type, j) + value : value);
        }
    }
}

static void measure_block(struct matrix a, struct norms norms, struct tile block) {
    for (int64_t i = block.row; i < block.row + block.rows; i++) {
        const void *row = matrix_row(a, i);
        int exponent = norms.row_exponents ? norms.row_exponents[i] : 0;
        double row_largest = 0;
        double row_sum = 0;
        for (int64_t j = block.col; j < block.col + block.cols; j++) {
            double magnitude = times_power_of_two(fabs(load_real(row, a.type, j)), exponent);
            if (norms.of_columns) {
                norms.largest[j] = magnitude > norms.largest[j] ? magnitude : norms.largest[j];
                norms.sums[j] += magnitude;
                if (norms.plain_sums)
                    norms.plain_sums[j] +=
                        times_power_of_two(fabs(load_real(row, a.type, j)), norms.plain_exponent);
            } else {
                row_largest = magnitude > row_largest ? magnitude : row_largest;
                row_sum += magnitude;
            }
        }
        if (!norms.of_columns) {
            norms.largest[i] = row_largest;
            norms.sums[i] = row_sum;
        }
    }
}

void cpu_measure(struct backend *backend, struct matrix a, struct norms norms) {
    enum { LINES = 256 };
    if (backend_failed(backend))
        return;
    int64_t count = norms.of_columns ? a.cols : a.rows;
#pragma omp parallel for num_threads(threads_for(backend, a.rows *a.cols))
    for (int64_t first = 0; first < count; first += LINES) {
        int64_t lines = min_size(LINES, count - first);
        for (int64_t i = first; i < first + lines; i++)
            norms.largest[i] = norms.sums[i] = 0;
        if (norms.plain_sums)
            memset(norms.plain_sums + first, 0, (size_t)lines * sizeof(double));
        measure_block(a, norms,
                      norms.of_columns ? (struct tile){0, first, a.rows, lines}
                                       : (struct tile){first, 0, lines, a.cols});
        for (int64_t i = first; i < first + lines; i++)
            if (isnan(norms.sums[i])) // the comparisons passed over it
                norms.largest[i] = norms.sums[i];
    }
}

void cpu_reduce(struct backend *backend, struct modulus prime, struct matrix to, struct matrix from) {
    if (backend_failed(backend) || matrix_is_empty(to))
        return;
#pragma omp parallel for num_threads(threads_for(backend, to.rows *to.cols))
    for (int64_t i = 0; i < to.rows; i++)
        for (int64_t j = 0; j < to.cols; j++)
            store_integer(to.data, to.type, i * to.stride + j,
                          load_residue(from.data, from.type, i * from.stride + j, prime));
}

void cpu_find_nonzero_rows(struct backend *backend, struct matrix m, bool *is_nonzero) {
    for (int64_t i = 0; i < m.rows && !backend_failed(backend); i++) {
        int64_t j = 0;
        while (j < m.cols && load_integer(m.data, m.type, i * m.stride + j) == 0)
            j++;
        is_nonzero[i] = j < m.cols;
    }
}
