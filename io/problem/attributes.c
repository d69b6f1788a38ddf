#include "io/problem/attributes.h"

#include "io/problem/names.h"
#include "io/problem/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool attribute_write(hid_t group, const char *name, hid_t type, hid_t space, const void *data) {
    hid_t attribute = H5Acreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    if (attribute < 0)
        return false;
    bool written = H5Sget_simple_extent_npoints(space) == 0 || H5Awrite(attribute, type, data) >= 0;
    return H5Aclose(attribute) >= 0 && written;
}

// Closes the type.
static bool write_scalar(hid_t group, const char *name, hid_t type, const void *value) {
    hid_t space = H5Screate(H5S_SCALAR);
    bool written = attribute_write(group, name, type, space, value);
    H5Sclose(space);
    H5Tclose(type);
    return written;
}

bool attribute_write_number(hid_t group, const char *name, enum dtype type, const void *value) {
    return write_scalar(group, name, H5Tcopy(hdf_native_type(type)), value);
}

bool attribute_write_integer(hid_t group, const char *name, int64_t value) {
    return attribute_write_number(group, name, DTYPE_I64, &value);
}

bool attribute_write_integers(hid_t group, const char *name, int axes, const hsize_t *shape,
                              const void *values) {
    hid_t space = H5Screate_simple(axes, shape, NULL);
    bool written = attribute_write(group, name, H5T_NATIVE_INT64, space, values);
    H5Sclose(space);
    return written;
}

bool attribute_read_integers(hid_t group, const char *name, int64_t count, void *values) {
    struct item item;
    bool read = item_open(&item, group, name, true) && item.elements == count &&
                item_read_all(&item, H5T_NATIVE_INT64, values);
    item_close(&item);
    return read;
}

bool attribute_write_text(hid_t group, const char *name, const char *text) {
    return write_scalar(group, name, hdf_text_type(), &text);
}

// As h5py writes it.
static bool write_boolean(hid_t group, const char *name, bool value) {
    hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(type, "FALSE", &(int8_t){0});
    H5Tenum_insert(type, "TRUE", &(int8_t){1});
    return write_scalar(group, name, type, &(int8_t){(int8_t)value});
}

static bool write_option(hid_t group, const struct option_field *field, int64_t value) {
    if (field->type == OPTION_CHOICE)
        return attribute_write_text(group, field->name, field->choices[value]);
    if (field->type == OPTION_REAL)
        return attribute_write_number(group, field->name, DTYPE_F64, &value);
    return field->type == OPTION_BOOLEAN ? write_boolean(group, field->name, value)
                                         : attribute_write_integer(group, field->name, value);
}

struct strbuf attribute_text_of_outputs(const struct job_record *record) {
    struct strbuf names = {""};
    for (int i = 0; i < MAX_OUTPUTS; i++)
        if (record->output_named[i])
            strbuf_append(&names, "%s%s", names.text[0] ? ", " : "", record->schema->outputs[i].name);
    return names.text[0] ? names : strbuf_format("none");
}

static bool write_outputs_option(hid_t group, const struct job_record *record) {
    return !record->outputs_given ||
           attribute_write_text(group, "outputs", attribute_text_of_outputs(record).text);
}

bool attributes_write_given(hid_t to, const struct job_record *record) {
    const struct schema *schema = record->schema;
    bool written = attribute_write_text(to, "kind", schema->kind) && write_outputs_option(to, record);
    for (int i = 0; written && schema->options[i].name; i++)
        written = !record->option_given[i] || write_option(to, &schema->options[i], record->job.options[i]);
    return written;
}

bool attribute_copy(hid_t to, const char *name, const struct item *item) {
    hid_t type = H5Tcopy(item->type); // the original may be a named type of the other file
    void *data = calloc((size_t)item->elements + 1, H5Tget_size(type));
    bool read = data && (item->elements == 0 || item_read_all(item, type, data));
    bool copied = read && attribute_write(to, name, type, item->space, data);
    if (read)
        item_reclaim(item, type, data);
    free(data);
    H5Tclose(type);
    return copied;
}

struct copying {
    hid_t to, from;
    const struct job_record *record;
};

// A job at the root shares its attributes' names with the file's own. The caller frees the result.
static char *unused_name(const struct copying *copying, const char *wanted) {
    char *name = strdup(wanted);
    while (name && (H5Aexists(copying->to, name) > 0 ||
                    (strcmp(name, wanted) != 0 && H5Aexists(copying->from, name) > 0))) {
        char *taken = name;
        if (asprintf(&name, "user_%s", taken) < 0)
            name = NULL;
        free(taken);
    }
    if (name && strcmp(name, wanted) != 0)
        job_warning(copying->record, wanted, "is a name that result files use; it is copied as %s", name);
    return name;
}

static herr_t copy_if_users(hid_t from, const char *name, const H5A_info_t *info, void *context) {
    const struct copying *copying = context;
    (void)info;
    struct item item;
    if (name_is_read(copying->record->schema, from, name, true))
        return 0;
    if (!item_open(&item, from, name, true))
        return -1;
    bool copied = true;
    if (H5Tdetect_class(item.type, H5T_REFERENCE) > 0) {
        job_warning(copying->record, name, "refers to objects of the problem file, and is not copied");
    } else {
        char *new_name = unused_name(copying, name);
        copied = new_name && attribute_copy(copying->to, new_name, &item);
        free(new_name);
    }
    item_close(&item);
    return copied ? 0 : -1;
}

bool attributes_write_job(hid_t to, const struct job_record *record) {
    const struct schema *schema = record->schema;
    bool written = attribute_write_text(to, "kind", schema->kind) &&
                   write_option(to, &order_option, record->job.column_major) &&
                   write_outputs_option(to, record);
    for (int i = 0; written && schema->options[i].name; i++)
        written =
            !option_is_recorded(record, i) || write_option(to, &schema->options[i], record->job.options[i]);
    return written;
}

bool attributes_copy_users(hid_t to, hid_t from, const struct job_record *record) {
    return H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_if_users,
                       &(struct copying){to, from, record}) >= 0;
}
