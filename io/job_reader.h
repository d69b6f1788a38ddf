// Reading one job's description from its group.
#pragma once

#include "io/hdf.h"

// Fills in the record's sources and options by its schema. Reports every fault that it finds.
// `protected_path` may be NULL; an input that lies in that file is refused.
bool job_read(struct job_record *record, hid_t group, const char *protected_path);

// Whether both paths exist and name one file.
bool same_file(const char *a, const char *b);

// Calls `visit` with each stretch of a parameter's values, as `type` (float64, int64 or uint64).
bool parameter_visit(const struct item *item, enum dtype type,
                     bool (*visit)(void *context, void *values, int64_t first, int64_t count), void *context);

static inline enum dtype parameter_type(const struct source *source) {
    return dtype_is_real(source->type)             ? DTYPE_F64
           : dtype_is_signed_integer(source->type) ? DTYPE_I64
                                                   : DTYPE_U64;
}
