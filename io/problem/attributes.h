// The attributes of the files that quintet writes. Each function returns false after an HDF5 error.
#pragma once

#include "io/h5/hdf.h"

bool attribute_write(hid_t group, const char *name, hid_t type, hid_t space, const void *data);
bool attribute_write_number(hid_t group, const char *name, enum dtype type, const void *value);
bool attribute_write_integer(hid_t group, const char *name, int64_t value);
bool attribute_write_integers(hid_t group, const char *name, int axes, const hsize_t *shape,
                              const void *values);
bool attribute_write_text(hid_t group, const char *name, const char *text);
bool attribute_copy(hid_t to, const char *name, const struct item *item);

// False too if it is missing, or does not hold that many.
bool attribute_read_integers(hid_t group, const char *name, int64_t count, void *values);

// The option `outputs`, as it is recorded: "rank, x" or "none".
struct strbuf attribute_text_of_outputs(const struct job_record *record);

// The job's kind and options; and after those, the user's own attributes.
bool attributes_write_job(hid_t to, const struct job_record *record);
bool attributes_copy_users(hid_t to, hid_t from, const struct job_record *record);

// The job's kind, and only the options that were given.
bool attributes_write_given(hid_t to, const struct job_record *record);
