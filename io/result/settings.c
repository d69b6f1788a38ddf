// A job's kind and options as its results record them.
#include "io/result/reader.h"

#include "io/problem/attributes.h"
#include "io/problem/options.h"
#include "util/spelling.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const unsigned NO_OUTPUTS_OPTION = UINT_MAX;
static const int64_t NO_INTEGER = INT64_MIN; // an integer option's default depends on the inputs

static bool refuse(const struct job_record *place, const char *name) {
    return job_error(place, name, "is no longer as quintet wrote it");
}

// HDF5 would cut a fraction off.
static bool read_number(hid_t group, const char *name, hid_t type, void *value) {
    struct item item;
    bool read = item_open(&item, group, name, true) && item.elements == 1 &&
                (H5Tget_class(item.type) != H5T_FLOAT || H5Tget_class(type) == H5T_FLOAT) &&
                item_read_all(&item, type, value);
    item_close(&item);
    return read;
}

static bool read_option(hid_t group, const struct option_field *field, int64_t *value) {
    *value = field->type == OPTION_INTEGER ? NO_INTEGER : 0;
    if (H5Aexists(group, field->name) == 0)
        return true;
    if (field->type == OPTION_REAL)
        return read_number(group, field->name, H5T_NATIVE_DOUBLE, value);
    if (field->type != OPTION_CHOICE)
        return read_number(group, field->name, H5T_NATIVE_INT64, value) || field->may_be_label;
    char *text = text_of(group, field->name, true);
    *value = text ? choice_index(field->choices, text) : -1;
    *value = *value < 0 && field->may_be_label ? 0 : *value;
    free(text);
    return *value >= 0;
}

static bool read_outputs(hid_t group, const struct schema *schema, unsigned *outputs) {
    *outputs = H5Aexists(group, "outputs") == 0 ? NO_OUTPUTS_OPTION : 0;
    if (*outputs == NO_OUTPUTS_OPTION)
        return true;
    char *text = text_of(group, "outputs", true);
    if (!text)
        return false;
    bool is_valid = true;
    char *rest = NULL;
    for (char *name = strtok_r(text, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        unsigned named = 0;
        for (int i = 0; schema->outputs[i].name; i++)
            named |= (unsigned)(strcasecmp(schema->outputs[i].name, name) == 0) << i;
        is_valid &= named || strcasecmp(name, "none") == 0;
        *outputs |= named;
    }
    free(text);
    return is_valid;
}

bool results_read_settings(struct result_reader *reader, struct result_settings *settings) {
    const struct job_record *place = &reader->record;
    hid_t group = reader->group;
    char *kind;
    const struct schema *schema = results_find_kind(reader, &kind);
    free(kind);
    *settings = (struct result_settings){schema};
    if (!schema)
        return refuse(place, "kind");
    bool read = read_option(group, &order_option, &settings->order) || refuse(place, order_option.name);
    for (int i = 0; schema->options[i].name; i++)
        read &= read_option(group, &schema->options[i], &settings->options[i]) ||
                refuse(place, schema->options[i].name);
    return (read_outputs(group, schema, &settings->outputs) || refuse(place, "outputs")) && read;
}

static struct strbuf describe_option(const struct option_field *field, int64_t value) {
    return value == NO_INTEGER ? strbuf_format("not set") : option_spell(field, value);
}

static struct strbuf describe_outputs(const struct result_settings *settings) {
    if (settings->outputs == NO_OUTPUTS_OPTION)
        return strbuf_format("not set");
    struct job_record record = {.schema = settings->schema};
    for (int i = 0; i < MAX_OUTPUTS; i++)
        record.output_named[i] = settings->outputs >> i & 1;
    return strbuf_format("\"%s\"", attribute_text_of_outputs(&record).text);
}

static bool report_difference(const struct job_record *place, const char *name, const char *found,
                              const char *other_path, const char *wanted) {
    return job_error(place, name, "is %s, but in %s it is %s", found, other_path, wanted);
}

static bool compare(const struct result_settings *found, const struct job_record *place,
                    const struct result_settings *wanted, const char *other_path) {
    const struct schema *schema = found->schema;
    if (schema != wanted->schema)
        return report_difference(place, "kind", schema->kind, other_path, wanted->schema->kind);
    bool same = found->order == wanted->order ||
                report_difference(place, order_option.name, order_option.choices[found->order], other_path,
                                  order_option.choices[wanted->order]);
    for (int i = 0; schema->options[i].name; i++) {
        const struct option_field *field = &schema->options[i];
        same &= found->options[i] == wanted->options[i] ||
                report_difference(place, field->name, describe_option(field, found->options[i]).text,
                                  other_path, describe_option(field, wanted->options[i]).text);
    }
    same &=
        found->outputs == wanted->outputs || report_difference(place, "outputs", describe_outputs(found).text,
                                                               other_path, describe_outputs(wanted).text);
    return same;
}

bool results_settings_agree(struct result_reader *reader, const struct result_settings *other,
                            const char *other_path) {
    struct result_settings found;
    return results_read_settings(reader, &found) && compare(&found, &reader->record, other, other_path);
}

// The problem file may since have named the same outputs in other words, which its digest allows.
static bool gives_same_outputs(unsigned outputs, struct job_record place, const struct catalogue *catalogue) {
    const struct job job = place.job;
    place.outputs_given = outputs != NO_OUTPUTS_OPTION;
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        place.output_named[i] = place.outputs_given && outputs >> i & 1;
        place.job.outputs[i] = (struct job_array){0};
    }
    bool same = catalogue->validate(&place);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        same &= place.job.outputs[i].present == job.outputs[i].present;
    return same;
}

bool results_settings_fit(struct result_reader *reader) {
    const struct job_record *record = &reader->record;
    struct result_settings found;
    if (!results_read_settings(reader, &found))
        return false;
    struct result_settings wanted = {record->schema, record->job.column_major,
                                     .outputs = record->outputs_given ? 0 : NO_OUTPUTS_OPTION};
    for (int i = 0; i < MAX_OPTIONS; i++) {
        bool both_default = found.options[i] == NO_INTEGER && !record->option_given[i];
        bool is_label = record->schema->options[i].beside && !record->option_given[i];
        wanted.options[i] = both_default || is_label ? found.options[i] : record->job.options[i];
    }
    for (int i = 0; i < MAX_OUTPUTS; i++)
        wanted.outputs |= (unsigned)record->output_named[i] << i;
    if (found.schema == wanted.schema && found.outputs != wanted.outputs &&
        gives_same_outputs(found.outputs, *record, reader->catalogue))
        wanted.outputs = found.outputs;
    return compare(&found, record, &wanted, reader->problems->path);
}
