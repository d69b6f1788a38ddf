#include "io/problem/options.h"

#include "core/job.h"
#include "io/problem/source.h"
#include "io/problem/storage.h"
#include "util/spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_STRINGS = 256, LONGEST_STRING = 1 << 16 };

// Returns the end of the copy.
static char *copy_trimmed(char *to, const char *text, size_t length) {
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
    return length ? mempcpy(to, text, length) : to;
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
    const char *parts[MOST_STRINGS];
    size_t lengths[MOST_STRINGS];
    size_t bytes = 1;
    for (int64_t i = 0; i < item->elements; i++) {
        parts[i] = variable ? ((char **)strings)[i] : (char *)strings + (size_t)i * size;
        lengths[i] = parts[i] ? strnlen(parts[i], variable ? LONGEST_STRING : size) : 0;
        bytes += lengths[i] + 1;
    }
    char *text = calloc(bytes, 1);
    char *end = text;
    for (int64_t i = 0; i < item->elements; i++) {
        if (text)
            end = copy_trimmed(i > 0 && size > 1 ? stpcpy(end, ",") : end, parts[i], lengths[i]);
        if (variable)
            H5free_memory(((char **)strings)[i]);
    }
    free(strings);
    return text;
}

char *text_of(hid_t group, const char *name, bool attribute) {
    struct item item;
    char *text = item_open(&item, group, name, attribute) ? item_text(&item) : NULL;
    item_close(&item);
    return text;
}

static bool refuse_as_not_text(const struct job_record *record, const char *name,
                               const struct option_field *field, const char *disguise) {
    if (field == &outputs_option)
        return job_error(record, name, "is not text; it must list names, separated by commas");
    return job_error(record, name, "is %s; it must be %s", disguise ? disguise : "not text",
                     strbuf_choices(option_choices(field)).text);
}

static bool read_value(const struct job_record *record, const char *name, const struct option_field *field,
                       const struct item *item, int64_t *value) {
    bool is_spelt = H5Tget_class(item->type) == H5T_STRING || matlab_disguise(item);
    if (field == &outputs_option || field->type == OPTION_CHOICE ||
        (field->type == OPTION_BOOLEAN && is_spelt)) {
        char *text = item_text(item);
        bool read = text ? option_parse(record, name, field, text, value)
                         : refuse_as_not_text(record, name, field, matlab_disguise(item));
        free(text);
        return read;
    }
    bool read =
        source_read_number(record, name, item, field->type == OPTION_REAL ? DTYPE_F64 : DTYPE_I64, value);
    if (field->type == OPTION_BOOLEAN)
        *value = *value != 0; // some Fortran compilers write true as -1
    return read;
}

static bool option_read(const struct job_record *record, const struct names *names, const struct guard *guard,
                        const struct option_field *field, int64_t *value, bool *given) {
    const char *earlier = NULL;
    for (const struct name *name = NULL; (name = names_next(names, field->name, name));) {
        struct item item;
        if (!name_is_read(record->schema, names->group, name->text, name->is_attribute))
            continue;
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
