// Row-major views of memory that someone else owns.
#pragma once

#include "core/dtype.h"
#include "util/sizes.h"

struct matrix {
    void *data;
    enum dtype type;
    int64_t rows, cols;
    int64_t stride; // elements from one row to the next
};

struct tile {
    int64_t row, col, rows, cols;
};

SHARED_INLINE struct matrix matrix_dense(void *data, enum dtype type, int64_t rows, int64_t cols) {
    struct matrix dense = {data, type, rows, cols, type == DTYPE_BIT ? round_up(cols, WORD_BITS) : cols};
    return dense;
}

SHARED_INLINE bool matrix_is_empty(struct matrix m) {
    return m.rows == 0 || m.cols == 0;
}

// The same memory as the 64-bit words that hold a matrix of bits. Any other stays as it is.
SHARED_INLINE struct matrix matrix_of_words(struct matrix m) {
    struct matrix words = {m.data, DTYPE_U64, m.rows, ceil_div(m.cols, WORD_BITS), m.stride / WORD_BITS};
    return m.type == DTYPE_BIT ? words : m;
}

SHARED_INLINE int64_t matrix_bytes(struct matrix m) {
    return size_mul(size_mul(m.rows, matrix_of_words(m).cols), dtype_size(m.type));
}

SHARED_INLINE int64_t matrix_offset(struct matrix m, int64_t entries) {
    return m.type == DTYPE_BIT ? entries >> 3 : entries * dtype_size(m.type);
}

SHARED_INLINE void *matrix_row(struct matrix m, int64_t row) {
    return (char *)m.data + row * matrix_offset(m, m.stride);
}

SHARED_INLINE struct matrix matrix_block(struct matrix m, int64_t row, int64_t col, int64_t rows,
                                         int64_t cols) {
    struct matrix block = {m.data, m.type, rows, cols, m.stride};
    if (rows > 0 && cols > 0)
        block.data = (char *)matrix_row(m, row) + matrix_offset(m, col);
    return block;
}

SHARED_INLINE struct matrix matrix_tile(struct matrix m, struct tile tile) {
    return matrix_block(m, tile.row, tile.col, tile.rows, tile.cols);
}

SHARED_INLINE struct matrix matrix_rows(struct matrix m, int64_t row, int64_t rows) {
    return matrix_block(m, row, 0, rows, m.cols);
}

SHARED_INLINE struct matrix matrix_cols(struct matrix m, int64_t col, int64_t cols) {
    return matrix_block(m, 0, col, m.rows, cols);
}

// The same memory as a real matrix, with a column for each part.
SHARED_INLINE struct matrix matrix_of_parts(struct matrix m) {
    int parts = dtype_parts(m.type);
    struct matrix reals = {m.data, dtype_of_part(m.type), m.rows, m.cols * parts, m.stride * parts};
    return reals;
}

// The rest work on host memory, and not on bits.
C_LINKAGE void matrix_copy(struct matrix to, struct matrix from);
C_LINKAGE void matrix_transpose(struct matrix to, struct matrix from);
C_LINKAGE void matrix_zero(struct matrix m);
C_LINKAGE void matrix_blank(struct matrix m);

// Walks a rows × cols matrix in tiles of at most `capacity` elements:
//     for (struct tiling t = tiling_start(rows, cols, capacity, false); tiling_next(&t);) use(t.tile);
struct tiling {
    struct tile tile;
    int64_t rows, cols, tile_rows, tile_cols;
};

// Tiles span whole rows where they can, or whole columns if `by_columns`.
C_LINKAGE struct tiling tiling_start(int64_t rows, int64_t cols, int64_t capacity, bool by_columns);

// The same with tiles that start at multiples of `unit` columns. It is at most the capacity.
C_LINKAGE struct tiling tiling_aligned(int64_t rows, int64_t cols, int64_t capacity, bool by_columns,
                                       int64_t unit);
C_LINKAGE bool tiling_next(struct tiling *tiling);
