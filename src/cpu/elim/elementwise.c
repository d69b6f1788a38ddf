// Kernels that move, fill or reduce the entries of a matrix.
#include "core/kernels/bits.h"
#include "cpu/elim/number.h"
#include "cpu/kernels.h"

#include <string.h>

void cpu_fill(struct deadline *deadline, void *to, const void *from, int64_t bytes) {
    for (int64_t done = 0; done < bytes && !deadline_poll(deadline, 0, done); done += UNPOLLED_BYTES) {
        size_t count = (size_t)min_size(UNPOLLED_BYTES, bytes - done);
        if (from)
            memcpy((char *)to + done, (const char *)from + done, count);
        else
            memset((char *)to + done, 0, count);
    }
}

SHARED_INLINE void select_columns(char *target, const char *source, struct selection selection, int64_t cols,
                                  int64_t size) {
    if (selection.to_cols)
        for (int64_t j = 0; j < cols; j++)
            memcpy(target + size * selection.to_cols[j], source + size * j, (size_t)size);
    else
        for (int64_t j = 0; j < cols; j++)
            memcpy(target + size * j, source + size * selection.from_cols[j], (size_t)size);
}

void cpu_select(struct backend *backend, struct matrix to, struct matrix from, struct selection selection) {
    if (backend_failed(backend) || to.cols == 0)
        return;
    if (to.type == DTYPE_BIT && (selection.to_cols || selection.from_cols)) {
        cpu_select_bits(backend, to, from, selection);
        return;
    }
    to = matrix_of_words(to);
    from = matrix_of_words(from);
    int64_t cols = selection_cols(selection, to, from);
    int64_t size = dtype_size(to.type);
#pragma omp parallel num_threads(threads_for(backend, selection.rows *to.cols))
    for (struct thread_loop loop = thread_loop(backend, selection.rows, to.cols); loop_next(&loop);) {
        int64_t i = loop.at;
        char *target = matrix_row(to, selection.to_rows ? selection.to_rows[i] : i);
        const char *source = matrix_row(from, selection.from_rows ? selection.from_rows[i] : i);
        if (!selection.to_cols && !selection.from_cols)
            memcpy(target, source, (size_t)(cols * size));
        else if (size == 4)
            select_columns(target, source, selection, cols, 4);
        else if (size == 8)
            select_columns(target, source, selection, cols, 8);
        else
            select_columns(target, source, selection, cols, 16);
    }
    backend_heed_stop(backend);
}

void cpu_indicator(struct backend *backend, struct matrix m, const int64_t *col_of_row) {
    if (backend_failed(backend))
        return;
    int64_t rest = m.cols % dtype_unit(m.type);
    struct matrix whole = matrix_of_words(matrix_cols(m, 0, m.cols - rest));
#pragma omp parallel num_threads(threads_for(backend, m.rows *whole.cols))
    for (struct thread_loop loop = thread_loop(backend, m.rows, whole.cols); loop_next(&loop);) {
        matrix_zero(matrix_rows(whole, loop.at, 1));
        if (rest)
            ((uint64_t *)matrix_row(whole, loop.at))[whole.cols] &= ~low_bits(rest);
    }
    backend_heed_stop(backend);
    for (int64_t i = 0; i < m.rows && col_of_row && !backend_failed(backend); i++) {
        if (col_of_row[i] < 0 || col_of_row[i] >= m.cols)
            continue;
        if (m.type == DTYPE_BIT)
            ((uint64_t *)matrix_row(m, i))[col_of_row[i] / WORD_BITS] |= (uint64_t)1
                                                                         << col_of_row[i] % WORD_BITS;
        else if (dtype_is_real(dtype_of_part(m.type)))
            store_number(matrix_row(m, i), m.type, col_of_row[i], (struct number){1});
        else
            store_integer(matrix_row(m, i), m.type, col_of_row[i], 1);
    }
}

// Most inputs are residues already, and only need copying. Returns whether these were.
SHARED_INLINE bool copy_residues(void *to, enum dtype to_type, const void *from, enum dtype from_type,
                                 int64_t count, uint64_t prime) {
    uint64_t limit = dtype_is_signed_integer(from_type) && prime > INT64_MAX ? INT64_MAX : prime;
    int64_t outside = 0;
    for (int64_t j = 0; j < count; j++)
        outside += load_integer(from, from_type, j) >= limit;
    for (int64_t j = 0; j < count && !outside; j++)
        store_integer(to, to_type, j, load_integer(from, from_type, j));
    return !outside;
}

VECTORIZED static void reduce_row(struct matrix to, struct matrix from, struct modulus prime) {
    if (copy_residues(to.data, to.type, from.data, from.type, to.cols, prime.value))
        return;
    for (int64_t j = 0; j < to.cols; j++)
        store_integer(to.data, to.type, j, load_residue(from.data, from.type, j, prime));
}

void cpu_reduce(struct backend *backend, struct modulus prime, struct matrix to, struct matrix from) {
    if (backend_failed(backend) || matrix_is_empty(to))
        return;
#pragma omp parallel num_threads(threads_for(backend, to.rows *to.cols))
    for (struct thread_loop loop = thread_loop(backend, to.rows, to.cols); loop_next(&loop);)
        if (to.type == DTYPE_BIT)
            cpu_reduce_to_bits(matrix_row(to, loop.at), matrix_row(from, loop.at), from.type, to.cols);
        else
            reduce_row(matrix_rows(to, loop.at, 1), matrix_rows(from, loop.at, 1), prime);
    backend_heed_stop(backend);
}

void cpu_negate_transposed(struct backend *backend, struct modulus prime, struct matrix to,
                           struct matrix from) {
    enum { BAND = WORD_BITS };
    if (backend_failed(backend) || matrix_is_empty(to))
        return;
#pragma omp parallel num_threads(threads_for(backend, to.rows *to.cols))
    for (struct thread_loop loop = thread_loop(backend, ceil_div(to.rows, BAND), BAND * to.cols);
         loop_next(&loop);) {
        struct matrix band = matrix_rows(to, BAND * loop.at, min_size(BAND, to.rows - BAND * loop.at));
        (to.type == DTYPE_BIT ? cpu_transpose_bits
                              : matrix_transpose)(band, matrix_cols(from, BAND * loop.at, band.rows));
        for (int64_t i = 0; i < band.rows && to.type != DTYPE_BIT; i++)
            for (int64_t j = i * band.stride; j < i * band.stride + band.cols; j++)
                store_integer(band.data, to.type, j, mod_sub(0, load_integer(band.data, to.type, j), prime));
    }
    backend_heed_stop(backend);
}

void cpu_find_nonzero_rows(struct backend *backend, struct matrix m, bool *is_nonzero) {
    m = matrix_of_words(m);
    for (int64_t i = 0; i < m.rows && backend_goes_on(backend, i, m.cols); i++) {
        int64_t j = 0;
        while (j < m.cols && load_integer(m.data, m.type, i * m.stride + j) == 0)
            j++;
        is_nonzero[i] = j < m.cols;
    }
}
