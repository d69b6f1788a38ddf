#include "io/text/number_list.h"

#include <inttypes.h>
#include <math.h>

struct number_list number_list_start(enum number_need need, bool is_declared_real) {
    bool is_real = need == NEED_FINITE || (need == NEED_ANY && is_declared_real);
    return (struct number_list){need, is_declared_real, is_real ? DTYPE_F64 : DTYPE_I64};
}

static void note_line(int64_t *first, bool applies, const struct text *text) {
    if (applies && *first == 0)
        *first = text->line;
}

static bool take_integer(struct number_list *list, const struct text *text, const struct numeral *numeral,
                         union number *number) {
    int128 integer;
    if (!numeral_to_integer(text, numeral, &integer))
        return false;
    if (list->need == NEED_NATURAL && integer < 0)
        return text_error(text, "%s is negative; it must be at least 0", span_quote(numeral->word).text);
    if ((list->need == NEED_NATURAL || list->need == NEED_INT64) && integer > INT64_MAX)
        return text_error(text, "%s is too large; an integer below 2^63 is needed",
                          span_quote(numeral->word).text);
    note_line(&list->negative_line, integer < 0, text);
    note_line(&list->unsigned_line, integer > INT64_MAX, text);
    note_line(&list->inexact_line, list->need == NEED_ANY && (int128)(double)integer != integer, text);
    if (list->negative_line && list->unsigned_line)
        return text_error(text,
                          "no 64-bit type holds both the negative number of line %" PRId64
                          " and the one of 2^63 or more of line %" PRId64 "; one of them must change",
                          list->negative_line, list->unsigned_line);
    list->type = list->unsigned_line ? DTYPE_U64 : DTYPE_I64;
    number->bits = (uint64_t)integer;
    return true;
}

static bool turn_real(struct number_list *list, const struct text *text, const struct numeral *numeral) {
    if (list->inexact_line)
        return text_error(text,
                          "%s makes the numbers float64, which would round an integer of line %" PRId64
                          "; write that with a decimal point if this is meant",
                          span_quote(numeral->word).text, list->inexact_line);
    for (union number *number = list->numbers; number < list->numbers + list->count; number++)
        number->real = list->type == DTYPE_U64 ? (double)number->bits : (double)number->integer;
    list->type = DTYPE_F64;
    return true;
}

bool number_list_add(struct number_list *list, const struct text *text, const struct numeral *numeral) {
    if (!text_reserve(text, &list->numbers, &list->room, list->count + 1, sizeof *list->numbers))
        return false;
    if (list->need == NEED_ANY && list->type != DTYPE_F64 && !numeral->is_plain &&
        !turn_real(list, text, numeral))
        return false;
    if (list->need == NEED_FINITE && numeral->is_special)
        return text_error(text, "%s is not a finite number", span_quote(numeral->word).text);
    union number *number = &list->numbers[list->count++];
    return list->type == DTYPE_F64 ? numeral_to_real(text, numeral, list->is_declared_real, &number->real)
                                   : take_integer(list, text, numeral, number);
}

bool number_list_read(struct number_list *list, const struct text *text, struct span word, char point) {
    struct numeral numeral;
    return numeral_read(text, word, point, &numeral) && number_list_add(list, text, &numeral);
}

bool number_list_sum(struct number_list *list, int64_t into, int64_t from) {
    union number *sum = &list->numbers[into];
    union number term = list->numbers[from];
    if (list->type == DTYPE_I64)
        return !__builtin_add_overflow(sum->integer, term.integer, &sum->integer);
    if (list->type == DTYPE_U64)
        return !__builtin_add_overflow(sum->bits, term.bits, &sum->bits);
    bool were_finite = isfinite(sum->real) && isfinite(term.real);
    sum->real += term.real;
    return isfinite(sum->real) || !were_finite;
}
