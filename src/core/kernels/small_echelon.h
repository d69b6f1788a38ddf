// The way into and out of one problem of a small_rref_call. A GPU's block shares each step among its threads,
// which meet between the steps.
#pragma once

#include "core/kernels/bits.h"
#include "core/kernels/rref.h"
#include "core/status.h"

enum { NO_PIVOT = -1 };

struct small_echelon {
    struct matrix m; // [a | b | I]. Rows keep their places, and pivot columns of residues are left stale.
    struct rref_layout layout;
    struct modulus prime;
    int32_t *col_of_row, *row_of_col; // of the pivots
    int32_t *listed_cols;             // those with a pivot, and then the free ones
    int32_t *unsolvable;              // per side
    int32_t rank;
    int thread, threads; // a power of two
};

SHARED_INLINE int64_t small_echelon_indices(const struct rref_problem *problem) {
    return problem->rows + 2 * problem->cols + rref_used_sides(problem);
}

SHARED_INLINE void small_echelon_place_lists(struct small_echelon *e, const struct rref_problem *problem,
                                             int32_t *indices) {
    e->col_of_row = indices;
    e->row_of_col = e->col_of_row + problem->rows;
    e->listed_cols = e->row_of_col + problem->cols;
    e->unsolvable = e->listed_cols + problem->cols;
}

// A thread's entries of a matrix that has so many columns.
struct small_share {
    int row, row_step, col, col_step, cols;
};

SHARED_INLINE struct small_share small_share_of(const struct small_echelon *e, int64_t cols) {
    int shift = 0;
    while (1 << shift < e->threads && 1 << shift < cols && shift < 5)
        shift++;
    struct small_share share = {e->thread >> shift, e->threads >> shift, e->thread & ((1 << shift) - 1),
                                1 << shift, (int)cols};
    return share;
}

// Fills the columns [first, end) from a matrix that has `cols`.
SHARED_INLINE void small_echelon_load_part(const struct small_echelon *e, struct operand from, int64_t index,
                                           int64_t cols, int64_t first, int64_t end) {
    bool are_bits = e->m.type == DTYPE_BIT;
    int64_t stride = from.type == DTYPE_U8 ? (cols + 7) / 8 : cols;
    struct small_share own = small_share_of(e, are_bits ? (end - first) / 8 : cols);
    for (int i = own.row; i < e->m.rows && own.cols > 0; i += own.row_step) {
        const char *row = (const char *)from.data + (index * from.step + i * stride) * dtype_size(from.type);
        void *to = matrix_row(e->m, i);
        for (int j = own.col; j < own.cols; j += own.col_step) {
            if (are_bits)
                ((uint8_t *)to)[first / 8 + j] = reduced_byte(row, from.type, cols, j);
            else
                store_integer(to, e->m.type, first + j, load_residue(row, from.type, j, e->prime));
        }
    }
}

SHARED_INLINE void small_echelon_load(const struct small_echelon *e, const struct small_rref_call *call,
                                      int64_t index) {
    const struct rref_problem *problem = &call->problem;
    struct rref_layout layout = e->layout;
    for (int i = e->thread; i < small_echelon_indices(problem); i += e->threads)
        e->col_of_row[i] = i < problem->rows + problem->cols ? NO_PIVOT : 0;
    small_echelon_load_part(e, call->a, index, problem->cols, 0, layout.side_col);
    if (problem->wanted[RREF_X])
        small_echelon_load_part(e, call->b, index, problem->sides, layout.side_col, layout.identity_col);
    bool are_bits = e->m.type == DTYPE_BIT;
    struct small_share own = small_share_of(e, (layout.width - layout.identity_col) / (are_bits ? 8 : 1));
    for (int i = own.row; i < e->m.rows && own.cols > 0; i += own.row_step) {
        void *to = matrix_row(e->m, i);
        for (int j = own.col; j < own.cols; j += own.col_step) {
            if (are_bits)
                ((uint8_t *)to)[layout.identity_col / 8 + j] = (uint8_t)((j == i / 8) << i % 8);
            else
                store_integer(to, e->m.type, layout.identity_col + j, j == i);
        }
    }
}

SHARED_INLINE void small_echelon_find_unsolvable(const struct small_echelon *e,
                                                 const struct rref_problem *problem) {
    for (int j = e->thread; j < rref_used_sides(problem); j += e->threads)
        for (int i = 0; i < e->m.rows && e->rank < e->m.rows && !e->unsolvable[j]; i++)
            e->unsolvable[j] = e->col_of_row[i] == NO_PIVOT &&
                               load_entry(matrix_row(e->m, i), e->m.type, e->layout.side_col + j) != 0;
}

// An entry of the reduced form, in the row of that pivot column, where it has no pivot of its own.
SHARED_INLINE uint64_t small_echelon_entry(const struct small_echelon *e, int pivot_col, int64_t col) {
    return load_entry(matrix_row(e->m, e->row_of_col[pivot_col]), e->m.type, col);
}

