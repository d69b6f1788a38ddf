#include "cli/show/show.h"

#include "util/json.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Several times as fast as printf, which a CSV of millions of rows feels.
static struct number_text integer_numeral(uint64_t magnitude, bool is_negative) {
    struct number_text numeral = {"-"};
    int end = is_negative + 1;
    for (uint64_t rest = magnitude; rest >= 10; rest /= 10)
        end++;
    for (; end > is_negative; magnitude /= 10)
        numeral.text[--end] = (char)('0' + magnitude % 10);
    return numeral;
}

static struct number_text real_numeral(double real, int digits) {
    struct number_text numeral;
    snprintf(numeral.text, sizeof numeral.text, "%.*g", digits, isnan(real) ? fabs(real) : real);
    return numeral;
}

static struct number_text exact_f32(double real) {
    int digits = FLT_DIG;
    while (digits < FLT_DECIMAL_DIG && strtof(real_numeral(real, digits).text, NULL) != (float)real)
        digits++;
    return real_numeral(real, digits);
}

// A short decimal such as 0.1 shows in the long form as a run of zeros or nines. Only then is it worth a try.
static struct number_text exact_f64(double real) {
    struct number_text whole = real_numeral(real, DBL_DECIMAL_DIG);
    if (!strstr(whole.text, "000") && !strstr(whole.text, "999"))
        return whole;
    struct number_text brief = real_numeral(real, DBL_DIG);
    return strtod(brief.text, NULL) == real ? brief : whole;
}

struct number_text numeral_exact(struct value value) {
    if (value.type == VALUE_BOOLEAN)
        return value.integer ? (struct number_text){"true"} : (struct number_text){"false"};
    if (value.type == VALUE_SIGNED && value.integer < 0)
        return integer_numeral(0 - value.natural, true);
    if (value.type == VALUE_SIGNED || value.type == VALUE_UNSIGNED)
        return integer_numeral(value.natural, false);
    if (!value_is_real(value))
        return (struct number_text){""};
    struct number_text numeral = value.type == VALUE_F32 ? exact_f32(value.real) : exact_f64(value.real);
    if (isfinite(value.real) && !strpbrk(numeral.text, ".e"))
        memcpy(numeral.text + strlen(numeral.text), ".0", sizeof ".0");
    return numeral;
}

struct number_text numeral_rounded(struct value value, int digits) {
    if (value_is_complex(value)) {
        struct number_text numeral = numeral_rounded(value_part(value, false), digits);
        struct number_text imaginary = numeral_rounded(value_part(value, true), digits);
        size_t used = strlen(numeral.text);
        snprintf(numeral.text + used, sizeof numeral.text - used, "%s%.30sj",
                 imaginary.text[0] == '-' ? "" : "+", imaginary.text);
        return numeral;
    }
    if (value_is_real(value))
        return real_numeral(value.real, value.type == VALUE_F32 && digits > FLT_DIG ? FLT_DIG + 1 : digits);
    return value.type == VALUE_BLANK ? (struct number_text){"-"} : numeral_exact(value);
}

void print_escaped(FILE *out, const char *text, const char *kept, bool doubles_quotes) {
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        int length = utf8_is_wide_control(next) ? 0 : utf8_sequence_length(next);
        if (length > 0)
            fwrite(next, 1, (size_t)length, out);
        else if (*next == '"' && doubles_quotes)
            fputs("\"\"", out);
        else if ((*next >= ' ' && *next <= '~') || strchr(kept, *next))
            putc_unlocked(*next, out);
        else
            fprintf(out, "\\x%02x", *next);
        next += length > 0 ? length : 1;
    }
}
