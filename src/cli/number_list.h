// Whole numbers from 0 to 2^64-1 in flags: alone, or in lists and ranges.
#pragma once

#include "util/portable.h"

enum { LONGEST_NUMBER_LIST = 1 << 20 };

struct number_list {
    uint64_t *values; // the caller frees them, after a failure too
    int64_t count;
};

// "1000", "1e6", "2.5e3", "2^20", "2^61-1" or "10^9+7", from `least` to `most`. Reports any other text.
bool parse_number(const char *flag, const char *text, uint64_t least, uint64_t most, uint64_t *value);

// Such numbers and these ranges, separated by commas. It adds them to the list, which starts as all zeros.
//   FIRST:LAST[:STEP]    with LAST, if a step lands on it
//   FIRST:LAST:xFACTOR   likewise
//   primes:FROM:COUNT    the first COUNT primes that are at least FROM
bool parse_number_list(const char *flag, const char *text, uint64_t least, uint64_t most,
                       struct number_list *list);

// The same for numbers from 0 to 1, as "0.5" or "0.1:0.9:0.2". The list gets them times 10^digits.
bool parse_fraction_list(const char *flag, const char *text, unsigned digits, struct number_list *list);