SHARED_INLINE uint64_t small_echelon_output(const struct small_echelon *e, int cols, int output, int i,
                                            int j) {
    if (output == RREF_RREF)
        return i >= e->rank                   ? 0
               : e->row_of_col[j] != NO_PIVOT ? j == e->listed_cols[i]
                                              : small_echelon_entry(e, e->listed_cols[i], j);
    if (output == RREF_INVERSE)
        return e->rank < cols ? UINT64_MAX : small_echelon_entry(e, i, e->layout.identity_col + j);
    if (output == RREF_X)
        return e->unsolvable[j]               ? UINT64_MAX
               : e->row_of_col[i] == NO_PIVOT ? 0
                                              : small_echelon_entry(e, i, e->layout.side_col + j);
    if (i >= cols - e->rank)
        return 0;
    int free_col = e->listed_cols[e->rank + i];
    return e->row_of_col[j] == NO_PIVOT ? j == free_col
                                        : mod_sub(0, small_echelon_entry(e, j, free_col), e->prime);
}

SHARED_INLINE uint8_t small_echelon_packed_output(const struct small_echelon *e, int cols, int output, int i,
                                                  int byte) {
    if (output == RREF_RREF)
        return i < e->rank ? packed_byte(matrix_row(e->m, e->row_of_col[e->listed_cols[i]]), cols, byte) : 0;
    if (output == RREF_INVERSE && e->rank < cols)
        return UINT8_MAX;
    if (output == RREF_INVERSE)
        return packed_byte((char *)matrix_row(e->m, e->row_of_col[i]) + e->layout.identity_col / 8, cols,
                           byte);
    unsigned bits = 0;
    for (int j = 8 * byte; j < 8 * byte + 8 && j < cols && i < cols - e->rank; j++)
        bits |= (unsigned)small_echelon_output(e, cols, output, i, j) << (7 - j % 8);
    return (uint8_t)bits;
}

SHARED_INLINE void small_echelon_write_matrix(const struct small_echelon *e,
                                              const struct small_rref_call *call, int64_t index, int output,
                                              int64_t rows, int64_t cols) {
    const struct rref_problem *problem = &call->problem;
    bool is_packed = e->m.type == DTYPE_BIT && rref_is_packed(problem) && output != RREF_X;
    if (!problem->wanted[output])
        return;
    struct small_share own = small_share_of(e, is_packed ? (cols + 7) / 8 : cols);
    void *to = call->outputs[output];
    for (int i = own.row; i < rows; i += own.row_step) {
        int64_t first = (index * rows + i) * own.cols;
        for (int j = own.col; j < own.cols; j += own.col_step) {
            if (is_packed)
                ((uint8_t *)to)[first + j] = small_echelon_packed_output(e, (int)cols, output, i, j);
            else
                store_integer(to, problem->type, first + j,
                              small_echelon_output(e, (int)problem->cols, output, i, j));
        }
    }
}

// Only the first thread needs `det`.
SHARED_INLINE void small_echelon_write(const struct small_echelon *e, const struct small_rref_call *call,
                                       int64_t index, uint64_t det) {
    const struct rref_problem *problem = &call->problem;
    int64_t most = min_size(problem->rows, problem->cols);
    for (int i = e->thread; i < most; i += e->threads) {
        int col = i < e->rank ? e->listed_cols[i] : NO_PIVOT;
        ((int64_t *)call->outputs[RREF_PIVOT_COLS])[index * most + i] = col;
        ((int64_t *)call->outputs[RREF_PIVOT_ROWS])[index * most + i] =
            i < e->rank ? e->row_of_col[col] : col;
    }
    small_echelon_write_matrix(e, call, index, RREF_RREF, problem->rows, problem->cols);
    small_echelon_write_matrix(e, call, index, RREF_X, problem->cols, problem->sides);
    small_echelon_write_matrix(e, call, index, RREF_INVERSE, problem->cols, problem->cols);
    small_echelon_write_matrix(e, call, index, RREF_NULLSPACE, problem->nullspace_rows, problem->cols);
    if (e->thread > 0)
        return;
    ((int64_t *)call->outputs[RREF_RANK])[index] = e->rank;
    if (problem->wanted[RREF_DET])
        store_integer(call->outputs[RREF_DET], problem->type, index, e->rank < problem->cols ? 0 : det);
    enum status status = problem->wanted[RREF_INVERSE] && e->rank < most ? STATUS_SINGULAR : STATUS_OK;
    for (int j = 0; j < rref_used_sides(problem) && e->rank < problem->rows; j++)
        status = e->unsolvable[j] ? STATUS_INCONSISTENT : status;
    if (call->statuses)
        call->statuses[index] = (uint8_t)status;
}

// The indices of such a problem fit an int.
static inline bool small_echelon_is_in_range(const struct rref_problem *problem) {
    int64_t lines = size_add(rref_layout_of(problem, DTYPE_BIT).width,
                             problem->wanted[RREF_NULLSPACE] ? problem->nullspace_rows : 0);
    return size_mul(size_add(problem->rows, 4), size_add(lines, WORD_BITS)) < INT32_MAX / 2;
}
