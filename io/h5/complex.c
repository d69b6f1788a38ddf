#include "io/h5/complex.h"

#include <string.h>
#include <strings.h>

// h5py and HDF5.jl; MATLAB and Octave; JLD2.
static const char *const part_names[][2] = {{"r", "i"}, {"real", "imag"}, {"re", "im"}};

hid_t hdf_complex_type(enum dtype type) {
    static hid_t made[2];
    hid_t *pair = &made[type == DTYPE_C128];
    if (*pair <= 0) {
        hid_t part = hdf_native_type(dtype_of_part(type));
        *pair = H5Tcreate(H5T_COMPOUND, (size_t)dtype_size(type));
        H5Tinsert(*pair, part_names[0][0], 0, part);
        H5Tinsert(*pair, part_names[0][1], H5Tget_size(part), part);
    }
    return *pair;
}

static bool is_named(hid_t type, unsigned member, const char *wanted) {
    char *name = H5Tget_member_name(type, member);
    bool is_same = name && strcasecmp(name, wanted) == 0;
    H5free_memory(name);
    return is_same;
}

// Which member is the real part; or -1, if the two are not named as parts.
static int real_member(hid_t type) {
    for (int names = 0; names < COUNT_OF(part_names); names++)
        for (unsigned member = 0; member < 2; member++)
            if (is_named(type, member, part_names[names][0]) &&
                is_named(type, 1 - member, part_names[names][1]))
                return (int)member;
    return -1;
}

// The type of both parts, which the caller closes; or negative if it is not complex.
static hid_t open_part(hid_t type, bool *is_reversed) {
    *is_reversed = false;
#if H5_VERSION_GE(2, 0, 0)
    if (H5Tget_class(type) == H5T_COMPLEX)
        return H5Tget_super(type);
#endif
    int real = H5Tget_class(type) == H5T_COMPOUND && H5Tget_nmembers(type) == 2 ? real_member(type) : -1;
    if (real < 0)
        return H5I_INVALID_HID;
    *is_reversed = H5Tget_member_offset(type, (unsigned)real) > 0;
    hid_t part = H5Tget_member_type(type, 0);
    hid_t other = H5Tget_member_type(type, 1);
    bool is_pair = H5Tget_class(part) == H5T_FLOAT && H5Tequal(part, other) > 0 &&
                   H5Tget_size(type) == 2 * H5Tget_size(part);
    H5Tclose(other);
    if (!is_pair)
        H5Tclose(part);
    return is_pair ? part : H5I_INVALID_HID;
}

struct complex_form complex_form_of(hid_t type) {
    struct complex_form form = {0};
    hid_t part = open_part(type, &form.is_reversed);
    if (part < 0)
        return (struct complex_form){0};
    form.is_complex = true;
    H5Tclose(part);
    return form;
}

bool complex_types_match(hid_t type, hid_t other) {
    bool match = complex_form_of(other).is_complex && H5Tget_class(type) == H5Tget_class(other);
    for (unsigned member = 0; match && H5Tget_class(type) == H5T_COMPOUND && member < 2; member++) {
        char *name = H5Tget_member_name(type, member);
        match = name && H5Tget_member_index(other, name) >= 0;
        H5free_memory(name);
    }
    return match;
}

static void swap_parts(char *data, size_t part_bytes, int64_t count) {
    for (int64_t i = 0; i < count; i++, data += 2 * part_bytes) {
        double first;
        memcpy(&first, data, part_bytes);
        memcpy(data, data + part_bytes, part_bytes);
        memcpy(data + part_bytes, &first, part_bytes);
    }
}

// HDF5 would convert records too, but slowly, and only between members of the same names.
bool complex_from_stored(hid_t stored, enum dtype type, int64_t count, void *data) {
    bool is_reversed;
    hid_t part = open_part(stored, &is_reversed);
    if (part < 0)
        return false;
    hid_t wanted = hdf_native_type(dtype_of_part(type));
    bool converted = count == 0 || H5Tconvert(part, wanted, 2 * (size_t)count, data, NULL, H5P_DEFAULT) >= 0;
    if (is_reversed)
        swap_parts(data, H5Tget_size(wanted), count);
    H5Tclose(part);
    return converted;
}
