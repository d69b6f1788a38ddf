// Arrays as callers hold them: of any shape, strides and type of number, on the host or on a GPU.
#pragma once

#include "core/cast.h"
#include "util/sizes.h"

enum { MAX_AXES = 32 }; // HDF5's own limit

enum number_sort { NUMBER_SIGNED, NUMBER_UNSIGNED, NUMBER_REAL, NUMBER_COMPLEX, NUMBER_WORDS, NUMBER_TEXT };

struct number_type {
    enum number_sort sort;
    int bytes;
};

// Its elements are counted in C order.
struct array {
    char *data;
    struct number_type type;
    bool on_gpu;
    int axes;
    int64_t shape[MAX_AXES], strides[MAX_AXES]; // in elements
};

static inline struct number_type number_type_of(enum dtype type) {
    struct number_type number = {dtype_is_text(type)             ? NUMBER_TEXT
                                 : dtype_is_words(type)          ? NUMBER_WORDS
                                 : dtype_is_real(type)           ? NUMBER_REAL
                                 : dtype_is_complex(type)        ? NUMBER_COMPLEX
                                 : dtype_is_signed_integer(type) ? NUMBER_SIGNED
                                                                 : NUMBER_UNSIGNED,
                                 (int)dtype_size(type)};
    return number;
}

// The narrowest that holds every such number, of 32 bits or more. Text needs as many words as its values do.
static inline enum dtype dtype_holding(struct number_type number) {
    if (number.sort >= NUMBER_WORDS)
        return (enum dtype)(DTYPE_WORDS + round_up(number.bytes, 8));
    if (number.sort == NUMBER_COMPLEX)
        return number.bytes == 16 ? DTYPE_C128 : DTYPE_C64;
    if (number.sort == NUMBER_REAL)
        return number.bytes == 8 ? DTYPE_F64 : DTYPE_F32;
    if (number.sort == NUMBER_SIGNED)
        return number.bytes == 8 ? DTYPE_I64 : DTYPE_I32;
    return number.bytes == 8 ? DTYPE_U64 : DTYPE_U32;
}

static inline struct array array_dense(const void *data, enum dtype type, int64_t elements, bool on_gpu) {
    struct array dense = {(char *)data, number_type_of(type), on_gpu, 1, {elements}, {1}};
    return dense;
}

// Where an element lies, in elements from `data`.
SHARED_INLINE int64_t array_offset(const struct array *array, int64_t index) {
    int64_t offset = 0;
    for (int axis = array->axes - 1; axis > 0; index /= array->shape[axis--])
        offset += index % array->shape[axis] * array->strides[axis];
    return offset + index * array->strides[0];
}

SHARED_INLINE double half_to_real(uint16_t bits) {
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double magnitude = exponent == 31 ? (double)(fraction ? NAN : INFINITY)
                       : exponent     ? (double)((int64_t)(1024 + fraction) << exponent) * 0x1p-25
                                      : fraction * 0x1p-24;
    return bits >> 15 ? -magnitude : magnitude;
}

// to[index] = from[offset], where `type` holds it exactly, and is not complex.
SHARED_INLINE void number_widen(void *to, enum dtype type, int64_t index, const void *from,
                                struct number_type number, int64_t offset) {
    if (number.sort == NUMBER_REAL) {
        store_real(to, type, index,
                   number.bytes == 2 ? half_to_real(((const uint16_t *)from)[offset])
                                     : load_real(from, number.bytes == 4 ? DTYPE_F32 : DTYPE_F64, offset));
        return;
    }
    uint64_t bits = number.bytes == 1 ? ((const uint8_t *)from)[offset]
                    : number.bytes == 2
                        ? ((const uint16_t *)from)[offset]
                        : load_integer(from, number.bytes == 4 ? DTYPE_U32 : DTYPE_U64, offset);
    int unused = number.sort == NUMBER_SIGNED ? 64 - 8 * number.bytes : 0;
    int64_t value = (int64_t)(bits << unused) >> unused;
    if (dtype_is_real(type))
        store_real(to, type, index, (double)value);
    else if (type == DTYPE_U8)
        ((uint8_t *)to)[index] = (uint8_t)value;
    else
        store_integer(to, type, index, (uint64_t)value);
}

// The same for a complex type.
SHARED_INLINE void number_widen_to_complex(void *to, enum dtype type, int64_t index, const void *from,
                                           struct number_type number, int64_t offset) {
    enum dtype part = dtype_of_part(type);
    if (number.sort == NUMBER_COMPLEX) {
        enum dtype given = dtype_of_part(number.bytes == 16 ? DTYPE_C128 : DTYPE_C64);
        store_real(to, part, 2 * index, load_real(from, given, 2 * offset));
        store_real(to, part, 2 * index + 1, load_real(from, given, 2 * offset + 1));
    } else {
        number_widen(to, part, 2 * index, from, number, offset);
        store_real(to, part, 2 * index + 1, 0);
    }
}

// to[offset] = from[index], of one type that is not complex. A NULL `from` gives the blank.
SHARED_INLINE void number_place(void *to, int64_t offset, const void *from, int64_t index, int bytes) {
    enum dtype type = bytes == 4 ? DTYPE_U32 : DTYPE_U64;
    if (bytes == 1)
        ((uint8_t *)to)[offset] = from ? ((const uint8_t *)from)[index] : UINT8_MAX;
    else
        store_integer(to, type, offset, from ? load_integer(from, type, index) : UINT64_MAX);
}

// The same for complex numbers, which need only be aligned as their parts are.
SHARED_INLINE void number_place_complex(void *to, int64_t offset, const void *from, int64_t index,
                                        int bytes) {
    number_place(to, 2 * offset, from, 2 * index, bytes / 2);
    number_place(to, 2 * offset + 1, from, 2 * index + 1, bytes / 2);
}

struct backend;

// Between the elements [first, first + count) of an array, and dense memory on the same side. Words and text
// are only on the host.
struct array_kernels {
    void (*gather)(struct backend *backend, void *to, enum dtype type, const struct array *from,
                   int64_t first, int64_t count);

    // A NULL `from` blanks them.
    void (*scatter)(struct backend *backend, const struct array *to, int64_t first, int64_t count,
                    const void *from);

    // Casts `count` runs of `each` elements in place, and marks the runs in which one fails. Where the types
    // differ, such an element becomes 0. `fails` is on the host, starts as false, and is complete on return.
    void (*cast)(struct backend *backend, struct cast cast, void *data, int64_t count, int64_t each,
                 bool *fails);
};
