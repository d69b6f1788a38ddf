// What MATLAB's `save -v7.3` adds to HDF5: some values are stored as numbers that are not their own.
#pragma once

#include "io/h5/hdf.h"

// Whether `save` wrote the object `name`, which may be ".".
bool matlab_saved(hid_t group, const char *name);

// What a dataset of numbers really holds, as "an empty MATLAB array, ...", or NULL if it is those numbers.
const char *matlab_disguise(const struct item *item);

// The text of a char array, or NULL if it is not one. Characters past ASCII become '?'. The caller frees it.
char *matlab_text(const struct item *item);

bool matlab_is_sparse(hid_t group, const char *name);
