// Matrices over GF(2), as the kernels of both back ends see them.
//
// Column j of a DTYPE_BIT row is bit j % 8 of its byte j / 8. Rows start at whole 64-bit words, and the bits
// that follow the last column in its word mean nothing. In inputs and outputs bits are *packed* as by
// numpy.packbits: DTYPE_U8, with the first column in a byte's top bit, and with spare bits of 0.
#pragma once

#include "core/matrix.h"

SHARED_INLINE uint8_t reverse_bits(uint8_t byte) {
#ifdef __CUDA_ARCH__
    return (uint8_t)(__brev(byte) >> 24);
#else
    byte = (uint8_t)(byte << 4 | byte >> 4);
    byte = (uint8_t)((byte & 0x33) << 2 | (byte >> 2 & 0x33));
    return (uint8_t)((byte & 0x55) << 1 | (byte >> 1 & 0x55));
#endif
}

// A word with so many of its bits set. The count may be negative, or more than it has.
SHARED_INLINE uint64_t low_bits(int64_t count) {
    return count >= WORD_BITS ? UINT64_MAX : ((uint64_t)1 << max_size(count, 0)) - 1;
}

// The bits of a packed row's last byte that belong to no column.
SHARED_INLINE uint8_t spare_bits(int64_t cols) {
    return (uint8_t)low_bits(-cols & 7);
}

// Of bits, or of integers.
SHARED_INLINE uint64_t load_entry(const void *row, enum dtype type, int64_t col) {
    return type == DTYPE_BIT ? ((const uint8_t *)row)[col >> 3] >> (col & 7) & 1
                             : load_integer(row, type, col);
}

// A byte of the row over GF(2) that an input's row stands for. Past its `cols` columns there are zeros.
SHARED_INLINE uint8_t reduced_byte(const void *row, enum dtype type, int64_t cols, int64_t index) {
    int64_t left = cols - 8 * index;
    if (type == DTYPE_U8)
        return left > 0 ? (uint8_t)(reverse_bits(((const uint8_t *)row)[index]) & low_bits(left)) : 0;
    unsigned byte = 0;
    for (int bit = 0; bit < 8; bit++)
        byte |= bit < left ? (unsigned)(load_integer(row, type, 8 * index + bit) & 1) << bit : 0;
    return (uint8_t)byte;
}

// The way back.
SHARED_INLINE uint8_t packed_byte(const void *bits, int64_t cols, int64_t index) {
    return reverse_bits((uint8_t)(((const uint8_t *)bits)[index] & low_bits(cols - 8 * index)));
}

// A selection of columns moves runs of neighbours, each from one word to one word.
struct bit_run {
    int64_t from_word;
    int16_t from_bit, to_bit, length;
};

struct bit_moves {
    int64_t words;       // of a row that is written
    int64_t *first_runs; // of each, and then the number of runs
    struct bit_run *runs;
};

struct backend;

// In host memory, on the back end's stack. Either list may be NULL, and `to_cols` ascends.
C_LINKAGE struct bit_moves bit_moves_plan(struct backend *backend, const int64_t *to_cols,
                                          const int64_t *from_cols, int64_t cols);

// What the word `old` of a row becomes.
SHARED_INLINE uint64_t bit_moves_apply(struct bit_moves moves, int64_t word, uint64_t old,
                                       const uint64_t *from_row) {
    for (int64_t i = moves.first_runs[word], end = moves.first_runs[word + 1]; i < end; i++) {
        struct bit_run run = moves.runs[i];
        uint64_t mask = UINT64_MAX >> (WORD_BITS - run.length) << run.to_bit;
        old = (old & ~mask) | (from_row[run.from_word] >> run.from_bit << run.to_bit & mask);
    }
    return old;
}
