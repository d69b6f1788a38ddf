// The numbers of a file, in one type that holds them all.
#pragma once

#include "base/dtype.h"
#include "base/number_need.h"
#include "io/text/numeral.h"

union number {
    double real;
    int64_t integer;
    uint64_t bits;
};

struct number_list {
    enum number_need need;
    bool is_declared_real; // by the file, so digits alone are a float too
    enum dtype type;       // float64, int64 or uint64
    union number *numbers;
    int64_t count, room;
    // The first lines, or 0, with an integer that is negative, past int64, or not exact in float64.
    int64_t negative_line, unsigned_line, inexact_line;
};

// The caller frees `numbers`.
struct number_list number_list_start(enum number_need need, bool is_declared_real);

// Each reports a number that the list cannot take unchanged.
bool number_list_add(struct number_list *list, const struct text *text, const struct numeral *numeral);
bool number_list_read(struct number_list *list, const struct text *text, struct span word, char point);

// Adds one of its numbers to another, unless the sum does not fit the list's type.
bool number_list_sum(struct number_list *list, int64_t into, int64_t from);
