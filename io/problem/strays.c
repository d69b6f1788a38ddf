#include "io/problem/names.h"

#include "core/job.h"
#include "io/problem/options.h"
#include "io/problem/walk.h"
#include "util/spelling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_FIELDS = MAX_INPUTS + MAX_OPTIONS + 2 };

// Words that people use for labels, though they resemble an option or are some tool's keyword. In a job they
// are refused for a resemblance only if their value fits too, and as keywords they count only in a job.
static const char everyday_words[] =
    "axes border boundary bounds coefficients copies counts dimension dims exclusion func gap init initial "
    "layout lower max_time module modules nullity older operator ops ordering orders out output prime "
    "quantities revenue ring segments terms timeout trap upper warp weights where window xaxis yaxis zaxis";

// An input or an option, as the job has it.
struct job_field {
    const char *name, *mistaken_names;
    const struct input_field *input;
    const struct option_field *option;
    bool is_given;
    bool has_value; // which is one number: as given, or the default
    int64_t value;
};

struct inquiry {
    const struct catalogue *catalogue;
    const struct job_record *record;
    struct job_field fields[MOST_FIELDS + 1]; // ended by one without a name
};

static struct job_field option_as_field(const struct option_field *option, bool is_given, int64_t value) {
    bool has_default = option->type == OPTION_BOOLEAN || option->type == OPTION_CHOICE;
    return (struct job_field){option->name, option->mistaken_names,  NULL, option,
                              is_given,     is_given || has_default, value};
}

static void list_fields(struct job_field *field, const struct job_record *record, bool has_order) {
    const struct schema *schema = record->schema;
    for (int i = 0; schema->inputs[i].name; i++) {
        const struct source *source = &record->sources[i];
        bool is_given = source->present && !source_is_unknown(source);
        *field++ = (struct job_field){schema->inputs[i].name,
                                      schema->inputs[i].mistaken_names,
                                      &schema->inputs[i],
                                      .is_given = is_given,
                                      .has_value = is_given && source_elements(source) == 1,
                                      .value = (int64_t)source->largest};
    }
    for (int i = 0; schema->options[i].name; i++)
        *field++ = option_as_field(&schema->options[i], record->option_given[i], record->job.options[i]);
    *field++ = option_as_field(&order_option, has_order, record->job.column_major);
    *field++ = (struct job_field){outputs_option.name, outputs_option.mistaken_names,
                                  .option = &outputs_option, .is_given = record->outputs_given};
    *field = (struct job_field){0};
}

// A name that is being judged. Its value is read only if that decides.
struct stray {
    const struct names *names;
    struct name *name;
};

static struct strbuf number_text(const struct item *item) {
    H5T_class_t class = H5Tget_class(item->type);
    bool is_integer = class == H5T_INTEGER || class == H5T_ENUM || class == H5T_BITFIELD;
    double real;
    int64_t integer;
    if (item->elements == 1 && class == H5T_FLOAT && item_read_run(item, DTYPE_F64, 0, 1, &real))
        return strbuf_format("%.17g", real);
    enum dtype type = class == H5T_INTEGER && H5Tget_sign(item->type) == H5T_SGN_NONE ? DTYPE_U64 : DTYPE_I64;
    if (item->elements == 1 && is_integer && item_read_run(item, type, 0, 1, &integer))
        return strbuf_format("%" PRId64, integer);
    return (struct strbuf){""};
}

// As text, with true and false as 1 and 0. It is empty for anything but a text or one number.
static struct strbuf value_of(struct stray stray) {
    struct item item;
    if (!name_open(stray.names, stray.name, &item))
        return (struct strbuf){""};
    char *text = item_text(&item);
    struct strbuf value = !text                             ? number_text(&item)
                          : list_find("true yes on", text)  ? strbuf_format("1")
                          : list_find("false no off", text) ? strbuf_format("0")
                                                            : strbuf_format("%s", text);
    free(text);
    item_close(&item);
    return value;
}

static bool is_listed(const char *list, struct stray stray) {
    const char *condition = list_find(list, stray.name->text);
    return condition && (*condition != '=' || condition_allows(condition, value_of(stray).text));
}

static bool may_be_label(const struct job_field *field) {
    return field->option && field->option->may_be_label;
}

static bool is_everyday(const char *name) {
    size_t length = strlen(name);
    return list_find(everyday_words, name) || (length > 0 && strchr("0123456789", name[length - 1]));
}

// Two edits turn "reverse" into "release", so they count only after the same start.
static bool is_slip(const char *name, const struct job_field *field) {
    struct guess guess = {name};
    guess_offer(&guess, field->name, field->name);
    return guess.meant && (guess.edits < 2 || strncasecmp(name, field->name, 3) == 0);
}

// What the stray's value would do, were it the field's.
enum effect { DOES_NOT_FIT, CHANGES_NOTHING, CHANGES_PROBLEM };

static enum effect effect_of(const struct inquiry *inquiry, struct stray stray,
                             const struct job_field *field) {
    static const struct option_field parameter = {.type = OPTION_INTEGER};
    int64_t value = 0;
    if (!option_guess(inquiry->record->schema, field->option ? field->option : &parameter,
                      value_of(stray).text, &value))
        return DOES_NOT_FIT;
    return field->has_value && value == field->value ? CHANGES_NOTHING : CHANGES_PROBLEM;
}

