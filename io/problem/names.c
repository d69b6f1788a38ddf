#include "io/problem/names.h"

#include "io/problem/options.h"
#include "util/spelling.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static herr_t add_name(struct names *names, const char *text, const H5L_info_t *link) {
    if ((names->count & (names->count - 1)) == 0) { // the list doubles at each power of two
        struct name *longer = realloc(names->all, (size_t)max_size(2 * names->count, 1) * sizeof *longer);
        if (!longer)
            return -1;
        names->all = longer;
    }
    char *copy = strdup(text);
    if (copy)
        names->all[names->count++] = (struct name){copy, !link, link && link->type != H5L_TYPE_HARD,
                                                   .address = link ? link_address(link) : 0};
    return copy ? 0 : -1;
}

static herr_t add_attribute(hid_t group, const char *name, const H5A_info_t *info, void *names) {
    (void)group;
    (void)info;
    return add_name(names, name, NULL);
}

static herr_t add_link(hid_t group, const char *name, const H5L_info_t *info, void *names) {
    (void)group;
    return add_name(names, name, info);
}

bool names_list(struct names *names, hid_t group, struct plain_file plain, const struct job_record *place) {
    *names = (struct names){group, .plain = plain};
    if (H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_attribute, names) < 0)
        return job_error(place, NULL, "an attribute %s", hdf_unreadable().text);
    return H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_link, names) >= 0 ||
           job_error(place, NULL, "cannot be listed: %s", hdf_cause().text);
}

void names_free(struct names *names) {
    for (int64_t i = 0; i < names->count; i++)
        free(names->all[i].text);
    free(names->all);
    *names = (struct names){0};
}

const struct name *names_next(const struct names *names, const char *setting, const struct name *previous) {
    for (int64_t i = previous ? previous - names->all + 1 : 0; i < names->count; i++)
        if ((names->is_strict ? strcmp : strcasecmp)(names->all[i].text, setting) == 0)
            return &names->all[i];
    return NULL;
}

struct name *names_find(const struct names *names, const char *text, bool is_attribute) {
    for (int64_t i = 0; i < names->count; i++)
        if (names->all[i].is_attribute == is_attribute && strcmp(names->all[i].text, text) == 0)
            return &names->all[i];
    return NULL;
}

bool name_open(const struct names *names, const struct name *name, struct item *item) {
    if (!item_open(item, names->group, name->text, name->is_attribute))
        return false;
    if (name->is_attribute)
        return true;
    hid_t creation = H5Dget_create_plist(item->id);
    bool is_whole = H5Pget_layout(creation) != H5D_VIRTUAL && H5Pget_external_count(creation) == 0;
    H5Pclose(creation);
    if (!is_whole)
        item_close(item);
    return is_whole;
}

char *name_text(const struct names *names, const struct name *name) {
    struct item item;
    char *text = name_open(names, name, &item) ? item_text(&item) : NULL;
    item_close(&item);
    return text;
}

const struct name *names_find_rival(const struct names *names, const char *setting, const char *text) {
    const struct name *first = names_next(names, setting, NULL);
    if (!first || !names_next(names, setting, first))
        return NULL;
    for (const struct name *name = first; name; name = names_next(names, setting, name)) {
        char *other = name_text(names, name);
        bool differs = other && strcasecmp(other, text) != 0;
        free(other);
        if (differs)
            return name;
    }
    return NULL;
}

bool name_is_users(const char *name) {
    return strncmp(name, "user_", strlen("user_")) == 0;
}

static const struct option_field *find_option(const struct schema *schema, const char *name,
                                              int (*compare)(const char *, const char *)) {
    for (const struct option_field *option = schema->options; option->name; option++)
        if (compare(option->name, name) == 0)
            return option;
    return compare(order_option.name, name) == 0     ? &order_option
           : compare(outputs_option.name, name) == 0 ? &outputs_option
                                                     : NULL;
}

static bool is_input(const struct schema *schema, const char *name, bool is_attribute) {
    for (const struct input_field *input = schema->inputs; input->name; input++)
        if (strcmp(input->name, name) == 0)
            return input->parameter || !is_attribute;
    return false;
}

bool name_is_setting(const struct schema *schema, const char *name) {
    return strcmp(name, "kind") == 0 || find_option(schema, name, strcmp) || is_input(schema, name, true);
}

bool name_is_read(const struct schema *schema, hid_t group, const char *name, bool is_attribute) {
    const struct option_field *option = find_option(schema, name, strcasecmp);
    if (option && option->beside)
        return H5Lexists(group, option->beside, H5P_DEFAULT) > 0;
    if (option ? !option->may_be_label : strcasecmp(name, "kind") != 0)
        return option || is_input(schema, name, is_attribute);
    if (is_attribute && strcmp(name, "kind") == 0)
        return true;
    char *text = name_text(&(struct names){group}, &(struct name){(char *)name, is_attribute});
    // A number, such as Fortran's KIND, is a label.
    bool is_read = text && (!option || choice_index(option->choices, text) >= 0);
    free(text);
    return is_read;
}

struct strbuf label_hint(const char *name) {
    return strbuf_format("If it is only a label, name it user_%s", name);
}
