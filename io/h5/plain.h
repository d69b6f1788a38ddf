// Reading a plain dataset without the library: one that is small, contiguous and written, has a type that
// format.h knows, and has no attribute and no fill value. Anything else is left to the library.
#pragma once

#include "io/h5/hdf.h"

struct plain_file {
    int descriptor; // negative if none of its datasets count as plain
    unsigned long number;
};

struct plain_file plain_file_of(hid_t file);

// Whether the group's hard links lead into that file.
bool plain_file_has(struct plain_file file, hid_t group);

// What a link has for the next call, or 0.
static inline int64_t link_address(const H5L_info_t *link) {
    return link->type == H5L_TYPE_HARD ? (int64_t)link->u.address : 0;
}

// Returns whether the object at that address is a plain dataset. The item then serves the item_read calls
// of hdf.h, and has a type, but no id or space.
bool item_open_plain(struct item *item, struct plain_file file, int64_t address);

bool plain_read(const struct item *item, hid_t type, int64_t first, int64_t count, void *data);
