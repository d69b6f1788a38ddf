// Telling the watch of the files that HDF5 opens.
#pragma once

#include "io/h5/hdf.h"
#include "io/h5/watch.h"

// For the problem file, just opened. Returns NULL after saying why.
struct watch *links_start_watch(hid_t file, const char *path);

// The file that holds the object.
void links_watch_holder(struct watch *watch, hid_t object);

// Every file that external links lead through or to, on the way from `location` to the object `name`.
void links_watch_route(struct watch *watch, hid_t location, const char *name);
