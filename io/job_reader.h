// Reading the description of one job's inputs from its group.
#pragma once

#include "io/guard.h"
#include "io/hdf.h"

// Fills in the record's sources by its schema. Reports every fault that it finds, and marks what is
// unknown because of it.
bool job_read_inputs(struct job_record *record, hid_t group, const struct guard *guard);

// Whatever that returns, each source may hold values to free.
void source_drop_values(struct source *source);

// Calls `visit` with each stretch of those of a parameter's values, as `type` (float64, int64 or uint64).
bool parameter_visit(const struct item *item, enum dtype type, struct range range,
                     bool (*visit)(void *context, void *values, int64_t first, int64_t count), void *context);

static inline enum dtype parameter_type(const struct source *source) {
    return dtype_is_real(source->type)             ? DTYPE_F64
           : dtype_is_signed_integer(source->type) ? DTYPE_I64
                                                   : DTYPE_U64;
}
