// A stretch of text, which is not ended by a zero byte.
#pragma once

#include "base/report.h"

struct span {
    const char *start, *end;
};

static inline int64_t span_length(struct span span) {
    return span.end - span.start;
}

static inline bool is_blank(char letter) {
    return letter == ' ' || letter == '\t';
}

static inline bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

struct span span_of(const char *string);
struct span span_trim(struct span span);
bool span_has(struct span span, char letter);
bool span_is_digits(struct span span);

// These ignore letter case. The words of a list are separated by spaces.
bool span_equals(struct span span, struct span other);
bool span_is_among(struct span span, const char *list);

// Takes the first word off `rest`; it is empty if there is none.
struct span span_take_word(struct span *rest);

// Stores the first `most` words, and counts them all.
int64_t span_split(struct span line, struct span *words, int most);

// For a message: in quotes, cut if it is long, and with any byte that is not plain ASCII as \xNN.
struct phrase span_quote(struct span span);
