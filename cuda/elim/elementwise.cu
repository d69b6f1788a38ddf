// Kernels that map one matrix to another, and so are bound by memory.
#include "cuda/elim/cover.cuh"
#include "cuda/elim/numbers.cuh"
#include "cuda/kernels.cuh"

#include <algorithm>

namespace {

template <typename Word>
__global__ void select_words(Cover cover, matrix to, matrix from, selection s) {
    for_each_element(
        cover,
        [&](int64_t i, int64_t j) { return at<Word>(from, chosen(s.from_rows, i), chosen(s.from_cols, j)); },
        [&](int64_t i, int64_t j, Word word) {
            at<Word>(to, chosen(s.to_rows, i), chosen(s.to_cols, j)) = word;
        });
}

// Short lists of rows travel among the kernel's parameters, which saves the latency of a copy.
struct RowLists {
    static constexpr int MOST = 976;
    static constexpr int NONE = -1;
    int to, from; // where each list starts
    int32_t rows[MOST];
};

template <typename Word>
__global__ void select_rows(Cover cover, matrix to, matrix from, const RowLists lists) {
    for_each_element(
        cover,
        [&](int64_t i, int64_t j) {
            return at<Word>(from, lists.from == RowLists::NONE ? i : lists.rows[lists.from + i], j);
        },
        [&](int64_t i, int64_t j, Word word) {
            at<Word>(to, lists.to == RowLists::NONE ? i : lists.rows[lists.to + i], j) = word;
        });
}

bool fill_row_lists(RowLists &lists, selection selection, int64_t highest_row) {
    int64_t count = selection.rows * (!!selection.to_rows + !!selection.from_rows);
    if (count == 0 || count > RowLists::MOST || highest_row > INT32_MAX || selection.from_cols ||
        selection.to_cols)
        return false;
    lists.to = selection.to_rows ? 0 : RowLists::NONE;
    lists.from = selection.from_rows ? static_cast<int>(count - selection.rows) : RowLists::NONE;
    if (selection.to_rows)
        std::copy_n(selection.to_rows, selection.rows, lists.rows + lists.to);
    if (selection.from_rows)
        std::copy_n(selection.from_rows, selection.rows, lists.rows + lists.from);
    return true;
}

template <typename T>
__global__ void indicate(Cover cover, matrix m, const int64_t *col_of_row) {
    for_each_element(
        cover, [&](int64_t i, int64_t j) { return col_of_row && col_of_row[i] == j; },
        [&](int64_t i, int64_t j, bool one) { at<T>(m, i, j) = one; });
}

template <typename From>
__global__ void rescale(Cover cover, matrix to, matrix from, scaling scaling) {
    struct Scaled {
        From entry;
        int exponent;
    };
    for_each_element(
        cover,
        [&](int64_t i, int64_t j) {
            return Scaled{at<From>(from, i, j),
                          (scaling.rows ? scaling.rows[i] : 0) + (scaling.cols ? scaling.cols[j] : 0)};
        },
        [&](int64_t i, int64_t j, Scaled scaled) {
            Wide<From> value = times_power_of_two(scaled.entry, scaled.exponent);
            store_number(to.data, to.type, i * to.stride + j,
                         scaling.add ? load_number<Wide<From>>(to.data, to.type, i * to.stride + j) + value
                                     : value);
        });
}

// A row is one problem's matrix. Terms that the problems share stay in the L2 cache.
template <dtype TYPE>
__global__ void combine(Cover cover, combination sum) {
    for_each_element(
        cover,
        [&](int64_t problem, int64_t element) { return combine_element(&sum, TYPE, problem, element); },
        [&](int64_t problem, int64_t element, combined total) {
            store_combined(&sum, TYPE, problem, element, total);
        });
}

template <typename Word>
__global__ void reduce(Cover cover, modulus prime, matrix to, matrix from) {
    for_each_element(
        cover, [&](int64_t i, int64_t j) { return at<Word>(from, i, j); },
        [&](int64_t i, int64_t j, Word word) {
            bool negative = dtype_is_signed_integer(from.type) && word >> (8 * sizeof word - 1);
            Word magnitude = negative ? 0 - word : word;
            uint64_t residue = magnitude < prime.value ? magnitude : mod_reduce(magnitude, prime);
            store_integer(to.data, to.type, i * to.stride + j,
                          negative ? mod_sub(0, residue, prime) : residue);
        });
}

// A block turns squares round in shared memory.
template <typename Word>
__global__ void negate_transposed(modulus prime, matrix to, matrix from) {
    __shared__ Word square[WARP][WARP + 1];
    int64_t across = ceil_div(to.cols, WARP);
    for (int64_t task = blockIdx.x; task < across * ceil_div(to.rows, WARP); task += gridDim.x) {
        int64_t row = task / across * WARP;
        int64_t col = task % across * WARP;
        for (int k = warp_id(); k < WARP; k += blockDim.x / WARP)
            if (col + k < to.cols && row + lane_id() < to.rows)
                square[k][lane_id()] = at<Word>(from, col + k, row + lane_id());
        __syncthreads();
        for (int k = warp_id(); k < WARP; k += blockDim.x / WARP)
            if (row + k < to.rows && col + lane_id() < to.cols)
                at<Word>(to, row + k, col + lane_id()) =
                    static_cast<Word>(mod_sub(0, square[lane_id()][k], prime));
        __syncthreads();
    }
}

} // namespace

