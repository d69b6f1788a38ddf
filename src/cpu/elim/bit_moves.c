// Kernels that move bits, or turn them into other entries and back.
#include "core/kernels/bits.h"
#include "cpu/kernels.h"

#include <string.h>

void cpu_select_bits(struct backend *backend, struct matrix to, struct matrix from,
                     struct selection selection) {
    struct allocation *mark = backend_mark(backend);
    struct bit_moves moves =
        bit_moves_plan(backend, selection.to_cols, selection.from_cols, selection_cols(selection, to, from));
    int64_t steps = moves.words ? moves.words + moves.first_runs[moves.words] : 0;
#pragma omp parallel num_threads(threads_for(backend, selection.rows *steps))
    for (struct thread_loop loop = thread_loop(backend, steps ? selection.rows : 0, steps);
         loop_next(&loop);) {
        uint64_t *target = matrix_row(to, selection.to_rows ? selection.to_rows[loop.at] : loop.at);
        const uint64_t *source =
            matrix_row(from, selection.from_rows ? selection.from_rows[loop.at] : loop.at);
        for (int64_t word = 0; word < moves.words; word++)
            target[word] = bit_moves_apply(moves, word, target[word], source);
    }
    backend_heed_stop(backend);
    backend_release(backend, mark);
}

SHARED_INLINE uint64_t lowest_bits(const void *from, enum dtype type, int64_t first) {
    uint64_t word = 0;
    for (uint64_t j = 0; j < WORD_BITS; j++)
        word |= (load_integer(from, type, first + (int64_t)j) & 1) << j;
    return word;
}

VECTORIZED void cpu_reduce_to_bits(uint8_t *restrict to, const void *restrict from, enum dtype type,
                                   int64_t cols) {
    int64_t whole = cols / WORD_BITS * 8; // bytes
    if (type == DTYPE_U8)
        for (int64_t byte = 0; byte < whole; byte++)
            to[byte] = reverse_bits(((const uint8_t *)from)[byte]);
    for (int64_t byte = 0; byte < whole && type != DTYPE_U8; byte += 8) {
        uint64_t word = dtype_size(type) == 4 ? lowest_bits(from, DTYPE_U32, 8 * byte)
                                              : lowest_bits(from, DTYPE_U64, 8 * byte);
        memcpy(to + byte, &word, sizeof word);
    }
    for (int64_t byte = whole; byte < ceil_div(cols, WORD_BITS) * 8; byte++)
        to[byte] = reduced_byte(from, type, cols, byte);
}

VECTORIZED static void expand_row(void *restrict to, enum dtype type, const uint8_t *restrict from,
                                  int64_t cols) {
    int64_t whole = cols / 32;
    if (type == DTYPE_U8) {
        for (int64_t byte = 0; byte < cols / 8; byte++)
            ((uint8_t *)to)[byte] = reverse_bits(from[byte]);
        if (cols % 8)
            ((uint8_t *)to)[cols / 8] = packed_byte(from, cols, cols / 8);
        return;
    }
    for (int64_t i = 0; i < whole && type == DTYPE_U32; i++) {
        uint32_t bits;
        memcpy(&bits, from + 4 * i, sizeof bits);
        for (uint32_t j = 0; j < 32; j++)
            ((uint32_t *)to + 32 * i)[j] = bits >> j & 1;
    }
    for (int64_t j = type == DTYPE_U32 ? 32 * whole : 0; j < cols; j++)
        store_integer(to, type, j, load_entry(from, DTYPE_BIT, j));
}

void cpu_expand_bits(struct backend *backend, struct matrix to, struct matrix from) {
    if (backend_failed(backend) || matrix_is_empty(to))
        return;
#pragma omp parallel num_threads(threads_for(backend, to.rows *to.cols))
    for (struct thread_loop loop = thread_loop(backend, to.rows, to.cols); loop_next(&loop);)
        expand_row(matrix_row(to, loop.at), to.type, matrix_row(from, loop.at), from.cols);
    backend_heed_stop(backend);
}

// Swaps the off-diagonal quarters of ever smaller squares.
static void transpose_square(uint64_t *rows) {
    uint64_t mask = UINT32_MAX;
    for (int half = WORD_BITS / 2; half > 0; half /= 2, mask ^= mask << half) {
        for (int i = 0; i < WORD_BITS; i = (i + half + 1) & ~half) {
            uint64_t difference = (rows[i] >> half ^ rows[i + half]) & mask;
            rows[i] ^= difference << half;
            rows[i + half] ^= difference;
        }
    }
}

// For at most a word of columns.
void cpu_transpose_bits(struct matrix to, struct matrix from) {
    for (int64_t top = 0; top < from.rows; top += WORD_BITS) {
        uint64_t square[WORD_BITS];
        for (int i = 0; i < WORD_BITS; i++)
            square[i] = top + i < from.rows ? *(const uint64_t *)matrix_row(from, top + i) : 0;
        transpose_square(square);
        for (int64_t i = 0; i < to.rows; i++)
            ((uint64_t *)matrix_row(to, i))[top / WORD_BITS] = square[i];
    }
}
