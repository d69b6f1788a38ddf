#include "cli/authoring.h"

#include "core/options.h"
#include "util/report.h"
#include "util/spelling.h"
#include "util/stop.h"

#include <string.h>

static bool keep(const struct flag *flag, const char *text, bool is_parameter) {
    struct kept_flags *kept = flag->place;
    int place = 0;
    while (place < kept->count && strcmp(kept->flags[place].name.text, flag->name) != 0)
        place++;
    if (place < kept->count && is_parameter)
        return report_error("%s is given twice; separate its values with commas", flag->name);
    if (place == COUNT_OF(kept->flags))
        return report_error("there are more flags than any kind has");
    kept->count += place == kept->count;
    kept->flags[place] = (struct kept_flag){strbuf_format("%s", flag->name), text, is_parameter};
    return true;
}

bool flag_keep_list(const struct flag *flag, const char *text) {
    return keep(flag, text, true);
}

static bool flag_keep_option(const struct flag *flag, const char *text) {
    return keep(flag, text, false);
}

struct strbuf flag_name_of(const char *field) {
    struct strbuf name = strbuf_format("--%s", field);
    for (char *letter = name.text; (letter = strchr(letter, '_'));)
        *letter = '-';
    return name;
}

struct flag *add_kind_heading(struct flag *rows, const struct kind *kind, const char *summary) {
    *rows = (struct flag){0};
    snprintf(rows->help, sizeof rows->help, "%s: %s", kind->schema.kind, summary);
    return rows + 1;
}

struct flag *add_named_flag(struct flag *rows, const char *field, struct strbuf help, struct flag flag) {
    *rows = flag;
    snprintf(rows->name, sizeof rows->name, "%.31s", flag_name_of(field).text);
    snprintf(rows->help, sizeof rows->help, "%s", help.text);
    return rows + 1;
}

// The kind's outputs, "none" and NULL.
static const char *const *output_choices(const struct schema *schema) {
    static const char *choices[MOST_KINDS][MAX_OUTPUTS + 2];
    const char **names = choices[choice_index(kind_names(), schema->kind)];
    int count = 0;
    for (; schema->outputs[count].name; count++)
        names[count] = schema->outputs[count].name;
    names[count] = "none";
    return names;
}

static struct strbuf describe_outputs(const struct schema *schema) {
    struct strbuf names = {""};
    for (const struct output_field *output = schema->outputs; output->name; output++)
        strbuf_append(&names, "%s, ", output->name);
    strbuf_append(&names, "or none");
    return names;
}

struct flag *add_option_flags(struct flag *rows, const struct kind *kind, struct kept_flags *kept) {
    static const char *const values[] = {
        [OPTION_INTEGER] = "N", [OPTION_BOOLEAN] = NULL, [OPTION_CHOICE] = "WORD", [OPTION_REAL] = "X"};
    struct flag flag = {.parse = flag_keep_option, .place = kept};
    for (const struct option_field *option = kind->schema.options; option->name; option++) {
        if (option->beside) // it follows from that input
            continue;
        struct strbuf help = strbuf_format("the option %s", option->name);
        if (option->type == OPTION_CHOICE)
            strbuf_append(&help, ": %s", strbuf_choices(option->choices).text);
        flag.value = values[option->type];
        flag.choices = option->choices;
        rows = add_named_flag(rows, option->name, help, flag);
    }
    flag.value = "LIST";
    flag.choices = output_choices(&kind->schema);
    return add_named_flag(rows, "outputs", describe_outputs(&kind->schema), flag);
}

const char *kept_flags_take(struct kept_flags *kept, const char *field) {
    for (struct kept_flag *flag = kept->flags; flag < kept->flags + kept->count; flag++)
        if (strcmp(flag->name.text, flag_name_of(field).text) == 0) {
            const char *text = flag->text;
            flag->text = NULL;
            return text;
        }
    return NULL;
}

static bool apply_outputs(struct job_record *record, const char *text) {
    const char *flag = "--outputs";
    struct strbuf refusal = {""};
    int64_t bits = 0;
    if (!text[strspn(text, ", ")]) // as from a variable that is not set
        return report_error("%s names \"\", but the outputs of %s are %s", flag, record->schema->kind,
                            describe_outputs(record->schema).text);
    if (!option_parse(&(struct job_record){.schema = record->schema, .refusal = &refusal}, flag,
                      &outputs_option, text, &bits))
        return report_error("%s%s", flag, strchr(refusal.text, ' ')); // without the colon after a name
    record->outputs_given = true;
    for (int i = 0; i < MAX_OUTPUTS; i++)
        record->output_named[i] = bits >> i & 1;
    return true;
}

bool parse_option(const struct option_field *option, const char *text, int64_t *value) {
    struct strbuf flag = flag_name_of(option->name);
    if (option->type == OPTION_REAL)
        return option_guess(NULL, option, text, value) ||
               report_error("%s is \"%s\"; it must be a number", flag.text, text);
    if (option->type != OPTION_INTEGER) {
        *value = option->type == OPTION_CHOICE ? parse_choice(flag.text, text, option->choices) : 1;
        return *value >= 0;
    }
    bool is_negative = text[0] == '-';
    uint64_t magnitude = 0;
    bool is_number = parse_number(flag.text, text + is_negative, 0, INT64_MAX, &magnitude);
    *value = is_number && is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return is_number;
}

static bool apply_flag(struct job_record *record, const char *name, const char *text) {
    if (strcmp(name, "--outputs") == 0)
        return apply_outputs(record, text);
    const struct option_field *options = record->schema->options;
    for (int i = 0; options[i].name; i++)
        if (strcmp(flag_name_of(options[i].name).text, name) == 0) {
            record->option_given[i] = true;
            return parse_option(&options[i], text, &record->job.options[i]);
        }
    return report_error("%s is not an option of %s", name, record->schema->kind);
}

bool kept_flags_apply(const struct kept_flags *kept, struct job_record *record) {
    bool fits = true;
    for (const struct kept_flag *flag = kept->flags; flag < kept->flags + kept->count; flag++)
        if (flag->text && !flag->is_parameter)
            fits &= apply_flag(record, flag->name.text, flag->text);
    return fits;
}

int input_named(const struct schema *schema, const char *name) {
    for (int i = 0; schema->inputs[i].name; i++)
        if (name ? strcmp(schema->inputs[i].name, name) == 0 : schema->inputs[i].parameter)
            return i;
    return -1;
}

void new_file_start(struct new_file *file) {
    stop_on_signals();
    reporter_follow_stages(&file->reporter);
}

enum exit_code new_file_finish(struct new_file *file, bool is_whole) {
    bool is_stopped = stop_is_requested();
    if (is_stopped)
        report_error("stopped by %s; %s was not written", stop_describe().text, file->path);
    bool is_written = is_whole && !is_stopped && problem_writer_publish(file->writer, &file->bytes);
    stage_end();
    problem_writer_close(file->writer);
    reporter_stop(&file->reporter);
    return is_written ? EXIT_ANSWERED : is_stopped ? EXIT_INCOMPLETE : EXIT_REFUSED;
}

bool kept_flags_waive(const struct kept_flags *kept, const struct schema *schema, const char *input) {
    int index = input_named(schema, input);
    const char *waiver = index < 0 ? NULL : schema->inputs[index].waiver;
    for (int i = 0; waiver && i < kept->count; i++)
        if (kept->flags[i].text && strcmp(kept->flags[i].name.text, flag_name_of(waiver).text) == 0)
            return true;
    return false;
}
