#include "cli/authoring.h"

#include "core/modular.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Arithmetic saturates here: far enough past 2^64 that subtracting a 64-bit number cannot bring it back.
#define TOO_LARGE ((uint128)1 << 66)

struct term {
    const char *flag, *start, *rest;
    uint64_t least, most;
    unsigned scale; // the decimal places of a fraction; 0 for whole numbers
    bool is_malformed;
    uint128 lacking; // the decimal places beyond the scale that the last number needed
};

static bool take(struct term *term, const char *word) {
    bool is_there = strncmp(term->rest, word, strlen(word)) == 0;
    term->rest += is_there ? strlen(word) : 0;
    return is_there;
}

static uint128 times(uint128 a, uint128 b) {
    return b != 0 && a > TOO_LARGE / b ? TOO_LARGE : a * b;
}

static uint128 power(uint128 base, uint128 exponent) {
    uint128 product = 1;
    for (unsigned i = 0; i < exponent && i < 128; i++)
        product = times(product, base);
    return product;
}

// Appends them to `number`.
static uint128 take_digits(struct term *term, uint128 number) {
    term->is_malformed |= !isdigit((unsigned char)*term->rest);
    for (; isdigit((unsigned char)*term->rest); term->rest++)
        number = times(number, 10) + (unsigned)(*term->rest - '0');
    return number;
}

// Times 10^scale, which must make it whole.
static uint128 take_number(struct term *term, unsigned scale) {
    uint128 number = *term->rest == '.' ? 0 : take_digits(term, 0);
    uint128 raised = scale;
    uint128 lowered = 0;
    if (take(term, ".")) {
        lowered = strspn(term->rest, "0123456789");
        number = take_digits(term, number);
    } else if (take(term, "^")) {
        number = power(number, take_digits(term, 0));
    }
    if (take(term, "e-") || take(term, "E-"))
        lowered += take_digits(term, 0);
    else if (take(term, "e+") || take(term, "E+") || take(term, "e") || take(term, "E"))
        raised += take_digits(term, 0);
    for (; lowered > raised && number % 10 == 0 && number > 0 && number < TOO_LARGE; lowered--)
        number /= 10;
    term->lacking = lowered > raised && number > 0 ? lowered - raised : 0;
    term->is_malformed |= term->lacking > 0;
    number = times(number, power(10, raised - lowered));
    if (scale > 0)
        return number;
    if (take(term, "+"))
        return number + take_digits(term, 0);
    uint128 less = take(term, "-") ? take_digits(term, 0) : 0;
    return less > number || less > UINT64_MAX ? TOO_LARGE : number - less;
}

static bool refuse(const struct term *term, const char *need) {
    return report_error("%s has \"%.*s\"; %s", term->flag, (int)strcspn(term->start, ","), term->start, need);
}

static struct strbuf bounds_of(const struct term *term) {
    if (term->scale > 0)
        return strbuf_format(term->most == INT64_MAX ? "below 2^63 when all are scaled to integers"
                                                     : "from 0 to 1");
    struct strbuf most = term->most == UINT64_MAX  ? strbuf_format("2^64-1")
                         : term->most == INT64_MAX ? strbuf_format("2^63-1")
                                                   : strbuf_format("%" PRIu64, term->most);
    return strbuf_format("from %" PRIu64 " to %s", term->least, most.text);
}

bool parse_number(const char *flag, const char *text, uint64_t least, uint64_t most, uint64_t *value) {
    struct term term = {flag, text, text, least, most};
    uint128 number = take_number(&term, 0);
    *value = (uint64_t)number;
    return (!term.is_malformed && !*term.rest && number >= least && number <= most) ||
           report_error("%s is \"%s\"; it must be one whole number %s", flag, text, bounds_of(&term).text);
}

static bool append(const struct term *term, struct number_list *list, uint128 value) {
    if (value < term->least || value > term->most)
        return refuse(term, strbuf_format("its values must be %s", bounds_of(term).text).text);
    if (list->count == LONGEST_NUMBER_LIST)
        return refuse(term, strbuf_format("a list may have at most %d values", LONGEST_NUMBER_LIST).text);
    if ((list->count & (list->count - 1)) == 0) { // it is full at each power of two
        uint64_t *values = realloc(list->values, (size_t)(2 * list->count + 1) * sizeof *values);
        if (!values)
            return refuse(term, "there is not enough memory for its values");
        list->values = values;
    }
    list->values[list->count++] = (uint64_t)value;
    return true;
}

