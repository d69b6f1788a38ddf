// One number or text of any type, on its way from a file to the user.
#pragma once

#include "core/dtype.h"

enum value_type {
    VALUE_BLANK,
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_F32,
    VALUE_F64,
    VALUE_BOOLEAN,
    VALUE_TEXT
};

struct value {
    enum value_type type;
    union {
        int64_t integer; // booleans too
        uint64_t natural;
        double real;
        const char *text;
    };
};

static inline struct value value_of_integer(int64_t integer) {
    return (struct value){VALUE_SIGNED, .integer = integer};
}

// Blank for NULL.
static inline struct value value_of_text(const char *text) {
    return (struct value){text ? VALUE_TEXT : VALUE_BLANK, .text = text};
}

static inline bool value_is_real(struct value value) {
    return value.type == VALUE_F32 || value.type == VALUE_F64;
}

static inline struct value value_load(const void *data, enum dtype type, int64_t index) {
    if (dtype_is_real(type))
        return (struct value){type == DTYPE_F32 ? VALUE_F32 : VALUE_F64,
                              .real = load_real(data, type, index)};
    return (struct value){dtype_is_signed_integer(type) ? VALUE_SIGNED : VALUE_UNSIGNED,
                          .natural = type == DTYPE_U8 ? ((const uint8_t *)data)[index]
                                                      : load_integer(data, type, index)};
}
