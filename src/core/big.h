// Integers of any size. Users give and get them as text, and kinds read them as words of two's complement.
#pragma once

#include "core/dtype.h"
#include "util/strbuf.h"

#include <gmp.h>

#define MOST_BIG_BITS ((int64_t)1 << 25) // so that any one fits a tile

// Types that hold any x with |x| ≤ 2^bits. Text has room for a sign, "0x" and a null.
enum dtype words_for_bits(int64_t bits);
enum dtype text_for_bits(int64_t bits);

// A text is a signed integer in decimal, or in hexadecimal after "0x", perhaps between blanks. It ends at its
// first null, or after `length` bytes. This bounds its bits, whether or not it is well formed.
int64_t big_text_bits(const char *text, int64_t length);

// A text that is no integer, or does not fit, leaves a mark that no number of words_for_bits has. It is to
// these types what NaN is to floats.
void big_parse(void *element, enum dtype type, const char *text, int64_t length);
bool big_is_marked(const void *element, enum dtype type);
struct strbuf big_explain_mark(const void *element, enum dtype type);

// From an array of any integer type.
void big_load(mpz_t to, const void *data, enum dtype type, int64_t index);

// As "-0x1f", padded with nulls. Returns whether it fits.
bool big_format(char *element, enum dtype type, const mpz_t number);

// Reads just what big_format writes.
bool big_read_formatted(mpz_t to, const char *element, enum dtype type);

// An element of text in decimal; NULL for a blank or any other text. The caller frees it.
char *big_decimal(const char *element, enum dtype type);
