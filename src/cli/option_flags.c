#include "cli/option_flags.h"

#include "cli/commands.h"
#include "cli/number_list.h"
#include "jobs/common/kind.h"
#include "util/spelling.h"

#include <stdio.h>
#include <string.h>

struct strbuf option_flag_name(const char *option) {
    struct strbuf name = strbuf_format("%s", option);
    for (char *letter = name.text; (letter = strchr(letter, '_'));)
        *letter = '-';
    return name;
}

static void add_flag(struct option_flags *flags, const char *name, bool has_value) {
    for (int i = 0; i < flags->count; i++)
        if (strcmp(flags->table[i].name, name) == 0)
            return;
    int index = flags->count++;
    snprintf(flags->names[index], sizeof flags->names[index], "%.31s", name);
    flags->table[index] = (struct option){flags->names[index], has_value ? required_argument : no_argument,
                                          NULL, FIRST_OPTION_FLAG + index};
}

void option_flags_start(struct option_flags *flags, const struct option *own) {
    *flags = (struct option_flags){0};
    for (; own->name; own++)
        flags->table[flags->count++] = *own;
    add_flag(flags, "outputs", true);
    for (const struct kind *const *kind = kinds; *kind; kind++)
        for (const struct option_field *option = (*kind)->schema.options; option->name; option++)
            add_flag(flags, option_flag_name(option->name).text, option->type != OPTION_BOOLEAN);
}

bool option_flags_take(struct option_flags *flags, int flag) {
    if (flag >= FIRST_OPTION_FLAG)
        flags->texts[flag - FIRST_OPTION_FLAG] = optarg ? optarg : "";
    return flag >= FIRST_OPTION_FLAG;
}

const char *option_flags_withdraw(struct option_flags *flags, const struct option_field *option) {
    for (int i = 0; i < flags->count; i++) {
        const char *text = flags->texts[i];
        if (strcmp(flags->table[i].name, option_flag_name(option->name).text) == 0) {
            flags->texts[i] = NULL;
            return text;
        }
    }
    return NULL;
}

static struct strbuf output_names(const struct schema *schema) {
    struct strbuf names = {""};
    for (const struct output_field *output = schema->outputs; output->name; output++)
        strbuf_append(&names, "%s, ", output->name);
    strbuf_append(&names, "or none");
    return names;
}

static bool name_output(struct job_record *record, const char *name) {
    for (int i = 0; record->schema->outputs[i].name; i++)
        if (strcasecmp(record->schema->outputs[i].name, name) == 0)
            return record->output_named[i] = true;
    return choice_index((const char *const[]){"none", "status", NULL}, name) >= 0 ||
           report_error("--outputs names \"%s\", but the outputs of %s are %s", name, record->schema->kind,
                        output_names(record->schema).text);
}

static bool apply_outputs(struct job_record *record, const char *text) {
    record->outputs_given = true;
    do {
        int length = (int)strcspn(text, ", ");
        if (!name_output(record, strbuf_format("%.*s", length, text).text))
            return false;
        text += length;
        text += strspn(text, ", ");
    } while (*text);
    return true;
}

bool option_flag_value(const struct option_field *option, const char *text, int64_t *value) {
    struct strbuf flag = strbuf_format("--%s", option_flag_name(option->name).text);
    if (option->type != OPTION_INTEGER) {
        *value = option->type == OPTION_CHOICE ? flag_choice(flag.text, text, option->choices) : 1;
        return *value >= 0;
    }
    bool is_negative = text[0] == '-';
    uint64_t magnitude = 0;
    bool is_number = parse_number(flag.text, text + is_negative, 0, INT64_MAX, &magnitude);
    *value = is_number && is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return is_number;
}

static bool apply_flag(struct job_record *record, const char *name, const char *text) {
    if (strcmp(name, "outputs") == 0)
        return apply_outputs(record, text);
    const struct option_field *options = record->schema->options;
    for (int i = 0; options[i].name; i++)
        if (strcmp(option_flag_name(options[i].name).text, name) == 0) {
            record->option_given[i] = true;
            return option_flag_value(&options[i], text, &record->job.options[i]);
        }
    return report_error("--%s is not an option of %s", name, record->schema->kind);
}

bool option_flags_apply(const struct option_flags *flags, struct job_record *record) {
    bool fits = true;
    for (int i = 0; i < flags->count; i++)
        if (flags->texts[i])
            fits &= apply_flag(record, flags->table[i].name, flags->texts[i]);
    return fits;
}

void print_flag_help(const char *flag, const char *text) {
    enum { WIDTH = 68 };
    for (; *text; flag = "") {
        const char *space = strlen(text) > WIDTH ? memrchr(text, ' ', WIDTH + 1) : NULL;
        int length = space ? (int)(space - text) : (int)strlen(text);
        printf("  %-18s  %.*s\n", flag, length, text);
        text += length + (space != NULL);
    }
}

void option_flags_print(const struct schema *schema) {
    static const char *const values[] = {
        [OPTION_INTEGER] = " N", [OPTION_BOOLEAN] = "", [OPTION_CHOICE] = " WORD"};
    for (const struct option_field *option = schema->options; option->name; option++) {
        struct strbuf text = strbuf_format("the option %s", option->name);
        if (option->type == OPTION_CHOICE)
            strbuf_append(&text, ": %s", strbuf_choices(option->choices).text);
        print_flag_help(
            strbuf_format("--%s%s", option_flag_name(option->name).text, values[option->type]).text,
            text.text);
    }
    print_flag_help("--outputs LIST", output_names(schema).text);
}
