// Products: each thread takes one tile of c.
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

// The part of `a` for these rows of c, and these of b.
static struct matrix left_part(enum product product, struct matrix a, struct span rows, struct span depth) {
    return product == PRODUCT_SUBTRACT_TRANSPOSED
               ? matrix_block(a, depth.first, rows.first, depth.count, rows.count)
               : matrix_block(a, rows.first, depth.first, rows.count, depth.count);
}

// The sums are cut at the same places in any tile, so the number of threads does not move those.
void polled_multiply(struct deadline *deadline, enum product product, struct matrix c, struct matrix a,
                     struct matrix b) {
    int64_t step = product == PRODUCT_SET ? b.rows : min_size(b.rows, CPU_UNPOLLED_DEPTH);
    int down = 1;
    int across = 1;
    while (size_mul(c.rows / down * (c.cols / across), step * real_multiplications(c.type)) >
           CPU_UNPOLLED_PRODUCT)
        ++*(c.rows / down > c.cols / across ? &down : &across);
    for (int part = 0; part < down * across; part++) {
        struct span rows = span_of_part(c.rows, TILE_UNIT, part / across, down);
        struct span cols = span_of_part(c.cols, TILE_UNIT, part % across, across);
        struct matrix tile = matrix_block(c, rows.first, cols.first, rows.count, cols.count);
        for (struct span depth = {0}; depth.first < b.rows; depth.first += step) {
            depth.count = min_size(step, b.rows - depth.first);
            if (deadline_poll(deadline, depth.first / step, product_operations(tile, step)))
                return;
            blas_multiply(product, tile, left_part(product, a, rows, depth),
                          matrix_block(b, depth.first, cols.first, depth.count, cols.count));
        }
    }
}

static void multiply_tile(struct deadline *deadline, enum product product, struct matrix c, struct matrix a,
                          struct matrix b, struct tile tile) {
    struct matrix a_part =
        left_part(product, a, (struct span){tile.row, tile.rows}, (struct span){0, b.rows});
    if (c.cols <= NARROW_COLS)
        narrow_multiply(deadline, product, matrix_tile(c, tile), a_part, b);
    else
        polled_multiply(deadline, product, matrix_tile(c, tile), a_part, matrix_cols(b, tile.col, tile.cols));
}

bool cpu_multiply_trivially(struct backend *backend, enum product product, struct matrix c, struct matrix b) {
    if (backend_failed(backend) || matrix_is_empty(c))
        return true;
    if (b.rows == 0 && product == PRODUCT_SET)
        matrix_zero(matrix_of_words(c));
    return b.rows == 0;
}

void cpu_multiply(struct backend *backend, enum product product, struct matrix c, struct matrix a,
                  struct matrix b) {
    if (cpu_multiply_trivially(backend, product, c, b))
        return;
    if (!blas_accepts(backend, a) || !blas_accepts(backend, b) || !blas_accepts(backend, c))
        return;
#pragma omp parallel num_threads(threads_for(backend, product_operations(c, b.rows)))
    multiply_tile(backend->deadline, product, c, a, b, thread_tile(c));
    backend_heed_stop(backend);
}
