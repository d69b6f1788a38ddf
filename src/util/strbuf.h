// Short texts for messages.
#pragma once

#include "util/portable.h"

// A short text that can be returned by value and used within one expression.
struct strbuf {
    char text[256];
};

struct strbuf strbuf_format(const char *format, ...) PRINTF_LIKE(1);
void strbuf_append(struct strbuf *strbuf, const char *format, ...) PRINTF_LIKE(2);

// "1.5 GiB"
struct strbuf strbuf_bytes(int64_t bytes);

// "45 s", "2:05:09"
struct strbuf strbuf_duration(double seconds);

// "3 ranks", "1 rank"
struct strbuf strbuf_count(int64_t count, const char *noun);

// "(2, 3)"
struct strbuf strbuf_shape(int axes, const int64_t *shape);
