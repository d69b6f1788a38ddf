// Complex numbers as programs store them: records of two floats of one type, without padding, that are named
// as the parts; or HDF5 2's own type.
#pragma once

#include "io/h5/hdf.h"

struct complex_form {
    bool is_complex;
    bool is_reversed; // the imaginary part lies first
};

struct complex_form complex_form_of(hid_t type);

// As h5py writes them. It lasts, like HDF5's own native types.
hid_t hdf_complex_type(enum dtype type);

// Whether HDF5 can read numbers of the `other` type as that complex type. It would pass over a part of
// another name without a word.
bool complex_types_match(hid_t type, hid_t other);

// Converts numbers that were read as `stored` in place, to a complex type that is no narrower.
bool complex_from_stored(hid_t stored, enum dtype type, int64_t count, void *data);
