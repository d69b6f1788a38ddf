// The values of options, from text. These report what is wrong under `name`, as the option was spelt.
#pragma once

#include "core/job.h"

// Those that every kind has.
extern const struct option_field order_option;   // 1 for column-major
extern const struct option_field outputs_option; // a bit for each output

// An order that is refused still gets the value that was probably meant, in which the job's other faults are
// then sought.
bool option_parse(const struct job_record *record, const char *name, const struct option_field *field,
                  const char *text, int64_t *value);

// Whether results and reports give it. A default must leave its name to a label.
static inline bool option_is_recorded(const struct job_record *record, int option) {
    const struct option_field *field = &record->schema->options[option];
    return record->option_given[option] || (!field->may_be_label && field->type != OPTION_REAL);
}

union option_bits {
    int64_t kept;
    double real;
};

static inline double option_real(int64_t value) {
    return (union option_bits){value}.real;
}

static inline int64_t option_of_real(double real) {
    return (union option_bits){.real = real}.kept;
}

// As option_parse reads it.
struct strbuf option_spell(const struct option_field *field, int64_t value);

// Of a choice or a boolean.
const char *const *option_choices(const struct option_field *field);

// Whether a text that was not given as this option could be its value, and which. It reports nothing.
bool option_guess(const struct schema *schema, const struct option_field *field, const char *text,
                  int64_t *value);

// For a text that is neither C nor F: the order that was probably meant, and the words that say so.
int order_guess(const char *text);
struct strbuf order_hint(const char *text);
