#include "io/problem/options.h"

#include "core/job.h"
#include "io/problem/matlab.h"
#include "io/problem/source.h"
#include "io/problem/storage.h"
#include "util/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_STRINGS = 256, LONGEST_STRING = 1 << 16 };

static const char LIST_SEPARATORS[] = ", \t\r\n";
static const char *const order_choices[] = {"C", "F", NULL};
const struct option_field order_option = {
    "order", "ordering layout memory_order storage_order fortran_order=1 column_major=1", OPTION_CHOICE,
    order_choices};
const struct option_field outputs_option = {"outputs", "out"};

static void print_trimmed(FILE *stream, const char *text, size_t most) {
    size_t length = text ? strnlen(text, most) : 0;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
    fprintf(stream, "%.*s", (int)length, length ? text : "");
}

char *item_text(const struct item *item) {
    size_t size = H5Tget_size(item->type);
    if (H5Tget_class(item->type) != H5T_STRING)
        return matlab_text(item);
    if (item->elements > MOST_STRINGS || size > LONGEST_STRING)
        return NULL;
    // Reading in the file's own type needs no conversion, which HDF5 lacks between kinds of string.
    bool variable = H5Tis_variable_str(item->type) > 0;
    void *strings = calloc((size_t)item->elements + 1, size);
    if (!strings || (item->elements > 0 && !item_read_all(item, item->type, strings))) {
        free(strings);
        return NULL;
    }
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    for (int64_t i = 0; i < item->elements && stream; i++) {
        fputs(i > 0 && size > 1 ? "," : "", stream);
        print_trimmed(stream, variable ? ((char **)strings)[i] : (char *)strings + (size_t)i * size,
                      variable ? LONGEST_STRING : size);
    }
    if (stream)
        fclose(stream);
    if (variable)
        item_reclaim(item, item->type, strings);
    free(strings);
    return text;
}

char *text_of(hid_t group, const char *name, bool attribute) {
    struct item item;
    char *text = item_open(&item, group, name, attribute) ? item_text(&item) : NULL;
    item_close(&item);
    return text;
}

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

static bool read_choice(const struct job_record *record, const char *name, const char *const *choices,
                        const struct item *item, int64_t *value) {
    char *text = item_text(item);
    if (!text) {
        const char *disguise = matlab_disguise(item);
        return job_error(record, name, "is %s; it must be %s", disguise ? disguise : "not text",
                         strbuf_choices(choices).text);
    }
    int choice = choice_index(choices, text);
    bool is_order = choices == order_choices;
    if (choice < 0)
        job_error(record, name, "is %s; it must be %s%s", strbuf_format("\"%s\"", text).text,
                  strbuf_choices(choices).text,
                  (is_order ? order_hint(text) : did_you_mean(text, choices)).text);
    if (choice >= 0 || is_order)
        *value = choice >= 0 ? choice : order_guess(text);
    free(text);
    return choice >= 0;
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

static bool read_outputs(const struct job_record *record, const char *name, const struct item *item,
                         int64_t *bits) {
    char *text = item_text(item);
    if (!text)
        return job_error(record, name, "is not text; it must list names, separated by commas");
    bool valid = true;
    char *rest = NULL;
    *bits = 0;
    for (char *word = strtok_r(text, LIST_SEPARATORS, &rest); word;
         word = strtok_r(NULL, LIST_SEPARATORS, &rest)) {
        int64_t bit = output_bit(record->schema, word);
        valid &= bit >= 0 || refuse_output(record, name, word);
        *bits |= max_size(bit, 0);
    }
    free(text);
    return valid;
}

static bool read_value(const struct job_record *record, const char *name, const struct option_field *field,
                       const struct item *item, int64_t *value) {
    static const char *const booleans[] = {"false", "true", NULL};
    if (field == &outputs_option)
        return read_outputs(record, name, item, value);
    if (field->type == OPTION_CHOICE)
        return read_choice(record, name, field->choices, item, value);
    if (field->type == OPTION_BOOLEAN && (H5Tget_class(item->type) == H5T_STRING || matlab_disguise(item)))
        return read_choice(record, name, booleans, item, value);
    bool read = source_read_integer(record, name, item, value);
    if (field->type == OPTION_BOOLEAN)
        *value = *value != 0; // some Fortran compilers write true as -1
    return read;
}

static bool option_read(const struct job_record *record, const struct names *names, const struct guard *guard,
                        const struct option_field *field, int64_t *value, bool *given) {
    const char *earlier = NULL;
    for (const struct name *name = NULL; (name = names_next(names, field->name, name));) {
        struct item item;
        if (!source_open(record, names->group, name->text, true, &item))
            return false;
        if (item.id < 0 || item.attribute != name->is_attribute) { // a group
            item_close(&item);
            continue;
        }
        int64_t earlier_value = *value;
        bool read = storage_check(record, name->text, &item, guard) &&
                    read_value(record, name->text, field, &item, value);
        item_close(&item);
        *given = true;
        if (!read && strcmp(name->text, field->name) != 0)
            job_error(record, name->text, "counts as the option %s. %s", field->name,
                      label_hint(name->text).text);
        if (!read)
            return false;
        if (earlier && *value != earlier_value)
            return job_error(record, name->text, "disagrees with %s; keep one. %s", earlier,
                             label_hint(strcmp(earlier, field->name) == 0 ? name->text : earlier).text);
        earlier = name->text;
    }
    return true;
}

bool job_read_options(struct job_record *record, const struct names *names, const struct guard *guard) {
    const struct option_field *options = record->schema->options;
    int64_t column_major = record->job.column_major;
    bool valid = option_read(record, names, guard, &order_option, &column_major, &(bool){false});
    record->job.column_major = column_major;
    for (int i = 0; options[i].name; i++) {
        if (option_read(record, names, guard, &options[i], &record->job.options[i], &record->option_given[i]))
            continue;
        option_mark_unknown(record, i);
        valid = false;
    }
    int64_t outputs = 0;
    valid &= option_read(record, names, guard, &outputs_option, &outputs, &record->outputs_given);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        record->output_named[i] = outputs >> i & 1;
    return valid;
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
