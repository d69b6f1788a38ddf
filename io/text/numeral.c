#include "io/text/numeral.h"

#include "util/sizes.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMERAL = 1100 }; // any float64 in full
#define EXACT_LIMIT ((uint64_t)1 << 53)

static bool is_sign(char letter) {
    return letter == '+' || letter == '-';
}

static struct slice take_digits(struct slice *rest) {
    const char *start = rest->start;
    while (rest->start < rest->end && is_digit(*rest->start))
        rest->start++;
    return (struct slice){start, rest->start};
}

// Whether there was a minus.
static bool take_sign(struct slice *rest) {
    return rest->start < rest->end && is_sign(*rest->start) && *rest->start++ == '-';
}

// Fortran writes D for E, and leaves the letter out if the exponent has three digits.
static bool scan_exponent(struct slice rest, bool has_point, int64_t *exponent) {
    if (strchr("eEdD", *rest.start))
        rest.start++;
    else if (!has_point || !is_sign(*rest.start) || slice_length(rest) != 4)
        return false;
    bool is_negative = take_sign(&rest);
    if (!slice_is_digits(rest))
        return false;
    for (; rest.start < rest.end; rest.start++)
        *exponent = min_size(*exponent * 10 + (*rest.start - '0'), MIB);
    *exponent *= is_negative ? -1 : 1;
    return true;
}

static void append_digit(struct numeral *numeral, int digit) {
    numeral->is_wide |= __builtin_mul_overflow(numeral->magnitude, 10, &numeral->magnitude);
    numeral->is_wide |= __builtin_add_overflow(numeral->magnitude, digit, &numeral->magnitude);
}

// The first `places` digits lie before the point.
static void weigh_digits(struct numeral *numeral, struct slice digits, int64_t places) {
    numeral->is_whole = numeral->is_zero = true;
    for (const char *at = digits.start; at < digits.end; at++) {
        if (!is_digit(*at))
            continue;
        numeral->is_zero &= *at == '0';
        if (places-- > 0)
            append_digit(numeral, *at - '0');
        else
            numeral->is_whole &= *at == '0';
    }
    while (places-- > 0 && !numeral->is_zero && !numeral->is_wide)
        append_digit(numeral, 0);
}

bool numeral_scan(struct slice word, char point, struct numeral *numeral) {
    struct slice rest = word;
    *numeral = (struct numeral){.word = word, .is_negative = take_sign(&rest)};
    struct slice digits = take_digits(&rest);
    int64_t places = slice_length(digits);
    bool has_point = rest.start < rest.end && *rest.start == point;
    if (has_point) {
        rest.start++;
        digits.end = take_digits(&rest).end;
    }
    if (slice_length(digits) == has_point) {
        numeral->is_special = !has_point && slice_is_among(rest, "nan inf infinity");
        return numeral->is_special;
    }
    int64_t exponent = 0;
    if (slice_length(word) > LONGEST_NUMERAL ||
        (rest.start < rest.end && !scan_exponent(rest, has_point, &exponent)))
        return false;
    numeral->is_plain = !has_point && rest.start == rest.end;
    weigh_digits(numeral, digits, places + exponent);
    return true;
}

bool numeral_read(const struct text *text, struct slice word, char point, struct numeral *numeral) {
    if (numeral_scan(word, point, numeral))
        return true;
    const char *advice = "";
    if (numeral_scan(word, point == '.' ? ',' : '.', numeral))
        advice = point == '.' ? "; if its comma is a decimal mark, give --decimal comma, and if it groups "
                                "thousands, remove it"
                              : " under --decimal comma; if its point groups thousands, remove it";
    else if (slice_length(word) > 0 && is_digit(word.end[-1]))
        advice = "; write it like -1234.5 or 1.2345e3, with no separators or symbols";
    return text_error(text, "%s is not a number%s", slice_quote(word).text, advice);
}

static bool refuse(const struct text *text, const struct numeral *numeral, const char *why) {
    return text_error(text, "%s %s", slice_quote(numeral->word).text, why);
}

bool numeral_to_integer(const struct text *text, const struct numeral *numeral, int128 *integer) {
    *integer = numeral->is_negative ? -(int128)numeral->magnitude : numeral->magnitude;
    if (!numeral->is_whole)
        return refuse(text, numeral, "is not a whole number; an integer is needed");
    if (numeral->is_wide || *integer < INT64_MIN)
        return refuse(text, numeral, "does not fit 64 bits; integers must be from -2^63 to 2^64-1");
    return numeral->is_plain || numeral->magnitude <= EXACT_LIMIT ||
           refuse(text, numeral, "is past 2^53, where a float may have lost digits; write it as an integer");
}

// In the form that strtod reads.
static void respell(struct slice word, char *spelling) {
    for (const char *at = word.start; at < word.end; at++) {
        if (is_sign(*at) && at > word.start && !strchr("eEdD", at[-1]))
            *spelling++ = 'e';
        *spelling++ = (char)(*at == ',' ? '.' : *at == 'd' || *at == 'D' ? 'e' : *at);
    }
    *spelling = '\0';
}

bool numeral_to_real(const struct text *text, const struct numeral *numeral, bool may_round, double *real) {
    if (numeral->is_whole && !numeral->is_wide && numeral->magnitude <= EXACT_LIMIT) {
        *real = numeral->is_negative ? -(double)numeral->magnitude : (double)numeral->magnitude;
        return true;
    }
    char spelling[LONGEST_NUMERAL + 2];
    respell(numeral->word, spelling);
    *real = copysign(strtod(spelling, NULL), numeral->is_negative ? -1 : 1);
    if (!numeral->is_special && (isinf(*real) || *real == 0))
        return refuse(text, numeral, "is outside float64's range, which is about 5e-324 to 1.8e308 in size");
    if (!numeral->is_plain || may_round)
        return true;
    char exact[LONGEST_NUMERAL];
    snprintf(exact, sizeof exact, "%.0f", fabs(*real));
    return strcmp(exact, spelling + strspn(spelling, "+-0")) == 0 ||
           refuse(text, numeral,
                  "would be rounded in float64; write it with a decimal point if that is meant");
}

bool read_bounded(const struct text *text, struct slice word, const char *what, int64_t least, int64_t most,
                  int64_t *value) {
    struct numeral numeral;
    int128 integer;
    if (numeral_scan(word, '.', &numeral) && numeral.is_whole && !numeral.is_wide &&
        numeral.magnitude <= INT64_MAX) {
        if (!numeral_to_integer(text, &numeral, &integer))
            return false;
        *value = (int64_t)integer;
        if (least <= integer && integer <= most)
            return true;
    }
    return text_error(text, "%s is %s; it must be an integer from %" PRId64 " to %s", what,
                      slice_quote(word).text, least,
                      most == INT64_MAX ? "2^63-1" : strbuf_format("%" PRId64, most).text);
}
