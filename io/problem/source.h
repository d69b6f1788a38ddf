// Finding out what an item holds, and whether its numbers can be read exactly.
#pragma once

#include "io/h5/hdf.h"

// Opens the dataset or attribute `name` of a job; item->id is negative if there is neither. It is an error
// to give both, or a link that leads nowhere.
bool source_open(const struct job_record *record, hid_t group, const char *name, bool may_be_attribute,
                 struct item *item);

// As it is stored. Reports a type that is not made of numbers, or that would be rounded.
bool source_describe(const struct job_record *record, const char *name, const struct item *item,
                     struct source *source);
void source_free(struct source *source);

// An option's value. Reports anything but one integer.
bool source_read_integer(const struct job_record *record, const char *name, const struct item *item,
                         int64_t *value);

// "is a link to other.h5:/a, which is missing", for a link that cannot be followed.
struct strbuf link_failure(hid_t group, const char *name);
