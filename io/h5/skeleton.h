// The start of a new HDF5 file: groups of contiguous datasets, which have room for their values and hold
// zeros. The groups have no names yet, unless one is the root. HDF5 then opens the file, and adds all else.
#pragma once

#include "io/h5/hdf.h"

struct byte_list {
    uint8_t *data;
    int64_t count, room;
};

struct skeleton {
    int descriptor;
    int error; // the first; later calls do nothing
    int64_t end, root;
    struct byte_list headers, links; // of the datasets of the group under way
};

// The file must be empty.
struct skeleton skeleton_start(int descriptor);

// Returns where its values lie. The name has fewer than 256 bytes.
int64_t skeleton_add_dataset(struct skeleton *skeleton, const char *name, hid_t type, int axes,
                             const hsize_t *shape);

// Makes a group of the datasets since the last one, and returns its address.
int64_t skeleton_end_group(struct skeleton *skeleton, bool is_root);

// Frees its memory. Returns 0, or the first error's number.
int skeleton_finish(struct skeleton *skeleton);

// Once HDF5 has the file open: opens the group, and gives it that path. Negative after an HDF5 error.
hid_t skeleton_link_group(hid_t file, int64_t address, const char *path);
