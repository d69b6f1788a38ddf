// Factoring a panel over GF(p) in strips: plain loops find a strip's pivots, and one product updates the
// other columns. Rows stay where they are; those that hold a pivot are marked as taken.
#include "cpu/kernels.h"

enum { STRIP = PANEL_STRIP / 2 }; // plain loops are relatively slower here than on a GPU

struct strip {
    struct matrix panel;
    int64_t col;
    int64_t *row_of_col; // of this strip's columns
    bool *taken;
    struct matrix transform, multipliers; // as large as the strip
    struct matrix pivot_rows;             // one per column of the strip; zero for a column without a pivot
};

// For a prime below 2^31. Shoup's quotients of the pivot row leave only products of 32 bits.
VECTORIZED static void clear_short_words(struct matrix m, uint32_t prime, int64_t found, int64_t col) {
    uint32_t pivot_row[STRIP];
    uint32_t quotients[STRIP];
    for (int64_t j = 0; j < STRIP; j++) {
        pivot_row[j] = ((const uint32_t *)matrix_row(m, found))[j];
        quotients[j] = (uint32_t)(((uint64_t)pivot_row[j] << 32) / prime);
    }
    for (int64_t i = 0; i < m.rows; i++) {
        uint32_t *row = (uint32_t *)m.data + i * m.stride;
        uint32_t factor = i == found ? 0 : row[col];
#pragma omp simd
        for (uint32_t j = 0; j < STRIP; j++) {
            uint32_t multiple =
                factor * pivot_row[j] - (uint32_t)((uint64_t)factor * quotients[j] >> 32) * prime;
            multiple = multiple - prime < multiple ? multiple - prime : multiple;
            uint32_t rest = row[j] - (j == (uint32_t)col ? factor : 0) - multiple;
            row[j] = rest + prime < rest ? rest + prime : rest;
        }
    }
}

// Clears each column in turn with the first row that is not yet taken and not zero there, and leaves the row
// operations in its place. Returns the product of the pivots.
static uint64_t eliminate(struct matrix m, struct modulus prime, bool *taken, int64_t *row_of_col) {
    uint64_t product = 1;
    for (int64_t col = 0; col < m.cols; col++) {
        int64_t found = 0;
        while (found < m.rows && (taken[found] || load_integer(m.data, m.type, found * m.stride + col) == 0))
            found++;
        row_of_col[col] = found < m.rows ? found : -1;
        if (found == m.rows)
            continue;
        taken[found] = true;
        void *pivot_row = matrix_row(m, found);
        uint64_t pivot = load_integer(pivot_row, m.type, col);
        uint64_t inverse = mod_inverse(pivot, prime);
        product = mod_mul(product, pivot, prime);
        store_integer(pivot_row, m.type, col, 1);
        for (int64_t j = 0; j < m.cols; j++)
            store_integer(pivot_row, m.type, j, mod_mul(load_integer(pivot_row, m.type, j), inverse, prime));
        if (m.type == DTYPE_U32 && prime.value <= INT32_MAX && m.cols == STRIP) {
            clear_short_words(m, (uint32_t)prime.value, found, col);
            continue;
        }
        for (int64_t i = 0; i < m.rows; i++) {
            void *row = matrix_row(m, i);
            uint64_t factor = load_integer(row, m.type, col);
            if (i == found || factor == 0)
                continue;
            store_integer(row, m.type, col, 0);
            for (int64_t j = 0; j < m.cols; j++) {
                uint64_t multiple = mod_mul(factor, load_integer(pivot_row, m.type, j), prime);
                store_integer(row, m.type, j, mod_sub(load_integer(row, m.type, j), multiple, prime));
            }
        }
    }
    return product;
}

static void move_pivot_rows_out(const struct strip *strip) {
    matrix_zero(strip->pivot_rows);
    for (int64_t j = 0; j < strip->pivot_rows.rows; j++) {
        if (strip->row_of_col[j] < 0)
            continue;
        struct matrix row = matrix_rows(strip->panel, strip->row_of_col[j], 1);
        matrix_copy(matrix_rows(strip->pivot_rows, j, 1), row);
        matrix_zero(row);
    }
}

// Elimination turns the strip's pivot columns into the row operations T. Every other column becomes itself,
// without the pivot rows, plus T times those rows. In the end that leaves the pivot block's inverse.
static uint64_t factor_strip(struct backend *backend, struct modulus prime, const struct strip *strip) {
    struct matrix transform = strip->transform;
    struct matrix m = matrix_cols(strip->panel, strip->col, transform.cols);
    matrix_copy(transform, m);
    uint64_t product = eliminate(transform, prime, strip->taken, strip->row_of_col);
    move_pivot_rows_out(strip);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        store_integer(strip->multipliers.data, m.type, i,
                      mod_sub(0, load_integer(transform.data, m.type, i), prime));
    cpu_multiply_modular(backend, prime, PRODUCT_SUBTRACT, strip->panel, strip->multipliers,
                         strip->pivot_rows);
    matrix_copy(m, transform);
    return product;
}

uint64_t cpu_factor_modular_panel(struct backend *backend, struct modulus prime, struct matrix panel,
                                  int64_t *row_of_col) {
    struct allocation *mark = backend_mark(backend);
    struct strip strip = {.panel = panel};
    strip.taken = backend_host_alloc(backend, panel.rows, sizeof(bool));
    void *transform = backend_alloc(backend, panel.rows * STRIP, 8);
    void *multipliers = backend_alloc(backend, panel.rows * STRIP, 8);
    void *pivot_rows = backend_alloc(backend, STRIP * panel.cols, 8);
    uint64_t product = 1;
    for (; strip.col < panel.cols && !backend_failed(backend); strip.col += STRIP) {
        int64_t cols = min_size(STRIP, panel.cols - strip.col);
        strip.row_of_col = row_of_col + strip.col;
        strip.transform = matrix_dense(transform, panel.type, panel.rows, cols);
        strip.multipliers = matrix_dense(multipliers, panel.type, panel.rows, cols);
        strip.pivot_rows = matrix_dense(pivot_rows, panel.type, cols, panel.cols);
        product = mod_mul(product, factor_strip(backend, prime, &strip), prime);
    }
    backend_release(backend, mark);
    return product;
}
