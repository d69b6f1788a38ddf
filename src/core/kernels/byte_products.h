// How many products of signed bytes stand for one over GF(p), on tensor cores.
#pragma once

#include "core/cutoffs.h"

enum { MOST_BYTE_MODULI = 19 }; // enough for p < 2^64 and 8192 terms

// The largest numbers up to 256 that are coprime to all before them.
static const uint32_t byte_moduli[MOST_BYTE_MODULI] = {256, 255, 253, 251, 247, 241, 239, 233, 229, 227,
                                                       223, 217, 211, 199, 197, 193, 191, 181, 179};

static inline int limb_count(uint64_t p) {
    return (int)ceil_div(bit_length(p - 1), 8);
}

// Their product must exceed every sum of `depth` products by a third.
static inline int remainder_count(uint64_t p, int64_t depth) {
    double needed = (double)p * (double)p * (double)depth * 4 / 3;
    double product = 1;
    int count = 0;
    while (product < needed && count < MOST_BYTE_MODULI)
        product *= byte_moduli[count++];
    return count;
}

// Remainders take fewer products than limbs from 25 bits on, but leave more sums to be written and read.
static inline bool remainders_are_faster(uint64_t p, int64_t depth) {
    return bit_length(p) >= REMAINDERS_FROM_BITS && depth >= REMAINDERS_FROM_DEPTH;
}

static inline int byte_product_count(uint64_t p, int64_t depth) {
    return remainders_are_faster(p, depth) ? remainder_count(p, depth) : limb_count(p) * limb_count(p);
}
