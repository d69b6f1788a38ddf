#pragma once

#include <stdbool.h>
#include <stdio.h>

// Of the valid sequence of several bytes that starts there, or 0.
int utf8_sequence_length(const unsigned char *bytes);

// U+0080 to U+009F, which some terminals obey.
static inline bool utf8_is_wide_control(const unsigned char *bytes) {
    return bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] < 0xa0;
}

// With its quotes. A byte that is not part of valid UTF-8 is taken as Latin-1.
void json_write_text(FILE *stream, const char *text);
