// The element types that arrays have in memory.
#pragma once

#include "util/portable.h"

// Digests of inputs depend on these numbers.
enum dtype {
    DTYPE_F32,
    DTYPE_F64,
    DTYPE_I32,
    DTYPE_U32,
    DTYPE_I64,
    DTYPE_U64,
    DTYPE_U8,
    DTYPE_C64,
    DTYPE_C128,
    DTYPE_BIT, // only inside an elimination; see kernels/bits.h
    // Integers of any size, which big.h describes. A type is one of these plus the bytes of its elements.
    DTYPE_WORDS = 1 << 28, // of inputs
    DTYPE_TEXT = 1 << 29   // of outputs
};

enum { WORD_BITS = 64 };

SHARED_INLINE bool dtype_is_text(enum dtype type) {
    return type >= DTYPE_TEXT;
}

SHARED_INLINE bool dtype_is_words(enum dtype type) {
    return type >= DTYPE_WORDS && !dtype_is_text(type);
}

// The blank stands where there is no value. It has every bit set, which in a float is a NaN, or is empty
// text.
SHARED_INLINE uint8_t blank_byte(enum dtype type) {
    return dtype_is_text(type) ? 0 : UINT8_MAX;
}

// A matrix's rows and blocks start at multiples of so many entries.
SHARED_INLINE int64_t dtype_unit(enum dtype type) {
    return type == DTYPE_BIT ? WORD_BITS : 1;
}

// Of such a unit.
SHARED_INLINE int64_t dtype_size(enum dtype type) {
#ifndef __CUDA_ARCH__ // where it would lengthen every kernel's addressing
    if (type >= DTYPE_WORDS)
        return type % DTYPE_WORDS;
#endif
    if (type == DTYPE_U8)
        return 1;
    if (type == DTYPE_C128)
        return 16;
    return type == DTYPE_F32 || type == DTYPE_I32 || type == DTYPE_U32 ? 4 : 8;
}

SHARED_INLINE bool dtype_is_real(enum dtype type) {
    return type == DTYPE_F32 || type == DTYPE_F64;
}

// A complex number is its real part, and then its imaginary part.
SHARED_INLINE bool dtype_is_complex(enum dtype type) {
    return type == DTYPE_C64 || type == DTYPE_C128;
}

SHARED_INLINE bool dtype_is_floating(enum dtype type) {
    return dtype_is_real(type) || dtype_is_complex(type);
}

SHARED_INLINE int dtype_parts(enum dtype type) {
    return dtype_is_complex(type) ? 2 : 1;
}

// In one product of two such numbers.
SHARED_INLINE int real_multiplications(enum dtype type) {
    return dtype_is_complex(type) ? 4 : 1;
}

SHARED_INLINE enum dtype dtype_of_part(enum dtype type) {
    return type == DTYPE_C64 ? DTYPE_F32 : type == DTYPE_C128 ? DTYPE_F64 : type;
}

// float64 for a real type, and complex128 for a complex one.
SHARED_INLINE enum dtype dtype_in_double(enum dtype type) {
    return dtype_is_complex(type) ? DTYPE_C128 : DTYPE_F64;
}

SHARED_INLINE bool dtype_is_signed_integer(enum dtype type) {
    return type == DTYPE_I32 || type == DTYPE_I64;
}

SHARED_INLINE double load_real(const void *data, enum dtype type, int64_t index) {
    return type == DTYPE_F32 ? (double)((const float *)data)[index] : ((const double *)data)[index];
}

SHARED_INLINE void store_real(void *data, enum dtype type, int64_t index, double value) {
    if (type == DTYPE_F32)
        ((float *)data)[index] = (float)value;
    else
        ((double *)data)[index] = value;
}

// Signed types come back sign-extended.
SHARED_INLINE uint64_t load_integer(const void *data, enum dtype type, int64_t index) {
    if (type == DTYPE_I32)
        return (uint64_t)(int64_t)((const int32_t *)data)[index];
    return type == DTYPE_U32 ? ((const uint32_t *)data)[index] : ((const uint64_t *)data)[index];
}

SHARED_INLINE void store_integer(void *data, enum dtype type, int64_t index, uint64_t value) {
    if (dtype_size(type) == 4)
        ((uint32_t *)data)[index] = (uint32_t)value;
    else
        ((uint64_t *)data)[index] = value;
}

// One array per problem, `step` elements apart. A step of 0 shares one array among all problems.
struct operand {
    const void *data;
    enum dtype type;
    int64_t step;
};
