// Short texts for messages.
#pragma once

#include "util/portable.h"

// A short text that can be returned by value and used within one expression.
struct phrase {
    char text[256];
};

struct phrase phrase_format(const char *format, ...) PRINTF_LIKE(1);
void phrase_append(struct phrase *phrase, const char *format, ...) PRINTF_LIKE(2);

// "1.5 GiB"
struct phrase phrase_bytes(int64_t bytes);

// "45 s", "2:05:09"
struct phrase phrase_duration(double seconds);

// "3 ranks", "1 rank"
struct phrase phrase_count(int64_t count, const char *noun);

// "(2, 3)"
struct phrase phrase_shape(int axes, const int64_t *shape);
