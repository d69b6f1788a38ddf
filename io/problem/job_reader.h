// Reading the description of one job's inputs from its group.
#pragma once

#include "io/h5/guard.h"
#include "io/problem/encoding.h"

// Fills in the record's sources by its schema. Reports every fault that it finds, and marks what is
// unknown because of it. Whatever it returns, the caller frees the sources.
bool job_read_inputs(struct job_record *record, hid_t group, const struct guard *guard);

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

// The same, a stretch at a time.
typedef bool parameter_visitor(void *context, void *values, int64_t first, int64_t count);
bool parameter_visit(const struct item *item, const struct source *source, struct range range,
                     parameter_visitor *visit, void *context);
