// Finding out what a job's inputs hold, and whether their numbers can be read exactly.
#pragma once

#include "io/h5/output_lock.h"
#include "io/problem/encoding.h"
#include "io/problem/names.h"

// Opens the dataset or attribute `name` of a job; item->id is negative if there is neither. It is an error
// to give both, or a link that leads nowhere.
bool source_open(const struct job_record *record, hid_t group, const char *name, bool may_be_attribute,
                 struct item *item);

// As it is stored. Reports a type that is not made of numbers, or that would be rounded. Text has one word
// until source_find_width has read it.
bool source_describe(const struct job_record *record, const char *name, const struct item *item,
                     bool may_be_text, struct source *source);
bool source_find_width(const struct job_record *record, const char *name, const struct item *item,
                       struct source *source);
void source_free(struct source *source);

// An option's value. Reports anything but one number that the type, int64 or float64, holds.
bool source_read_number(const struct job_record *record, const char *name, const struct item *item,
                        enum dtype type, void *value);

// "is a link to other.h5:/a, which is missing", for a link that cannot be followed.
struct strbuf link_failure(hid_t group, const char *name);

// What MATLAB's `save -v7.3` adds to HDF5: some values are stored as numbers that are not their own.

// Whether `save` wrote the object `name`, which may be ".".
bool matlab_saved(hid_t group, const char *name);

// What a dataset of numbers really holds, as "an empty MATLAB array, ...", or NULL if it is those numbers.
const char *matlab_disguise(const struct item *item);

// The text of a char array, or NULL if it is not one. Characters past ASCII become '?'. The caller frees it.
char *matlab_text(const struct item *item);

bool matlab_is_sparse(hid_t group, const char *name);

// Reading the description of one job's inputs from its group.

bool input_may_be_absent(const struct input_field *field, hid_t group);

// That of the kind's first input, or of its substitute if the group has that.
const char *first_input_name(const struct schema *schema, hid_t group);

// Fills in the record's sources by its schema. Reports every fault that it finds, and marks what is
// unknown because of it. Whatever it returns, the caller frees the sources.
bool job_read_inputs(struct job_record *record, const struct names *names, const struct guard *guard);

// Once the options are known too: finds the magnitudes of those that are metered, and not too large.
bool job_measure_inputs(struct job_record *record, hid_t group, int64_t most_bytes);

// Frees the kept values of a small input, which is then read like any other.
void source_drop_values(struct source *source);

// In which its values are shown, and copied to the results.
static inline enum dtype parameter_type(const struct source *source) {
    if (dtype_is_signed_integer(source->type) || (source->encoding && source->encoding->is_packed))
        return DTYPE_I64;
    return dtype_is_real(source->type) ? DTYPE_F64 : DTYPE_U64;
}

// Those of a parameter's values, decoded, in that type. One that is missing is blank.
bool parameter_read(const struct item *item, const struct source *source, struct range range, void *values);
