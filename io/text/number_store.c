#include "io/text/number_store.h"

#include <inttypes.h>
#include <math.h>

struct number_store number_store_start(enum number_need need, bool is_declared_real) {
    bool is_real = need == NEED_FINITE || (need == NEED_ANY && is_declared_real);
    return (struct number_store){need, is_declared_real, is_real ? DTYPE_F64 : DTYPE_I64};
}

static void note_line(int64_t *first, bool applies, const struct text *text) {
    if (applies && *first == 0)
        *first = text->line;
}

static bool take_integer(struct number_store *store, const struct text *text, const struct numeral *numeral,
                         union number *number) {
    int128 integer;
    if (!numeral_to_integer(text, numeral, &integer))
        return false;
    if (store->need == NEED_NATURAL && integer < 0)
        return text_error(text, "%s is negative; it must be at least 0", slice_quote(numeral->word).text);
    if ((store->need == NEED_NATURAL || store->need == NEED_INT64) && integer > INT64_MAX)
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

bool number_store_add(struct number_store *store, const struct text *text, const struct numeral *numeral) {
    if (!text_reserve(text, &store->numbers, &store->room, store->count + 1, sizeof *store->numbers))
        return false;
    if (store->need == NEED_ANY && store->type != DTYPE_F64 && !numeral->is_plain &&
        !turn_real(store, text, numeral))
        return false;
    if (store->need == NEED_FINITE && numeral->is_special)
        return text_error(text, "%s is not a finite number", slice_quote(numeral->word).text);
    union number *number = &store->numbers[store->count++];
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
    if (store->type == DTYPE_I64)
        return !__builtin_add_overflow(sum->integer, term.integer, &sum->integer);
    if (store->type == DTYPE_U64)
        return !__builtin_add_overflow(sum->bits, term.bits, &sum->bits);
    bool were_finite = isfinite(sum->real) && isfinite(term.real);
    sum->real += term.real;
    return isfinite(sum->real) || !were_finite;
}
