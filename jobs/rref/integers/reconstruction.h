// From p-adic digits to fractions.
#pragma once

#include "jobs/rref/integers/exact.h"

enum { MOST_STRETCHES = 64 };

// The digits of a solution X of A·X = B, each stretch of steps as lifting_call leaves it.
struct expansion {
    uint64_t prime;
    int64_t steps;
    int stretch_count;
    struct {
        const int64_t *digits;
        int64_t steps;
    } stretches[MOST_STRETCHES];
    int64_t product_bits;     // A·v is below |v|·2^product_bits
    int64_t side_bits;        // of B's entries
    int64_t denominator_bits; // at most
};

// With so many steps, the next is all but sure to succeed.
int64_t expansion_enough_steps(const struct expansion *expansion);

// Finds the fractions of the sides that are not outside. Returns true only if they are proved.
bool reconstruct_fractions(struct backend *backend, const struct expansion *expansion,
                           struct fractions *fractions);
