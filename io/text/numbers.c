#include "io/text/numbers.h"

#include "util/sizes.h"

#include <ctype.h>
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
    numeral->is_zero = true;
    uint64_t so_far = 0;
    for (const char *at = digits.start; at < digits.end; at++) {
        if (!is_digit(*at))
            continue;
        numeral->is_zero &= *at == '0';
        so_far = so_far > INT64_MAX / 10 ? UINT64_MAX : so_far * 10 + (uint64_t)(*at - '0');
        if (places-- > 0) {
            append_digit(numeral, *at - '0');
        } else if (*at != '0') {
            numeral->decimals = -places;
            numeral->digits = so_far;
        }
    }
    numeral->is_whole = numeral->decimals == 0;
    while (places-- > 0 && !numeral->is_zero && !numeral->is_wide)
        append_digit(numeral, 0);
}

static bool scan_hexadecimal(struct slice digits, struct numeral *numeral) {
    for (const char *at = digits.start; at < digits.end; at++) {
        if (!isxdigit((unsigned char)*at))
            return false;
        numeral->is_wide |= numeral->magnitude >> 60 != 0;
        numeral->magnitude =
            numeral->magnitude << 4 | (uint64_t)(is_digit(*at) ? *at - '0' : (*at | ' ') - 'a' + 10);
    }
    numeral->is_zero = !numeral->is_wide && numeral->magnitude == 0;
    return numeral->is_hexadecimal = numeral->is_plain = numeral->is_whole = true;
}

