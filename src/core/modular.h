// Arithmetic modulo any m from 2 to 2^64 - 1. Operands and results lie in [0, m) unless said otherwise.
#pragma once

#include "core/dtype.h"

struct modulus {
    uint64_t value;
    uint64_t barrett;    // floor((2^64 - 1) / m)
    uint64_t reciprocal; // of m << shift, for Möller and Granlund's two-by-one division
    int shift;           // leading zeros of m
};

C_LINKAGE struct modulus modulus_make(uint64_t value);
C_LINKAGE bool is_prime(uint64_t n);

SHARED_INLINE uint64_t mod_add(uint64_t a, uint64_t b, struct modulus m) {
    return a >= m.value - b ? a - (m.value - b) : a + b;
}

SHARED_INLINE uint64_t mod_sub(uint64_t a, uint64_t b, struct modulus m) {
    return a >= b ? a - b : a + (m.value - b);
}

// Takes any x.
SHARED_INLINE uint64_t mod_reduce(uint64_t x, struct modulus m) {
    uint64_t rest = x - (uint64_t)(((uint128)x * m.barrett) >> 64) * m.value;
    return rest >= m.value ? rest - m.value : rest;
}

// Takes x below m·2^64.
SHARED_INLINE uint64_t mod_reduce_wide(uint128 x, struct modulus m) {
    uint64_t divisor = m.value << m.shift;
    uint128 shifted = x << (m.shift & 63);
    uint128 estimate = (uint128)m.reciprocal * (uint64_t)(shifted >> 64) + shifted;
    uint64_t rest = (uint64_t)shifted - ((uint64_t)(estimate >> 64) + 1) * divisor;
    if (rest > (uint64_t)estimate)
        rest += divisor;
    if (rest >= divisor)
        rest -= divisor;
    return rest >> m.shift;
}

// Takes any x.
SHARED_INLINE uint64_t mod_reduce_128(uint128 x, struct modulus m) {
    return mod_reduce_wide((uint128)mod_reduce((uint64_t)(x >> 64), m) << 64 | (uint64_t)x, m);
}

SHARED_INLINE uint64_t mod_mul(uint64_t a, uint64_t b, struct modulus m) {
    if (m.shift >= 32)
        return mod_reduce((uint64_t)(uint32_t)a * (uint32_t)b, m);
    return mod_reduce_wide((uint128)a * b, m);
}

SHARED_INLINE uint64_t mod_pow(uint64_t base, uint64_t exponent, struct modulus m) {
    uint64_t power = 1;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1)
            power = mod_mul(power, base, m);
        base = mod_mul(base, base, m);
    }
    return power;
}

// Needs a prime modulus and a non-zero a.
SHARED_INLINE uint64_t mod_inverse(uint64_t a, struct modulus p) {
    return mod_pow(a, p.value - 2, p);
}

// The residue of an integer of any type and sign.
SHARED_INLINE uint64_t load_residue(const void *data, enum dtype type, int64_t index, struct modulus m) {
    uint64_t x = load_integer(data, type, index);
    if (dtype_is_signed_integer(type) && (int64_t)x < 0)
        return mod_sub(0, mod_reduce(0 - x, m), m);
    return x < m.value ? x : mod_reduce(x, m);
}

// A sum of products that is reduced once, at its end.
struct product_sum {
    uint128 low;
    uint64_t carries;
};

SHARED_INLINE void product_sum_add(struct product_sum *sum, uint64_t a, uint64_t b) {
    uint128 product = (uint128)a * b;
    sum->low += product;
    sum->carries += sum->low < product;
}

SHARED_INLINE uint64_t product_sum_reduce(struct product_sum sum, struct modulus m) {
    uint64_t high = mod_reduce_128((uint128)sum.carries << 64 | (uint64_t)(sum.low >> 64), m);
    return mod_reduce_wide((uint128)high << 64 | (uint64_t)sum.low, m);
}
