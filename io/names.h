// Telling a job's own names from the user's, and spotting the ones that look like slips.
#pragma once

#include "io/hdf.h"

// Whether an attribute of this name is read by quintet, rather than being the user's own.
bool name_is_setting(const struct schema *schema, const char *name);

// Warns of unknown datasets, and of attributes that look like a misspelt option.
void names_warn_of_strays(const struct job_record *record, hid_t group);
