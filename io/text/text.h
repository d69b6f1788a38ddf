// A text file in memory, and its lines. Every function that returns false has reported why, unless
// it only answers a question.
#pragma once

#include "io/text/slice.h"

// A copy of it reads ahead, and leaves the original where it was.
struct text {
    const char *path;
    struct slice rest;
    int64_t line; // the number of the one last taken, from 1
};

// The contents of a file or pipe, unpacked if they are gzip. The caller frees `bytes` whatever this returns.
bool text_load(const char *path, char **bytes, int64_t *size);
bool text_start(struct text *text, const char *path, const char *bytes, int64_t size);

// Each takes a line without the spaces at its end, if there is one. The second passes over empty lines and
// comments, which start with # or %.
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
