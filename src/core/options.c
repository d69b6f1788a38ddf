#include "core/options.h"

#include "util/spelling.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const char LIST_SEPARATORS[] = ", \t\r\n";
static const char *const order_choices[] = {"C", "F", NULL};
const struct option_field order_option = {
    "order", "ordering layout memory_order storage_order fortran_order=1 column_major=1", OPTION_CHOICE,
    order_choices};
const struct option_field outputs_option = {"outputs", "out"};

int order_guess(const char *text) {
    struct guess guess = {text};
    guess_offer_loosely(&guess, "fortran", "f julia matlab");
    guess_offer_loosely(&guess, "column", "col-major col_major colmajor");
    return guess.meant != NULL;
}

struct strbuf order_hint(const char *text) {
    return guess_hint(&(struct guess){.meant = order_guess(text)                  ? "F"
                                               : strncasecmp(text, "row", 3) == 0 ? "C"
                                                                                  : NULL});
}

const char *const *option_choices(const struct option_field *field) {
    static const char *const booleans[] = {"false", "true", NULL};
    return field->type == OPTION_BOOLEAN ? booleans : field->choices;
}

struct strbuf option_spell(const struct option_field *field, int64_t value) {
    if (field->type == OPTION_REAL) {
        struct strbuf brief = strbuf_format("%.15g", option_real(value));
        return strtod(brief.text, NULL) == option_real(value) ? brief
                                                              : strbuf_format("%.17g", option_real(value));
    }
    if (field->type == OPTION_CHOICE || (field->type == OPTION_BOOLEAN && (value == 0 || value == 1)))
        return strbuf_format("%s", option_choices(field)[value]);
    return strbuf_format("%" PRId64, value);
}

// With a decimal point, whatever locale the library's caller has set.
static bool scan_real(const char *text, int64_t *value) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t callers = uselocale(plain);
    char *end;
    *value = option_of_real(strtod(text, &end));
    uselocale(callers);
    freelocale(plain);
    return end > text && !*end;
}

static bool parse_choice(const struct job_record *record, const char *name, const char *const *choices,
                         const char *text, int64_t *value) {
    int choice = choice_index(choices, text);
    bool is_order = choices == order_choices;
    if (choice >= 0 || is_order)
        *value = choice >= 0 ? choice : order_guess(text);
    return choice >= 0 || job_error(record, name, "is %s; it must be %s%s",
                                    strbuf_format("\"%s\"", text).text, strbuf_choices(choices).text,
                                    (is_order ? order_hint(text) : did_you_mean(text, choices)).text);
}

// Its bit; 0 for a word that names no optional output; or -1 if it is unknown.
static int64_t output_bit(const struct schema *schema, const char *name) {
    for (int i = 0; schema->outputs[i].name; i++)
        if (strcasecmp(schema->outputs[i].name, name) == 0)
            return (int64_t)1 << i;
    return strcasecmp(name, "none") == 0 || strcasecmp(name, "status") == 0 ? 0 : -1;
}

static bool refuse_output(const struct job_record *record, const char *name, const char *output) {
    struct strbuf known = {""};
    struct guess guess = {output};
    for (const struct output_field *field = record->schema->outputs; field->name; field++) {
        strbuf_append(&known, "%s, ", field->name);
        guess_offer_loosely(&guess, field->name, NULL);
    }
    guess_offer(&guess, "none", NULL);
    guess_offer(&guess, "status", NULL);
    return job_error(record, name, "names \"%s\", but the outputs of %s are %sor none%s", output,
                     record->schema->kind, known.text, guess_hint(&guess).text);
}

static bool parse_outputs(const struct job_record *record, const char *name, const char *text,
                          int64_t *bits) {
    bool valid = true;
    *bits = 0;
    while (*(text += strspn(text, LIST_SEPARATORS))) {
        size_t length = strcspn(text, LIST_SEPARATORS);
        struct strbuf word = strbuf_format("%.*s", (int)length, text);
        int64_t bit = output_bit(record->schema, word.text);
        valid &= bit >= 0 || refuse_output(record, name, word.text);
        *bits |= max_size(bit, 0);
        text += length;
    }
    return valid;
}

bool option_parse(const struct job_record *record, const char *name, const struct option_field *field,
                  const char *text, int64_t *value) {
    if (field == &outputs_option)
        return parse_outputs(record, name, text, value);
    if (field->type == OPTION_REAL)
        return scan_real(text, value) ||
               job_error(record, name, "is %s; it must be a number", strbuf_format("\"%s\"", text).text);
    if (field->type != OPTION_INTEGER)
        return parse_choice(record, name, option_choices(field), text, value);
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return (end > text && !*end && errno == 0) ||
           job_error(record, name, "is %s; it must be an integer", strbuf_format("\"%s\"", text).text);
}

bool option_guess(const struct schema *schema, const struct option_field *field, const char *text,
                  int64_t *value) {
    if (field == &outputs_option) {
        *value = output_bit(schema, strbuf_format("%.*s", (int)strcspn(text, LIST_SEPARATORS), text).text);
        return *value >= 0;
    }
    if (field == &order_option) {
        *value = order_guess(text);
        return *value || list_find("c row row_major", text);
    }
    if (field->type == OPTION_REAL)
        return scan_real(text, value);
    if (field->type == OPTION_CHOICE) {
        struct guess guess = {text};
        for (int i = 0; field->choices[i]; i++)
            guess_offer_loosely(&guess, field->choices[i], NULL);
        *value = guess.meant ? choice_index(field->choices, guess.meant) : 0;
        return guess.meant != NULL;
    }
    char *end;
    int64_t number = strtoll(text, &end, 10);
    *value = field->type == OPTION_BOOLEAN ? number != 0 : number;
    return end > text && !*end && (field->type != OPTION_BOOLEAN || (number >= -1 && number <= 1));
}