static bool may_be_attribute(const struct job_field *field) {
    return field->option || field->input->parameter;
}

// As "direction=backward" does for `reverse`.
static bool says_it_otherwise(struct stray stray, const struct job_field *field) {
    const char *condition = list_find(field->mistaken_names, stray.name->text);
    return condition && *condition == '=' && field->value == 0 && is_listed(field->mistaken_names, stray);
}

static bool resembles(const char *name, const struct job_field *field) {
    const char *condition = list_find(field->mistaken_names, name);
    return (condition && *condition != '=') || is_slip(name, field);
}

static int64_t elements_of(struct stray stray) {
    struct item item;
    bool is_open = item_open(&item, stray.names->group, stray.name->text, stray.name->is_attribute);
    item_close(&item);
    return is_open ? item.elements : 0;
}

// For an option that may be a label, only its own words count.
static bool asks_for_change(struct stray stray, const struct job_field *field) {
    if (field->option->beside)
        return false;
    int choice = choice_index(field->option->choices, value_of(stray).text);
    return choice >= 0 && choice != field->value;
}

static bool was_meant_as(const struct inquiry *inquiry, struct stray stray, const struct job_field *field) {
    const char *name = stray.name->text;
    if (may_be_label(field))
        return is_slip(name, field) && asks_for_change(stray, field);
    if (field->is_given) // so only a second spelling can be at odds with it
        return may_be_attribute(field) && is_slip(name, field) && !is_everyday(name) &&
               effect_of(inquiry, stray, field) != CHANGES_NOTHING;
    if (field->input) // if a required one is missing, that is the fault
        return field->input->optional && resembles(name, field) &&
               (!stray.name->is_attribute || elements_of(stray) > 1);
    return says_it_otherwise(stray, field) ||
           (resembles(name, field) &&
            (!is_everyday(name) || effect_of(inquiry, stray, field) == CHANGES_PROBLEM));
}

// The kinds that have an option or a parameter of this name: "rref and polymul", or nothing.
static struct strbuf owners_of(const struct catalogue *catalogue, const char *name) {
    struct strbuf owners = {""};
    for (int kind = 0; catalogue->schema(kind); kind++) {
        const struct schema *schema = catalogue->schema(kind);
        bool owns = false;
        for (const struct option_field *option = schema->options; option->name; option++)
            owns |= !option->may_be_label && list_find(option->name, name);
        for (const struct input_field *input = schema->inputs; input->name; input++)
            owns |= input->parameter && list_find(input->name, name);
        if (owns)
            strbuf_append(&owners, "%s%s", owners.text[0] ? " and " : "", schema->kind);
    }
    return owners;
}

static bool object_to_near_miss(const struct job_record *record, struct stray stray,
                                const struct job_field *field) {
    const char *name = stray.name->text;
    if (field->is_given)
        return job_objection(record, name, "looks like %s, and disagrees with it; keep one. %s", field->name,
                             label_hint(name).text);
    if (field->input && stray.name->is_attribute)
        return job_objection(record, name, "is an attribute, but the input %s must be a dataset. %s",
                             field->name, label_hint(name).text);
    return job_objection(record, name, "is not an %s of %s; did you mean %s? %s",
                         field->input ? "input" : "option", record->schema->kind, field->name,
                         label_hint(name).text);
}

// `missing` is a field that the job lacks and the name resembles, or NULL.
static void warn_of_label(const struct job_record *record, const struct name *name,
                          const struct job_field *missing) {
    const char *kind = record->schema->kind;
    if (!name->is_attribute)
        job_warning(record, name->text, "is not an input of %s, and is ignored%s", kind,
                    guess_hint(&(struct guess){.meant = missing ? missing->name : NULL}).text);
    else if (missing && may_be_attribute(missing))
        job_warning(record, name->text, "is not an option of %s, and is only copied; did you mean %s?", kind,
                    missing->name);
    else if (missing && strcmp(missing->name, name->text) == 0)
        job_warning(record, name->text, "is an attribute, and is only copied; the input %s must be a dataset",
                    name->text);
}

// Not a group, a broken link, or the dataset that NetCDF makes of a dimension.
static bool holds_a_value(struct stray stray) {
    struct item item;
    if (stray.name->is_attribute)
        return true;
    if (!item_open(&item, stray.names->group, stray.name->text, false))
        return false;
    char *class = text_of(item.id, "CLASS", true);
    bool is_dimension = class && strcmp(class, "DIMENSION_SCALE") == 0;
    free(class);
    item_close(&item);
    return !is_dimension;
}

