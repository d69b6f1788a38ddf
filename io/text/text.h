// A text file in memory, and its lines and words. Every function that returns false has reported why, unless
// it only answers a question.
#pragma once

#include "util/report.h"

// A stretch of text, which is not ended by a zero byte.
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
bool slice_is_comment(struct slice line);

// These ignore letter case. The words of a list are separated by spaces.
bool slice_equals(struct slice slice, struct slice other);
bool slice_is_among(struct slice slice, const char *list);

// Takes the first word off `rest`; it is empty if there is none.
struct slice slice_take_word(struct slice *rest);

// Stores the first `most` words, and counts them all.
int64_t slice_split(struct slice line, struct slice *words, int most);

// For a message: in quotes, cut if it is long, and with any byte that is not plain ASCII as \xNN.
struct strbuf slice_quote(struct slice slice);

// A copy of it reads ahead, and leaves the original where it was.
struct text {
    const char *path;
    struct slice rest;
    int64_t line; // the number of the one last taken, from 1
};

bool text_start(struct text *text, const char *path, const char *bytes, int64_t size);

// Each takes a line without the spaces at its end, if there is one; a quoted cell may make it span
// several. The second passes over empty lines and comments, which start with # or %.
bool text_next_raw_line(struct text *text, struct slice *line);
bool text_next_line(struct text *text, struct slice *line);

// For lines of a fixed form, such as "row column value". `words` gets as many as that has.
bool text_need_line(struct text *text, const char *form, struct slice *line);
bool text_refuse_line(const struct text *text, struct slice line, const char *form);
bool text_split(const struct text *text, struct slice line, const char *form, struct slice *words);
bool text_next_words(struct text *text, const char *form, struct slice *words);

bool text_expect_end(struct text *text, const char *last_part);

// "FILE:LINE: text". Returns false.
bool text_error(const struct text *text, const char *format, ...) PRINTF_LIKE(2);

// Makes an array long enough for `count` elements, within a share of the machine's memory.
bool text_reserve(const struct text *text, void *array_address, int64_t *room, int64_t count, int64_t size);
