// Where an item's values lie, and whether they can all be had.
#pragma once

#include "io/guard.h"
#include "io/hdf.h"

// Reports a missing filter or virtual source, or values in a guarded file, and warns of a dataset that was
// never written.
bool storage_check(const struct job_record *record, const char *name, const struct item *item,
                   const struct guard *guard);

bool item_is_never_written(const struct item *item);
