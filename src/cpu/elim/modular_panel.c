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
    uint64_t product =
        cpu_eliminate_residues(transform, m.cols, prime, true, strip->taken, strip->row_of_col);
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
