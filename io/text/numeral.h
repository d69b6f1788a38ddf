// One number as it is written. Its digits are read exactly, so that no integer passes through a float.
#pragma once

#include "io/text/text.h"

struct numeral {
    struct slice word;
    bool is_negative;
    bool is_plain;   // digits alone, with no point or exponent
    bool is_special; // NaN or Inf
    bool is_whole, is_zero;
    bool is_wide;       // whole, and 2^64 or more in size
    uint64_t magnitude; // if it is whole and not wide
};

// Whether the word is a number, with `point` as its decimal mark.
bool numeral_scan(struct slice word, char point, struct numeral *numeral);

// The rest report why they fail.
bool numeral_read(const struct text *text, struct slice word, char point, struct numeral *numeral);

// From -2^63 to 2^64 - 1.
bool numeral_to_integer(const struct text *text, const struct numeral *numeral, int128 *integer);

// The nearest float64. A plain integer must be exactly that, unless it `may_round`.
bool numeral_to_real(const struct text *text, const struct numeral *numeral, bool may_round, double *real);

// A size, an index or the like, which the message calls `what`.
bool read_bounded(const struct text *text, struct slice word, const char *what, int64_t least, int64_t most,
                  int64_t *value);