static bool check_in_job(const struct inquiry *inquiry, struct stray stray) {
    const struct job_record *record = inquiry->record;
    const char *name = stray.name->text;
    if (name_is_users(name) ||
        name_is_read(record->schema, stray.names->group, name, stray.name->is_attribute) ||
        !holds_a_value(stray))
        return true;
    const struct job_field *missing = NULL;
    bool is_own = false;
    for (const struct job_field *field = inquiry->fields; field->name; field++) {
        if (was_meant_as(inquiry, stray, field))
            return object_to_near_miss(record, stray, field);
        if (!missing && !field->is_given && !may_be_label(field) && resembles(name, field))
            missing = field;
        is_own |= list_find(field->name, name) != NULL;
    }
    struct strbuf owners = is_own ? (struct strbuf){""} : owners_of(inquiry->catalogue, name);
    if (owners.text[0])
        return job_objection(record, name, "belongs to %s, and %s would ignore it. %s", owners.text,
                             record->schema->kind, label_hint(name).text);
    if (is_listed(record->schema->foreign_keywords, stray))
        return job_objection(record, name, "asks for something that %s does not do. %s", record->schema->kind,
                             label_hint(name).text);
    warn_of_label(record, stray.name, missing);
    return true;
}

// An outer group's names describe much else, and its datasets are often shared data. So more must fit.
static bool was_meant_for_jobs(const struct inquiry *inquiry, struct stray stray,
                               const struct job_field *field) {
    const char *name = stray.name->text;
    if (field->is_given || !may_be_attribute(field))
        return false;
    if (may_be_label(field))
        return was_meant_as(inquiry, stray, field);
    if (strcasecmp(name, field->name) == 0)
        return field->option != &order_option &&
               (stray.name->is_attribute ? effect_of(inquiry, stray, field) != CHANGES_NOTHING
                                         : effect_of(inquiry, stray, field) == CHANGES_PROBLEM);
    bool takes_any_number =
        field->input || field->option->type == OPTION_INTEGER || field->option->type == OPTION_REAL;
    bool is_like = takes_any_number ? is_slip(name, field) && !is_everyday(name) : resembles(name, field);
    return says_it_otherwise(stray, field) ||
           (is_like && effect_of(inquiry, stray, field) == CHANGES_PROBLEM);
}

static bool check_around_job(const struct inquiry *inquiry, const struct level *outer, struct stray stray) {
    const struct job_record *job = inquiry->record;
    const char *name = stray.name->text;
    const struct job_field *field = inquiry->fields;
    while (field->name && !was_meant_for_jobs(inquiry, stray, field))
        field++;
    if (!field->name &&
        (!stray.name->is_attribute || is_everyday(name) || !is_listed(job->schema->foreign_keywords, stray)))
        return true;
    if (stray.name->is_reported)
        return job->is_only_shown;
    stray.name->is_reported = true;
    struct job_record place = {job->file, (char *)outer->path, .is_only_shown = job->is_only_shown};
    if (!field->name)
        return job_objection(&place, name, "asks for something that the %s %s does not do. %s",
                             job->schema->kind, job->path, label_hint(name).text);
    if (field->option == &order_option)
        return job_objection(&place, name, "is not an option; did you mean order? %s", label_hint(name).text);
    return job_objection(&place, name,
                         "does not reach jobs such as %s, which inherit only order; give each its own %s. %s",
                         job->path, field->name, label_hint(name).text);
}

static bool may_matter(const struct catalogue *catalogue, const char *name) {
    int digits = 0;
    for (const char *letter = name; *letter; letter++)
        digits += *letter >= '0' && *letter <= '9';
    if (digits > 2) // too many for a slip, as in the names of most jobs
        return false;
    for (int kind = 0; catalogue->schema(kind); kind++) {
        struct job_field fields[MOST_FIELDS + 1];
        list_fields(fields, &(struct job_record){.schema = catalogue->schema(kind)}, false);
        for (const struct job_field *field = fields; field->name; field++)
            if (may_be_attribute(field) && (list_find(field->mistaken_names, name) || is_slip(name, field)))
                return true;
        if (list_find(catalogue->schema(kind)->foreign_keywords, name))
            return true;
    }
    return false;
}

// A group may hold thousands of jobs, and each of them looks at its names.
static void sift(const struct catalogue *catalogue, struct names *names) {
    int64_t kept = 0;
    for (int64_t i = 0; i < names->count; i++) {
        if (may_matter(catalogue, names->all[i].text) && holds_a_value((struct stray){names, &names->all[i]}))
            names->all[kept++] = names->all[i];
        else
            free(names->all[i].text);
    }
    names->count = kept;
    names->is_sifted = true;
}

bool strays_check(const struct catalogue *catalogue, const struct job_record *record,
                  const struct level *level) {
    struct inquiry inquiry = {catalogue, record};
    list_fields(inquiry.fields, record, level->order != NULL);
    bool valid = true;
    for (int64_t i = 0; i < level->names->count; i++)
        valid &= check_in_job(&inquiry, (struct stray){level->names, &level->names->all[i]});
    for (const struct level *outer = level->parent; outer; outer = outer->parent) {
        if (outer->schema) // a job's names are its own
            continue;
        if (!outer->names->is_sifted)
            sift(catalogue, outer->names);
        for (int64_t i = 0; i < outer->names->count; i++)
            valid &= check_around_job(&inquiry, outer, (struct stray){outer->names, &outer->names->all[i]});
    }
    return valid;
}
