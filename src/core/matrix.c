#include "core/matrix.h"

#include <string.h>

void matrix_copy(struct matrix to, struct matrix from) {
    size_t row_bytes = (size_t)(to.cols * dtype_size(to.type));
    for (int64_t i = 0; i < to.rows && row_bytes; i++)
        memcpy(matrix_row(to, i), matrix_row(from, i), row_bytes);
}

static void fill_bytes(struct matrix m, int byte) {
    size_t row_bytes = (size_t)(m.cols * dtype_size(m.type));
    for (int64_t i = 0; i < m.rows && row_bytes; i++)
        memset(matrix_row(m, i), byte, row_bytes);
}

void matrix_zero(struct matrix m) {
    fill_bytes(m, 0);
}

void matrix_blank(struct matrix m) {
    fill_bytes(m, blank_byte(m.type));
}

SHARED_INLINE void transpose_elements(struct matrix to, struct matrix from, int64_t size) {
    enum { EDGE = 16 }; // both sides of a square this small stay in cache
    for (int64_t row = 0; row < to.rows; row += EDGE)
        for (int64_t col = 0; col < to.cols; col += EDGE)
            for (int64_t i = row; i < min_size(row + EDGE, to.rows); i++)
                for (int64_t j = col; j < min_size(col + EDGE, to.cols); j++)
                    memcpy((char *)to.data + (i * to.stride + j) * size,
                           (const char *)from.data + (j * from.stride + i) * size, (size_t)size);
}

void matrix_transpose(struct matrix to, struct matrix from) {
    if (dtype_size(to.type) == 16)
        transpose_elements(to, from, 16);
    else if (dtype_size(to.type) == 8)
        transpose_elements(to, from, 8);
    else if (dtype_size(to.type) == 4)
        transpose_elements(to, from, 4);
    else
        transpose_elements(to, from, dtype_size(to.type));
}

struct tiling tiling_start(int64_t rows, int64_t cols, int64_t capacity, bool by_columns) {
    return tiling_aligned(rows, cols, capacity, by_columns, 1);
}

struct tiling tiling_aligned(int64_t rows, int64_t cols, int64_t capacity, bool by_columns, int64_t unit) {
    capacity /= unit;
    int64_t along = clamp_size(by_columns ? rows : ceil_div(cols, unit), 1, capacity);
    int64_t across = capacity / along;
    return (struct tiling){.rows = rows,
                           .cols = cols,
                           .tile_rows = by_columns ? along : across,
                           .tile_cols = (by_columns ? across : along) * unit};
}

bool tiling_next(struct tiling *tiling) {
    struct tile *tile = &tiling->tile;
    tile->col += tile->cols;
    if (tile->col >= tiling->cols) {
        tile->col = 0;
        tile->row += tile->rows;
    }
    tile->rows = min_size(tiling->tile_rows, tiling->rows - tile->row);
    tile->cols = min_size(tiling->tile_cols, tiling->cols - tile->col);
    return tile->rows > 0 && tile->cols > 0;
}
