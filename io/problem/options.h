// The values of options, in all the forms in which languages write them.
#pragma once

#include "io/h5/guard.h"
#include "io/problem/names.h"

// The text of a string item without its padding, or NULL if it is not one. A list of strings is joined
// with commas, and one of single characters, as Fortran can write, without. The caller frees it.
char *item_text(const struct item *item);

// Fills in the record's order, options and choice of outputs. Reports every fault that it finds, and marks
// what is unknown because of it.
bool job_read_options(struct job_record *record, const struct names *names, const struct guard *guard);

extern const struct option_field order_option;   // 1 for column-major
extern const struct option_field outputs_option; // a bit for each output

// Whether a text that was not given as this option could be its value, and which. It reports nothing.
bool option_guess(const struct schema *schema, const struct option_field *field, const char *text,
                  int64_t *value);

// For a text that is neither C nor F: the order that was probably meant, in which the job's other faults are
// then sought, and the words that say so.
int order_guess(const char *text);
struct strbuf order_hint(const char *text);

// The text of a group's attribute or dataset, or NULL. The caller frees it.
char *text_of(hid_t group, const char *name, bool attribute);
