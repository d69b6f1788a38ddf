// Random irreducible polynomials, and arithmetic modulo them. Reducing modulo one is evaluating at a random
// point of an extension field, which has enough points however small the prime is.
#pragma once

#include "core/modular.h"

enum { MAX_DEGREE = 105 }; // enough for any length modulo 2

// x^degree + low, modulo a power of the prime for which it is irreducible.
struct divisor {
    struct modulus modulus;
    int degree;
    uint64_t low[MAX_DEGREE];
};

struct remainder {
    uint64_t terms[MAX_DEGREE]; // the lowest degree first
};

// So high that a random divisor divides a polynomial of this length, other than 0, with a chance below
// 2^-MISS_BITS.
int divisor_degree(uint64_t prime, int64_t length);

// It is never x, so x has an inverse.
struct divisor divisor_draw(uint64_t prime, uint64_t power, int degree, uint64_t seed);

void remainder_add(const struct divisor *divisor, struct remainder *into, const struct remainder *more);
void remainder_multiply(const struct divisor *divisor, struct remainder *into, const struct remainder *by);
struct remainder remainder_of_x_to(const struct divisor *divisor, uint64_t exponent);

static inline uint64_t residue_dot(const uint64_t *a, const uint64_t *b, int64_t length, struct modulus m) {
    const int64_t longest_narrow = 1 << 10;
    if (m.value < 1 << 27 && length <= longest_narrow) {
        uint64_t sum = 0;
        for (int64_t i = 0; i < length; i++)
            sum += (uint64_t)(uint32_t)a[i] * (uint32_t)b[i];
        return mod_reduce(sum, m);
    }
    struct product_sum sum = {0};
    for (int64_t i = 0; i < length; i++)
        product_sum_add(&sum, a[i], b[i]);
    return sum.carries == 0 && sum.low >> 64 < m.value ? mod_reduce_wide(sum.low, m)
                                                       : product_sum_reduce(sum, m);
}
