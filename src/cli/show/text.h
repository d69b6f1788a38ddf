// Numbers and users' texts, as the formats print them.
#pragma once

#include "io/result/view.h"

#include <stdio.h>

struct number_text {
    char text[32];
};

// Of a number or a boolean; "" for a blank. A real reads back as the same one, and never as an integer.
struct number_text numeral_exact(struct value value);

// For people: reals are rounded to that many digits, and a blank is "-".
struct number_text numeral_rounded(struct value value, int digits);

// Control characters, and bytes that are not UTF-8, become \xNN, unless they are among those `kept`.
// `doubles_quotes` is for the inside of a quoted CSV cell.
void print_escaped(FILE *out, const char *text, const char *kept, bool doubles_quotes);

static inline void print_text(FILE *out, const char *text) {
    print_escaped(out, text, "", false);
}
