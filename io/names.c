#include "io/names.h"

#include "base/spelling.h"
#include "io/options.h"

#include <string.h>

enum { MOST_NAMES = MAX_INPUTS + MAX_OPTIONS + 3 };

struct known_name {
    const char *name, *mistaken_names;
    bool may_be_attribute;
};

static int list_known(const struct schema *schema, struct known_name *known) {
    int count = 0;
    for (const struct input_field *input = schema->inputs; input->name; input++)
        known[count++] = (struct known_name){input->name, input->mistaken_names, input->parameter};
    for (const struct option_field *option = schema->options; option->name; option++)
        known[count++] = (struct known_name){option->name, option->mistaken_names, true};
    known[count++] = (struct known_name){order_option.name, order_option.mistaken_names, true};
    known[count++] = (struct known_name){"outputs", "out", true};
    return count;
}

static bool is_known(const struct schema *schema, const char *name, bool as_attribute) {
    struct known_name known[MOST_NAMES];
    for (int i = list_known(schema, known) - 1; i >= 0; i--)
        if (strcmp(known[i].name, name) == 0)
            return known[i].may_be_attribute || !as_attribute;
    return as_attribute && strcmp(name, "kind") == 0;
}

bool name_is_setting(const struct schema *schema, const char *name) {
    return is_known(schema, name, true);
}

// The known name that this one was probably meant to be, or NULL.
static const char *resembled(const struct schema *schema, const char *name, bool as_attribute) {
    struct known_name known[MOST_NAMES];
    struct guess guess = {name};
    for (int i = 0, count = list_known(schema, known); i < count; i++)
        if (known[i].may_be_attribute || !as_attribute)
            guess_offer(&guess, known[i].name, known[i].mistaken_names);
    return guess.meant;
}

static bool is_marked_as_users(const char *name) {
    return strncmp(name, "user_", strlen("user_")) == 0;
}

static herr_t check_attribute(hid_t group, const char *name, const H5A_info_t *info, void *context) {
    const struct job_record *record = context;
    (void)info;
    if (is_marked_as_users(name) || is_known(record->schema, name, true))
        return 0;
    const char *meant = resembled(record->schema, name, true);
    if (meant)
        job_warning(record, name, "is not an option of %s, and is only copied; did you mean %s?",
                    record->schema->kind, meant);
    else if (is_known(record->schema, name, false) && H5Lexists(group, name, H5P_DEFAULT) <= 0)
        job_warning(record, name, "is an attribute, and is only copied; the input %s must be a dataset",
                    name);
    return 0;
}

static herr_t check_link(hid_t group, const char *name, const H5L_info_t *info, void *context) {
    const struct job_record *record = context;
    (void)info;
    struct item item;
    if (is_marked_as_users(name) || is_known(record->schema, name, false) ||
        !item_open(&item, group, name, false))
        return 0;
    item_close(&item);
    const char *meant = resembled(record->schema, name, false);
    job_warning(record, name, "is not an input of %s, and is ignored%s", record->schema->kind,
                meant ? phrase_format("; did you mean %s?", meant).text : "");
    return 0;
}

void names_warn_of_strays(const struct job_record *record, hid_t group) {
    H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_INC, NULL, check_attribute, (void *)record);
    H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, check_link, (void *)record);
}