bool numeral_scan(struct slice word, char point, struct numeral *numeral) {
    struct slice rest = word;
    *numeral = (struct numeral){.word = word, .is_negative = take_sign(&rest)};
    if (slice_length(rest) > 2 && rest.start[0] == '0' && (rest.start[1] | ' ') == 'x')
        return scan_hexadecimal((struct slice){rest.start + 2, rest.end}, numeral);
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
    numeral->is_plain = !has_point && rest.start == rest.end;
    if ((slice_length(word) > LONGEST_NUMERAL && !numeral->is_plain) ||
        (rest.start < rest.end && !scan_exponent(rest, has_point, &exponent)))
        return false;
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
    if (numeral->is_plain && (numeral->is_wide || *integer < INT64_MIN))
        return refuse(text, numeral, "does not fit 64 bits; integers must be from -2^63 to 2^64-1");
    return numeral->is_plain || (!numeral->is_wide && numeral->magnitude <= EXACT_LIMIT) ||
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
    if (numeral->is_hexadecimal || slice_length(numeral->word) > LONGEST_NUMERAL)
        return refuse(text, numeral, "is too long an integer for float64");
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

struct number_store number_store_start(enum number_need need, bool is_declared_real) {
    bool is_real = need == NEED_FINITE || (need == NEED_ANY && is_declared_real);
    return (struct number_store){need, is_declared_real, is_real ? DTYPE_F64 : DTYPE_I64};
}

static void note_line(int64_t *first, bool applies, const struct text *text) {
    if (applies && *first == 0)
        *first = text->line;
}

void number_store_free(struct number_store *store) {
    for (int64_t i = 0; i < store->big_count; i++)
        mpz_clear(store->bigs[i]);
    free(store->bigs);
    free(store->decimals);
    free(store->numbers);
}

enum dtype number_store_type(const struct number_store *store) {
    int64_t bits = 0;
    for (int64_t i = 0; i < store->big_count; i++)
        bits = max_size(bits, (int64_t)mpz_sizeinbase(store->bigs[i], 2));
    return store->type == DTYPE_TEXT ? text_for_bits(bits) : store->type;
}

// A new one, which is 0; or NULL.
static mpz_ptr add_big(struct number_store *store, const struct text *text, union number *place) {
    if (!text_reserve(text, &store->bigs, &store->big_room, store->big_count + 1, sizeof *store->bigs))
        return NULL;
    place->integer = store->big_count++;
    mpz_init(store->bigs[place->integer]);
    return store->bigs[place->integer];
}

// All but the last number, which is yet to be read.
static bool turn_big(struct number_store *store, const struct text *text) {
    bool has_room = add_big(store, text, &(union number){0});
    for (union number *number = store->numbers; has_room && number + 1 < store->numbers + store->count;
         number++) {
        union number value = *number;
        mpz_ptr big = add_big(store, text, number);
        if ((has_room = big != NULL))
            big_load(big, &value, store->type, 0);
    }
    store->type = DTYPE_TEXT;
    return has_room;
}

static bool take_big(struct number_store *store, const struct text *text, const struct numeral *numeral,
                     union number *number) {
    int128 integer = 0;
    int64_t bits = numeral->is_plain ? big_text_bits(numeral->word.start, slice_length(numeral->word)) : 0;
    if (bits > MOST_BIG_BITS)
        return refuse(text, numeral, "has more than 2^25 bits, which is the limit");
    if ((!numeral->is_plain && !numeral_to_integer(text, numeral, &integer)) ||
        (store->type != DTYPE_TEXT && !turn_big(store, text)))
        return false;
    enum dtype type = words_for_bits(bits);
    uint64_t *words = malloc((size_t)dtype_size(type));
    mpz_ptr big = words ? add_big(store, text, number) : NULL;
    if (big && numeral->is_wide) {
        big_parse(words, type, numeral->word.start, slice_length(numeral->word));
        big_load(big, words, type, 0);
    } else if (big) {
        mpz_set_ui(big, numeral->magnitude);
    }
    bool is_taken = big && !(numeral->is_wide && big_is_marked(words, type));
    if (is_taken && (mpz_sgn(big) < 0) != numeral->is_negative) // a mirror image has the other sign
        mpz_neg(big, big);
    free(words);
    return is_taken || refuse(text, numeral, "cannot be read, for want of memory");
}

static bool needs_big(const struct number_store *store, const struct numeral *numeral) {
    uint64_t most = !numeral->is_negative  ? (store->negative_line ? INT64_MAX : UINT64_MAX)
                    : store->unsigned_line ? 0
                                           : (uint64_t)INT64_MAX + 1;
    return store->type == DTYPE_TEXT ||
           (store->need == NEED_INTEGER && (numeral->is_wide || numeral->magnitude > most));
}

static bool take_integer(struct number_store *store, const struct text *text, const struct numeral *numeral,
                         union number *number) {
    int128 integer;
    if (!numeral_to_integer(text, numeral, &integer))
        return false;
    if (store->need == NEED_WEIGHT && integer < 0)
        return text_error(text, "%s is negative; it must be at least 0", slice_quote(numeral->word).text);
    if ((store->need == NEED_WEIGHT || store->need == NEED_VALUE) && integer > INT64_MAX)
        return text_error(text, "%s is too large; an integer below 2^63 is needed",
                          slice_quote(numeral->word).text);
    note_line(&store->negative_line, integer < 0, text);
    note_line(&store->unsigned_line, integer > INT64_MAX, text);
    note_line(&store->inexact_line, store->need == NEED_ANY && (int128)(double)integer != integer, text);
    if (store->negative_line && store->unsigned_line)
        return text_error(text,
                          "no 64-bit type holds both the negative number of line %" PRId64
                          " and the one of 2^63 or more of line %" PRId64 "; one of them must change",
                          store->negative_line, store->unsigned_line);
    store->type = store->unsigned_line ? DTYPE_U64 : DTYPE_I64;
    number->bits = (uint64_t)integer;
    return true;
}

static bool turn_real(struct number_store *store, const struct text *text, const struct numeral *numeral) {
    if (store->inexact_line)
        return text_error(text,
                          "%s makes the numbers float64, which would round an integer of line %" PRId64
                          "; write that with a decimal point if this is meant",
                          slice_quote(numeral->word).text, store->inexact_line);
    for (union number *number = store->numbers; number < store->numbers + store->count; number++)
        number->real = store->type == DTYPE_U64 ? (double)number->bits : (double)number->integer;
    store->type = DTYPE_F64;
    return true;
}

// For the last number.
static bool note_decimals(struct number_store *store, const struct text *text, int decimals) {
    bool is_first = !store->decimals;
    if (is_first && decimals == 0)
        return true;
    if (!text_reserve(text, &store->decimals, &store->decimals_room, store->count, 1))
        return false;
    if (is_first)
        memset(store->decimals, 0, (size_t)store->count);
    store->decimals[store->count - 1] = (uint8_t)decimals;
    return true;
}

static bool take_decimal(struct number_store *store, const struct text *text, const struct numeral *numeral,
                         union number *number) {
    if (store->need == NEED_VALUE)
        return numeral_to_real(text, numeral, true, &number->real) && note_decimals(store, text, IS_FLOAT);
    if (numeral->is_negative)
        return refuse(text, numeral, "is negative; it must be at least 0");
    if (numeral->decimals > MOST_DECIMALS || numeral->digits > INT64_MAX)
        return refuse(text, numeral, "has too many digits to be scaled to an integer below 2^63; round it");
    number->bits = numeral->digits;
    return note_decimals(store, text, (int)numeral->decimals);
}

bool number_store_copy(struct number_store *store, const struct text *text, const struct number_store *from,
                       int64_t index) {
    if (!text_reserve(text, &store->numbers, &store->room, store->count + 1, sizeof *store->numbers))
        return false;
    store->numbers[store->count++] = from->numbers[index];
    return note_decimals(store, text, number_store_decimals(from, index));
}

bool number_store_add(struct number_store *store, const struct text *text, const struct numeral *numeral) {
    if (!text_reserve(text, &store->numbers, &store->room, store->count + 1, sizeof *store->numbers))
        return false;
    if (store->need == NEED_ANY && store->type != DTYPE_F64 && !numeral->is_plain &&
        !turn_real(store, text, numeral))
        return false;
    if (store->need == NEED_FINITE && numeral->is_special)
        return text_error(text, "%s is not a finite number", slice_quote(numeral->word).text);
    union number *number = &store->numbers[store->count++];
    if ((store->need == NEED_VALUE || store->need == NEED_WEIGHT) && numeral->decimals > 0)
        return take_decimal(store, text, numeral, number);
    if (!note_decimals(store, text, 0))
        return false;
    if (needs_big(store, numeral))
        return take_big(store, text, numeral, number);
    return store->type == DTYPE_F64 ? numeral_to_real(text, numeral, store->is_declared_real, &number->real)
                                    : take_integer(store, text, numeral, number);
}

bool number_store_read(struct number_store *store, const struct text *text, struct slice word, char point) {
    struct numeral numeral;
    return numeral_read(text, word, point, &numeral) && number_store_add(store, text, &numeral);
}

bool number_store_sum(struct number_store *store, int64_t into, int64_t from) {
    union number *sum = &store->numbers[into];
    union number term = store->numbers[from];
    if (store->type == DTYPE_TEXT) {
        mpz_add(store->bigs[sum->integer], store->bigs[sum->integer], store->bigs[term.integer]);
        return true;
    }
    if (store->type == DTYPE_I64)
        return !__builtin_add_overflow(sum->integer, term.integer, &sum->integer);
    if (store->type == DTYPE_U64)
        return !__builtin_add_overflow(sum->bits, term.bits, &sum->bits);
    bool were_finite = isfinite(sum->real) && isfinite(term.real);
    sum->real += term.real;
    return isfinite(sum->real) || !were_finite;
}
