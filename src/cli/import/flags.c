#include "cli/import/flags.h"

#include "cli/import/job.h"
#include "jobs/common/tools/tools.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int find_flag(const struct option *table, const char *name) {
    const struct option *flag = table;
    while (flag->name && strcmp(flag->name, name) != 0)
        flag++;
    return (int)(flag - table);
}

static const struct input_field *parameter_of(const struct kind *kind) {
    int input = import_input(&kind->schema, NULL);
    return input < 0 ? NULL : &kind->schema.inputs[input];
}

void import_flags_start(struct import_flags *flags, const struct option *own) {
    struct option table[MOST_FLAGS] = {0};
    for (int i = 0; own[i].name; i++)
        table[i] = own[i];
    for (const struct kind *const *kind = kinds; *kind; kind++) {
        const struct input_field *parameter = parameter_of(*kind);
        int place = parameter ? find_flag(table, parameter->name) : 0;
        if (parameter)
            table[place] =
                (struct option){parameter->name, required_argument, NULL, FIRST_PARAMETER_FLAG + place};
    }
    *flags = (struct import_flags){0};
    option_flags_start(&flags->options, table);
}

void import_flags_free(struct import_flags *flags) {
    for (int place = 0; place < MOST_FLAGS; place++)
        free(flags->lists[place].values);
}

bool import_flags_take_parameter(struct import_flags *flags, int flag) {
    int place = flag - FIRST_PARAMETER_FLAG;
    struct strbuf name = strbuf_format("--%s", flags->options.table[place].name);
    if (flags->lists[place].count > 0)
        return report_error("%s is given twice; separate its values with commas", name.text);
    return parse_number_list(name.text, optarg, 0, UINT64_MAX, &flags->lists[place]);
}

static bool has_field(const struct kind *kind, const char *flag) {
    for (const struct option_field *option = kind->schema.options; option->name; option++)
        if (strcmp(option_flag_name(option->name).text, flag) == 0)
            return true;
    return strcmp(flag, "outputs") == 0 || import_input(&kind->schema, flag) >= 0;
}

// A flag that is given, and that the kind has no use for; or NULL.
static const char *stray_flag(const struct import_flags *flags, const struct kind *kind) {
    for (int place = 0; place < flags->options.count; place++) {
        const char *name = flags->options.table[place].name;
        if ((flags->options.texts[place] || flags->lists[place].count > 0) && !has_field(kind, name))
            return name;
    }
    return flags->has_second_files && !tools_of(kind)->importer->second_input ? "b" : NULL;
}

bool import_flags_fit(void *flags, const struct kind *kind) {
    return !stray_flag(flags, kind);
}

static bool set_parameters(const struct import_flags *flags, const struct kind *kind,
                           struct import_setup *setup) {
    const struct input_field *parameter = parameter_of(kind);
    if (!parameter)
        return true;
    const struct number_list *list = &flags->lists[find_flag(flags->options.table, parameter->name)];
    const char *(*fault_of)(uint64_t) = tools_of(kind)->importer->parameter_fault;
    for (const uint64_t *value = list->values; value && value < list->values + list->count; value++) {
        const char *needed = fault_of ? fault_of(*value) : NULL;
        if (needed || *value > parameter->parameter_limit)
            return report_error(
                "--%s has %" PRIu64 ", but %s needs %s", parameter->name, *value, kind->schema.kind,
                needed ? needed : strbuf_format("at most %" PRIu64, parameter->parameter_limit).text);
    }
    setup->parameters = list->values;
    setup->parameter_count = list->count;
    return true;
}

static bool set_up(const struct import_flags *flags, const struct kind *kind, struct import_setup *setup) {
    const char *stray = stray_flag(flags, kind);
    if (stray)
        return report_error("--%s is not a flag of %s; see quintet import --help", stray, kind->schema.kind);
    const char *second = tools_of(kind)->importer->second_input;
    bool is_sound =
        !second || flags->has_second_files ||
        kind->schema.inputs[import_input(&kind->schema, second)].optional ||
        report_error("%s needs its input %s from a second file, as --b FILE", kind->schema.kind, second);
    is_sound &= set_parameters(flags, kind, setup);
    return option_flags_apply(&flags->options, &setup->record) && is_sound;
}

const struct import_setup *import_flags_set_up(void *context, const struct kind *kind) {
    struct import_flags *flags = context;
    int index = 0;
    while (kinds[index] != kind)
        index++;
    struct import_setup *setup = &flags->setups[index];
    if (!setup->record.schema) {
        setup->record = (struct job_record){.schema = &kind->schema, .job.kind = index};
        flags->is_sound[index] = set_up(flags, kind, setup);
    }
    return flags->is_sound[index] ? setup : NULL;
}
