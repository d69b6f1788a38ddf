// The values of options, in all the forms in which languages write them.
#pragma once

#include "core/options.h"
#include "io/h5/output_lock.h"
#include "io/problem/names.h"

// The text of a string item without its padding, or NULL if it is not one. A list of strings is joined
// with commas, and one of single characters, as Fortran can write, without. The caller frees it.
char *item_text(const struct item *item);

// Fills in the record's order, options and choice of outputs. Reports every fault that it finds, and marks
// what is unknown because of it.
bool job_read_options(struct job_record *record, const struct names *names, const struct guard *guard);

// The text of a group's attribute or dataset, or NULL. The caller frees it.
char *text_of(hid_t group, const char *name, bool attribute);