static bool append_primes(const struct term *term, struct number_list *list, uint128 from, uint128 count) {
    if (count == 0 || count > LONGEST_NUMBER_LIST)
        return refuse(
            term, strbuf_format("primes:FROM:COUNT needs a count from 1 to %d", LONGEST_NUMBER_LIST).text);
    for (uint128 candidate = from; count > 0; candidate++) {
        if (candidate <= UINT64_MAX && !is_prime((uint64_t)candidate))
            continue;
        if (!append(term, list, candidate))
            return false;
        count--;
    }
    return true;
}

static struct strbuf forms_of(const struct term *term) {
    if (term->scale > 0)
        return strbuf_format(
            "it takes numbers of up to %u decimals, as 0.25, and ranges, as 0.1:0.9:0.2, separated by commas",
            term->scale);
    return strbuf_format("it takes whole numbers, as 512, 1e6 or 2^61-1, and the ranges FIRST:LAST[:STEP], "
                         "FIRST:LAST:xFACTOR and primes:FROM:COUNT, separated by commas");
}

static bool append_term(struct term *term, struct number_list *list) {
    bool is_primes = term->scale == 0 && take(term, "primes:");
    uint128 first = take_number(term, term->scale);
    bool is_range = take(term, ":");
    uint128 last = is_range ? take_number(term, term->scale) : first;
    bool has_step = is_range && !is_primes && take(term, ":");
    bool is_geometric = has_step && take(term, "x");
    uint128 step = has_step ? take_number(term, is_geometric ? 0 : term->scale) : 1;
    if (term->is_malformed || (*term->rest && *term->rest != ',') || (is_primes && !is_range))
        return refuse(term, forms_of(term).text);
    if (is_primes)
        return append_primes(term, list, first, last);
    if (first > UINT64_MAX || last > UINT64_MAX)
        return append(term, list, TOO_LARGE);
    if (first > last || (has_step && !is_geometric && step > last)) // as in MATLAB's FIRST:STEP:LAST
        return refuse(term, "a range is FIRST:LAST[:STEP], and neither FIRST nor STEP may exceed LAST");
    if (term->scale > 0 && is_range && !has_step)
        return refuse(term, "a range of fractions needs a step, as 0.1:0.9:0.2");
    if (is_geometric ? step < 2 || first == 0 : step == 0)
        return refuse(term, "its steps never reach its end");
    for (uint128 value = first; value <= last; value = is_geometric ? times(value, step) : value + step)
        if (!append(term, list, value))
            return false;
    return true;
}

static bool append_terms(struct term term, struct number_list *list) {
    do {
        term.start = term.rest;
        if (!append_term(&term, list))
            return false;
    } while (take(&term, ","));
    return true;
}

bool parse_number_list(const char *flag, const char *text, uint64_t least, uint64_t most,
                       struct number_list *list) {
    return append_terms((struct term){flag, text, text, least, most}, list);
}

bool parse_fraction_list(const char *flag, const char *text, unsigned digits, struct number_list *list) {
    return append_terms((struct term){flag, text, text, 0, (uint64_t)power(10, digits), digits}, list);
}

bool parse_decimal_list(const char *flag, const char *text, struct number_list *list) {
    enum { MOST_DECIMALS = 18 };
    struct term term = {flag, text, text, 0, UINT64_MAX};
    for (struct term trial = term; *trial.rest; trial.rest += *trial.rest != 0) {
        take_number(&trial, 0);
        if (trial.lacking > term.scale)
            term.scale = trial.lacking < MOST_DECIMALS ? (unsigned)trial.lacking : MOST_DECIMALS;
    }
    term.most = term.scale > 0 ? INT64_MAX : UINT64_MAX;
    list->decimals = term.scale;
    return append_terms(term, list);
}