void gpu_select(backend *backend, matrix to, matrix from, selection selection) {
    if (!selection.to_cols && !selection.from_cols) {
        to = matrix_of_words(to);
        from = matrix_of_words(from);
    }
    Cover area = cover(selection.rows, selection_cols(selection, to, from));
    if (area.tiles == 0 || backend_failed(backend))
        return;
    if (to.type == DTYPE_BIT) {
        gpu_select_bits(backend, to, from, selection);
        return;
    }
    int64_t size = dtype_size(to.type);
    RowLists lists;
    if (fill_row_lists(lists, selection, max_size(to.rows, from.rows))) {
        launch(backend, "select",
               size == 4   ? select_rows<uint32_t>
               : size == 8 ? select_rows<uint64_t>
                           : select_rows<ulonglong2>,
               grid_for(backend, area), area, to, from, lists);
        return;
    }
    Scratch scratch(backend);
    selection.to_rows = scratch.copy_of(selection.to_rows, selection.rows);
    selection.from_rows = scratch.copy_of(selection.from_rows, selection.rows);
    selection.from_cols = scratch.copy_of(selection.from_cols, area.cols);
    selection.to_cols = scratch.copy_of(selection.to_cols, area.cols);
    launch(backend, "select",
           size == 4   ? select_words<uint32_t>
           : size == 8 ? select_words<uint64_t>
                       : select_words<ulonglong2>,
           grid_for(backend, area), area, to, from, selection);
}

void gpu_indicator(backend *backend, matrix m, const int64_t *col_of_row) {
    if (m.type == DTYPE_BIT) {
        gpu_indicate_bits(backend, m, col_of_row);
        return;
    }
    Scratch scratch(backend);
    Cover area = cover(m.rows, m.cols);
    auto kernel = m.type == DTYPE_F32       ? indicate<float>
                  : m.type == DTYPE_F64     ? indicate<double>
                  : m.type == DTYPE_C64     ? indicate<Complex<float>>
                  : m.type == DTYPE_C128    ? indicate<Complex<double>>
                  : dtype_size(m.type) == 4 ? indicate<uint32_t>
                                            : indicate<uint64_t>;
    launch(backend, "indicate", kernel, grid_for(backend, area), area, m,
           scratch.copy_of(col_of_row, m.rows));
}

void gpu_rescale(backend *backend, matrix to, matrix from, scaling scaling) {
    Scratch scratch(backend);
    Cover area = cover(to.rows, to.cols);
    scaling.rows = scratch.copy_of(scaling.rows, to.rows);
    scaling.cols = scratch.copy_of(scaling.cols, to.cols);
    with_number_type(from.type, [&](auto zero) {
        launch(backend, "rescale", rescale<decltype(zero)>, grid_for(backend, area), area, to, from, scaling);
    });
}

void gpu_combine(backend *backend, const combination *sum) {
    Cover area = cover(sum->count, sum->elements);
    dtype type = sum->terms.type;
    launch(backend, "combine",
           type == DTYPE_F32   ? combine<DTYPE_F32>
           : type == DTYPE_F64 ? combine<DTYPE_F64>
           : type == DTYPE_C64 ? combine<DTYPE_C64>
                               : combine<DTYPE_C128>,
           grid_for(backend, area), area, *sum);
}

void gpu_reduce(backend *backend, modulus prime, matrix to, matrix from) {
    if (to.type == DTYPE_BIT) {
        gpu_reduce_to_bits(backend, to, from);
        return;
    }
    Cover area = cover(to.rows, to.cols);
    launch(backend, "reduce", dtype_size(from.type) == 4 ? reduce<uint32_t> : reduce<uint64_t>,
           grid_for(backend, area), area, prime, to, from);
}

void gpu_negate_transposed(backend *backend, modulus prime, matrix to, matrix from) {
    if (to.type == DTYPE_BIT)
        gpu_transpose_bits(backend, to, from);
    else
        launch(backend, "negate_transposed",
               to.type == DTYPE_U32 ? negate_transposed<uint32_t> : negate_transposed<uint64_t>,
               striding_grid(backend, round_up(to.rows, WARP) * round_up(to.cols, WARP) / 4), prime, to,
               from);
}
