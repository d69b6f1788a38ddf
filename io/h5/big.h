// Integers of any size, which files hold as strings of fixed or varying length.
#pragma once

#include "io/h5/hdf.h"

// That of outputs. It lasts as long as the program.
hid_t hdf_big_type(enum dtype text);

// Parses elements [first, first + count) into words.
bool item_read_big(const struct item *item, enum dtype words, int64_t first, int64_t count, void *data);

// A bound on the bits of all its elements, or -1 if they cannot be read.
int64_t item_big_bits(const struct item *item);
