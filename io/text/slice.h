// A stretch of text, which is not ended by a zero byte.
#pragma once

#include "util/report.h"

struct slice {
    const char *start, *end;
};

static inline int64_t slice_length(struct slice slice) {
    return slice.end - slice.start;
}

static inline bool is_blank(char letter) {
    return letter == ' ' || letter == '\t';
}

static inline bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

struct slice slice_of(const char *string);
struct slice slice_trim(struct slice slice);
bool slice_has(struct slice slice, char letter);
bool slice_is_digits(struct slice slice);

// These ignore letter case. The words of a list are separated by spaces.
bool slice_equals(struct slice slice, struct slice other);
bool slice_is_among(struct slice slice, const char *list);

// Takes the first word off `rest`; it is empty if there is none.
struct slice slice_take_word(struct slice *rest);

// Stores the first `most` words, and counts them all.
int64_t slice_split(struct slice line, struct slice *words, int most);

// For a message: in quotes, cut if it is long, and with any byte that is not plain ASCII as \xNN.
struct strbuf slice_quote(struct slice slice);
