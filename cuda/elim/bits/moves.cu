// Kernels that move bits, or turn them into other entries and back. Speed: memory.
#include "core/kernels/bits.h"
#include "cuda/elim/bits/transpose.cuh"
#include "cuda/elim/cover.cuh"
#include "cuda/kernels.cuh"

namespace {

__global__ void select_bits(Cover cover, matrix to, matrix from, selection s, bit_moves moves) {
    for_each_element(
        cover,
        [&](int64_t i, int64_t j) {
            return bit_moves_apply(moves, j, at<uint64_t>(to, chosen(s.to_rows, i), j),
                                   &at<uint64_t>(from, chosen(s.from_rows, i), 0));
        },
        [&](int64_t i, int64_t j, uint64_t word) { at<uint64_t>(to, chosen(s.to_rows, i), j) = word; });
}

__global__ void indicate_bits(Cover cover, matrix words, int64_t cols, const int64_t *col_of_row) {
    for_each_element(
        cover,
        [&](int64_t i, int64_t j) {
            uint64_t own = low_bits(cols - WORD_BITS * j);
            int64_t col = col_of_row ? col_of_row[i] : -1;
            return (~own ? at<uint64_t>(words, i, j) & ~own : 0) |
                   (uint64_t{col >= 0 && col / WORD_BITS == j} << (col & (WORD_BITS - 1)) & own);
        },
        [&](int64_t i, int64_t j, uint64_t word) { at<uint64_t>(words, i, j) = word; });
}

// An element is a byte of `to`.
template <dtype TYPE>
__global__ void reduce_to_bits(Cover cover, matrix to, matrix from) {
    for_each_element(
        cover, [&](int64_t i, int64_t j) { return reduced_byte(matrix_row(from, i), TYPE, to.cols, j); },
        [&](int64_t i, int64_t j, uint8_t byte) { static_cast<uint8_t *>(matrix_row(to, i))[j] = byte; });
}

template <typename Entry>
__global__ void expand_bits(Cover cover, matrix to, matrix from) {
    for_each_element(
        cover,
        [&](int64_t i, int64_t j) {
            const void *row = static_cast<char *>(from.data) + i * (from.stride >> 3);
            return static_cast<Entry>(sizeof(Entry) == 1 ? packed_byte(row, from.cols, j)
                                                         : load_entry(row, DTYPE_BIT, j));
        },
        [&](int64_t i, int64_t j, Entry entry) { at<Entry>(to, i, j) = entry; });
}

struct Rows {
    matrix m;

    __device__ void operator()(int64_t row, int64_t index, uint32_t bits) const {
        if (row < m.rows)
            static_cast<uint32_t *>(matrix_row(m, row))[index] = bits;
    }
};

} // namespace

void gpu_select_bits(backend *backend, matrix to, matrix from, selection selection) {
    Scratch scratch(backend);
    bit_moves moves =
        bit_moves_plan(backend, selection.to_cols, selection.from_cols, selection_cols(selection, to, from));
    if (moves.words == 0)
        return;
    moves.runs = const_cast<bit_run *>(scratch.copy_of(moves.runs, moves.first_runs[moves.words]));
    moves.first_runs = const_cast<int64_t *>(scratch.copy_of(moves.first_runs, moves.words + 1));
    selection.to_rows = scratch.copy_of(selection.to_rows, selection.rows);
    selection.from_rows = scratch.copy_of(selection.from_rows, selection.rows);
    Cover area = cover(selection.rows, moves.words);
    launch(backend, "select_bits", select_bits, grid_for(backend, area), area, matrix_of_words(to),
           matrix_of_words(from), selection, moves);
}

void gpu_indicate_bits(backend *backend, matrix m, const int64_t *col_of_row) {
    Scratch scratch(backend);
    Cover area = cover(m.rows, matrix_of_words(m).cols);
    launch(backend, "indicate_bits", indicate_bits, grid_for(backend, area), area, matrix_of_words(m), m.cols,
           scratch.copy_of(col_of_row, m.rows));
}

void gpu_reduce_to_bits(backend *backend, matrix to, matrix from) {
    Cover area = cover(to.rows, 8 * matrix_of_words(to).cols);
    launch(backend, "reduce_to_bits",
           from.type == DTYPE_U8        ? reduce_to_bits<DTYPE_U8>
           : dtype_size(from.type) == 4 ? reduce_to_bits<DTYPE_U32>
                                        : reduce_to_bits<DTYPE_U64>,
           grid_for(backend, area), area, to, from);
}

void gpu_expand_bits(backend *backend, matrix to, matrix from) {
    Cover area = cover(to.rows, to.cols);
    launch(backend, "expand_bits",
           to.type == DTYPE_U8    ? expand_bits<uint8_t>
           : to.type == DTYPE_U32 ? expand_bits<uint32_t>
                                  : expand_bits<uint64_t>,
           grid_for(backend, area), area, to, from);
}

void gpu_transpose_bits(backend *backend, matrix to, matrix from) {
    launch_transpose(backend, from, ceil_div(to.rows, WORD_BITS), ceil_div(to.cols, WARP), Rows{to});
}
