// Where an item's values lie, and whether they can all be had.
#pragma once

#include "io/h5/output_lock.h"
#include "io/h5/virtual.h"
#include "io/h5/watch.h"

// Reports a missing filter or virtual source, and values that were never written, or lie in a raw or guarded
// file. It reads none of them, so it comes before anything that does.
bool storage_check(const struct job_record *record, const char *name, const struct item *item,
                   const struct guard *guard);

// The same for an input, whose source also gets its encoding. The files of virtual sources join the set.
bool storage_check_input(const struct job_record *record, const char *name, const struct item *item,
                         const struct guard *guard, struct source *source, struct source_files *files);

// Telling the watch of the files that HDF5 opens.

// The file that holds the object.
void links_watch_holder(struct watch *watch, hid_t object);

// Every file that external links lead through or to, on the way from `location` to the object `name`.
void links_watch_route(struct watch *watch, hid_t location, const char *name);
