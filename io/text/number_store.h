// The numbers of a file, in one type that holds them all.
#pragma once

#include "core/dtype.h"
#include "core/schema.h"
#include "io/text/numeral.h"

union number {
    double real;
    int64_t integer;
    uint64_t bits;
};

struct number_store {
    enum number_need need;
    bool is_declared_real; // by the file, so digits alone are a float too
    enum dtype type;       // float64, int64 or uint64
    union number *numbers;
    int64_t count, room;
    // The first lines, or 0, with an integer that is negative, past int64, or not exact in float64.
    int64_t negative_line, unsigned_line, inexact_line;
};

// The caller frees `numbers`.
struct number_store number_store_start(enum number_need need, bool is_declared_real);

// Each reports a number that the store cannot take unchanged.
bool number_store_add(struct number_store *store, const struct text *text, const struct numeral *numeral);
bool number_store_read(struct number_store *store, const struct text *text, struct slice word, char point);

// Adds one of its numbers to another, unless the sum does not fit the store's type.
bool number_store_sum(struct number_store *store, int64_t into, int64_t from);
