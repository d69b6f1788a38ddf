// Where a problem's row-major array lies in a file, which may hold it transposed.
#pragma once

#include "core/job.h"

// A tile of a layer as a tile of what the file holds.
static inline struct tile tile_in_file(const struct job *job, const struct job_array *array,
                                       struct tile tile) {
    return is_transposed(job, array) ? (struct tile){tile.col, tile.row, tile.cols, tile.rows} : tile;
}

static inline struct tile whole_tile(const struct job_array *array) {
    return (struct tile){0, 0, array->rows, array->cols};
}

static inline struct tile whole_layer(const struct job_array *array) {
    return (struct tile){0, 0, array_layer_rows(array), array->cols};
}

// Transposes `count` dense matrices, each rows × cols in `from`.
static inline void transpose_each(void *to, const void *from, enum dtype type, int64_t count, int64_t rows,
                                  int64_t cols) {
    for (int64_t i = 0, bytes = rows * cols * dtype_size(type); i < count && bytes > 0; i++)
        matrix_transpose(matrix_dense((char *)to + i * bytes, type, cols, rows),
                         matrix_dense((char *)from + i * bytes, type, rows, cols));
}
