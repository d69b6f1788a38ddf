// What a dataset's attributes say its stored numbers mean, by the conventions of NetCDF and xarray:
// scale_factor, add_offset, _Unsigned, _FillValue and missing_value. numbers.h applies it.
#pragma once

#include "io/h5/hdf.h"

// A stored number that stands for a missing value.
struct marker {
    double real;
    uint64_t integer; // sign-extended; only if integers are stored
};

struct encoding {
    enum dtype stored; // the source's type, were it not encoded
    int flipped_bits;  // the width of integers that are signed and meant as unsigned, or the reverse; or 0
    bool is_packed;
    double scale, offset;
    int marker_count;
    struct marker markers[];
};

static inline enum dtype source_stored_type(const struct source *source) {
    return source->encoding ? source->encoding->stored : source->type;
}

// Whether values that are not missing differ from the stored numbers.
static inline bool encoding_changes_values(const struct encoding *encoding) {
    return encoding && (encoding->is_packed || encoding->flipped_bits);
}

// A dataset, and the place of the messages about it.
struct encoded {
    const struct job_record *record;
    const char *name, *subject;
    const struct item *item;
    hid_t creation;
};

// Gives a source that has its stored type the encoding, if there is one, and the type of its decoded values.
// The caller frees the encoding, whatever this returns.
bool encoding_describe(const struct encoded *dataset, struct source *source);

// For a source of the virtual dataset `view`, which passes its stored numbers on as they are. The view takes
// over its markers, and must be packed as it is.
bool encoding_adopt(const struct encoded *dataset, const struct item *view, struct source *source);

// Whether NetCDF, and not the writer, chose the dataset's fill value, and it cannot serve as a marker.
bool fill_passes_for_data(const struct item *item, hid_t creation);

// Identifies the unlimited NetCDF dimension that is the item's first axis; or is 0.
uint64_t record_dimension_of(const struct item *item);

// NetCDF gives each dimension a dataset of its name, without values unless there is such a variable too.
bool is_bare_dimension(const struct item *item);
