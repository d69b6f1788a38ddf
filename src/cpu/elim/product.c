// Products: each thread takes one tile of a real c.
#include "cpu/elim/blas.h"

enum { TILE_UNIT = 8 };

// Each thread packs its rows of a and its columns of b, so the squarest tiles cost least.
static struct tile thread_tile(struct matrix c) {
    int threads = omp_get_num_threads();
    int across = 1;
    for (int parts = 2; parts <= threads && c.cols > NARROW_COLS; parts++)
        if (threads % parts == 0 &&
            c.rows * parts + c.cols * (threads / parts) < c.rows * across + c.cols * (threads / across))
            across = parts;
    struct span rows = span_of_part(c.rows, TILE_UNIT, omp_get_thread_num() / across, threads / across);
    struct span cols = span_of_part(c.cols, TILE_UNIT, omp_get_thread_num() % across, across);
    return (struct tile){rows.first, cols.first, rows.count, cols.count};
}

static void multiply_tile(enum product product, struct matrix c, struct matrix a, struct matrix b,
                          struct tile tile) {
    struct matrix a_part = product == PRODUCT_SUBTRACT_TRANSPOSED ? matrix_cols(a, tile.row, tile.rows)
                                                                  : matrix_rows(a, tile.row, tile.rows);
    if (c.cols <= NARROW_COLS)
        narrow_multiply(product, matrix_tile(c, tile), a_part, b);
    else
        blas_multiply(product, matrix_tile(c, tile), a_part, matrix_cols(b, tile.col, tile.cols));
}

bool cpu_multiply_trivially(struct backend *backend, enum product product, struct matrix c, struct matrix b) {
    if (backend_failed(backend) || matrix_is_empty(c))
        return true;
    if (b.rows == 0 && product == PRODUCT_SET)
        matrix_zero(c);
    return b.rows == 0;
}

void cpu_multiply(struct backend *backend, enum product product, struct matrix c, struct matrix a,
                  struct matrix b) {
    if (cpu_multiply_trivially(backend, product, c, b))
        return;
    if (!blas_accepts(backend, a) || !blas_accepts(backend, b) || !blas_accepts(backend, c))
        return;
#pragma omp parallel num_threads(threads_for(backend, product_operations(c, b.rows)))
    multiply_tile(product, c, a, b, thread_tile(c));
}
