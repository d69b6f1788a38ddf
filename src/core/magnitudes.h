// How large an input's numbers are, and whether they are whole, which decides the types of some outputs.
#pragma once

#include "core/dtype.h"

struct magnitudes {
    int64_t bits;       // -2^bits ≤ x < 2^bits for every entry
    int64_t minor_bits; // |det| < 2^minor_bits for every minor of every matrix, by Hadamard's bound
    bool has_fractions; // among its finite numbers
};

struct square_sum;

// Takes an array's elements in order.
struct meter {
    struct magnitudes found;
    int64_t rows, cols, row, col;
    struct square_sum *lines; // of the current matrix: its rows, and then its columns
};

// For matrices of that shape, or with no rows for the entries alone. False for want of memory.
bool meter_start(struct meter *meter, int64_t rows, int64_t cols);

// Of any integer type, where a mark counts as 0; or float64, for has_fractions alone.
void meter_add(struct meter *meter, const void *data, enum dtype type, int64_t count);
struct magnitudes meter_end(struct meter *meter);

// The same for just the entries of one array.
int64_t largest_bits(const void *data, enum dtype type, int64_t count);
