// Products over GF(2) by the method of the Four Russians (Arlazarov, Dinic, Kronrod and Faradzev, 1970).
//
// All sums of a few rows of B go into a table, and that many bits of a row of A then choose one. A thread
// takes a tile of C that is one cache line wide, through 32 rows of B at a time, whose tables stay in the
// first-level cache. Speed: its loads.
#include "core/kernels/bits.h"
#include "cpu/kernels.h"

#include <string.h>

typedef uint64_t half_line __attribute__((vector_size(32)));

struct line {
    half_line low, high;
};

enum { DEPTH = 32, TABLES = 6, TILE_ROWS = 2048, LINE_WORDS = sizeof(struct line) / sizeof(uint64_t) };
enum { TABLE_LINES = TABLES << (DEPTH + TABLES - 1) / TABLES };

SHARED_INLINE int first_row_of(int table) {
    return table * DEPTH / TABLES;
}

SHARED_INLINE int rows_of(int table) {
    return first_row_of(table + 1) - first_row_of(table);
}

SHARED_INLINE void copy_words(void *to, const void *from, int64_t words) {
    if (words == LINE_WORDS)
        memcpy(to, from, sizeof(struct line));
    else
        memcpy(to, from, (size_t)words * sizeof(uint64_t));
}

// Rows that b lacks count as zeros.
SHARED_INLINE void fill_tables(struct line *tables, struct matrix b, int64_t top) {
    for (int table = 0; table < TABLES; tables += 1 << rows_of(table++)) {
        tables[0] = (struct line){0};
        for (int bit = 0; bit < rows_of(table); bit++) {
            struct line row = {0};
            if (top + first_row_of(table) + bit < b.rows)
                copy_words(&row, matrix_row(b, top + first_row_of(table) + bit), b.cols);
            for (int i = 0; i < 1 << bit; i++)
                tables[(1 << bit) + i] = (struct line){tables[i].low ^ row.low, tables[i].high ^ row.high};
        }
    }
}

// c and b are of words. `choices` has the tile's first DEPTH columns of a, and those that follow are `step`
// on.
VECTORIZED static void multiply_tile(enum product product, struct matrix c, const uint32_t *choices,
                                     int64_t step, struct matrix b, struct line *restrict tables,
                                     struct line *restrict sums) {
    memset(sums, 0, (size_t)c.rows * sizeof *sums);
    for (int64_t i = 0; i < c.rows && product != PRODUCT_SET; i++)
        copy_words(&sums[i], matrix_row(c, i), c.cols);
    for (int64_t top = 0; top < b.rows; top += DEPTH, choices += step) {
        fill_tables(tables, b, top);
        for (int64_t i = 0; i < c.rows; i++) {
            half_line low = sums[i].low;
            half_line high = sums[i].high;
            const struct line *table = tables;
#pragma GCC unroll 8
            for (int t = 0; t < TABLES; table += 1 << rows_of(t++)) {
                const struct line *chosen = table + (choices[i] >> first_row_of(t) & low_bits(rows_of(t)));
                low ^= chosen->low;
                high ^= chosen->high;
            }
            sums[i].low = low;
            sums[i].high = high;
        }
    }
    for (int64_t i = 0; i < c.rows; i++)
        copy_words(matrix_row(c, i), &sums[i], c.cols);
}

void cpu_multiply_bits(struct backend *backend, enum product product, struct matrix c, struct matrix a,
                       struct matrix b) {
    if (cpu_multiply_trivially(backend, product, c, b))
        return;
    c = matrix_of_words(c);
    b = matrix_of_words(b);
    int64_t steps = ceil_div(b.rows, DEPTH);
    int64_t lines = ceil_div(c.cols, LINE_WORDS);
    int threads = threads_for(backend, size_mul(c.rows * lines, steps));
    int64_t tile_rows = ceil_div(c.rows, max_size(ceil_div(c.rows, TILE_ROWS), ceil_div(threads, lines)));
    int64_t tiles = ceil_div(c.rows, tile_rows) * lines;
    struct allocation *mark = backend_mark(backend);
    uint32_t *choices = backend_alloc(backend, steps * a.rows, sizeof *choices);
    struct line *room = backend_alloc(backend, threads * (TABLE_LINES + tile_rows), sizeof *room);
    if (!backend_failed(backend)) {
#pragma omp parallel num_threads(threads)
        {
            struct line *tables = room + omp_get_thread_num() * (TABLE_LINES + tile_rows);
            for (struct thread_loop loop = thread_loop(backend, a.rows, steps); loop_next(&loop);)
                for (int64_t step = 0; step < steps; step++)
                    memcpy(&choices[step * a.rows + loop.at],
                           (char *)matrix_row(a, loop.at) + step * DEPTH / 8, sizeof *choices);
#pragma omp barrier
            for (struct thread_loop loop = thread_loop(backend, tiles, 4 * tile_rows * steps);
                 loop_next(&loop);) {
                struct tile tile = {loop.at / lines * tile_rows, loop.at % lines * LINE_WORDS};
                tile.rows = min_size(tile_rows, c.rows - tile.row);
                tile.cols = min_size(LINE_WORDS, c.cols - tile.col);
                multiply_tile(product, matrix_tile(c, tile), choices + tile.row, a.rows,
                              matrix_cols(b, tile.col, tile.cols), tables, tables + TABLE_LINES);
            }
        }
        backend_heed_stop(backend);
    }
    backend_release(backend, mark);
}
