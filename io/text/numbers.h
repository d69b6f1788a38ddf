// Numbers in text.
#pragma once

#include "core/big.h"
#include "core/schema.h"
#include "io/text/text.h"

// One number as it is written. Its digits are read exactly, so that no integer passes through a float.

struct numeral {
    struct slice word;
    bool is_negative;
    bool is_plain;       // digits alone, with no point or exponent
    bool is_hexadecimal; // and plain, after "0x"
    bool is_special;     // NaN or Inf
    bool is_whole, is_zero;
    bool is_wide;       // whole, and 2^64 or more in size
    uint64_t magnitude; // if it is whole and not wide
    int64_t decimals;   // places after the point, to the last that is not 0
    uint64_t digits;    // if there are such: the size times 10^decimals, or anything past 2^63 if it is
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

// The numbers of a file, in one type that holds them all.

union number {
    double real;
    int64_t integer;
    uint64_t bits;
};

enum { MOST_DECIMALS = 18, IS_FLOAT = UINT8_MAX };

struct number_store {
    enum number_need need;
    bool is_declared_real; // by the file, so digits alone are a float too
    enum dtype type;       // float64, int64, uint64; or DTYPE_TEXT, and then each number is a place in `bigs`
    union number *numbers;
    int64_t count, room;
    uint8_t *decimals; // NULL while all are whole; else of each NEED_WEIGHT, or IS_FLOAT for a NEED_VALUE
    int64_t decimals_room;
    mpz_t *bigs; // the first is 0
    int64_t big_count, big_room;
    // The first lines, or 0, with an integer that is negative, past int64, or not exact in float64.
    int64_t negative_line, unsigned_line, inexact_line;
};

struct number_store number_store_start(enum number_need need, bool is_declared_real);
void number_store_free(struct number_store *store);

// The type of a dataset for them.
enum dtype number_store_type(const struct number_store *store);

// Each reports a number that the store cannot take unchanged.
bool number_store_add(struct number_store *store, const struct text *text, const struct numeral *numeral);
bool number_store_read(struct number_store *store, const struct text *text, struct slice word, char point);

static inline int number_store_decimals(const struct number_store *store, int64_t index) {
    return store->decimals ? store->decimals[index] : 0;
}

// Adds a number of another store, as that has it.
bool number_store_copy(struct number_store *store, const struct text *text, const struct number_store *from,
                       int64_t index);

// Adds one of its numbers to another, unless the sum does not fit the store's type.
bool number_store_sum(struct number_store *store, int64_t into, int64_t from);
