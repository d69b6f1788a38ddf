#include "io/problem/encoding.h"

#include "io/h5/complex.h"
#include "io/problem/options.h"
#include "util/hash.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_MARKERS = 256 }; // each value is compared with all of them

static bool is_real(hid_t type) {
    return H5Tget_class(type) == H5T_FLOAT;
}

static bool is_signed(hid_t type) {
    return H5Tget_sign(type) == H5T_SGN_2;
}

static bool is_number(hid_t type) {
    return is_real(type) || H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_ENUM;
}

// An attribute's numbers. A long double holds every 64-bit integer.
struct numbers {
    int count;
    bool is_float32;
    long double values[MOST_MARKERS];
};

static bool read_numbers(const struct encoded *dataset, const char *name, int most, struct numbers *numbers) {
    numbers->count = 0;
    numbers->is_float32 = false;
    htri_t exists = H5Aexists(dataset->item->id, name);
    if (exists == 0)
        return true;
    struct item item;
    if (exists < 0 || !item_open(&item, dataset->item->id, name, true))
        return job_objection(dataset->record, dataset->name, "%shas an attribute that %s", dataset->subject,
                             hdf_unreadable().text);
    bool read = item.elements == 0 || (is_number(item.type) && item.elements <= most &&
                                       item_read_all(&item, H5T_NATIVE_LDOUBLE, numbers->values));
    read = read && (most > 1 || item.elements == 0 || isfinite(numbers->values[0]));
    numbers->count = read ? (int)item.elements : 0;
    numbers->is_float32 = numbers->count > 0 && is_real(item.type) && H5Tget_size(item.type) <= 4;
    item_close(&item);
    return read || job_objection(dataset->record, dataset->name,
                                 "%shas an attribute %s that is not %s; correct it, or rename it user_%s if "
                                 "it is only a label",
                                 dataset->subject, name,
                                 most > 1 ? strbuf_format("a number, or up to %d of them", most).text
                                          : "one finite number",
                                 name);
}

static int flipped_bits_of(const struct item *item) {
    char *text = H5Tget_class(item->type) == H5T_INTEGER ? text_of(item->id, "_Unsigned", true) : NULL;
    bool is_flipped = text && strcasecmp(text, is_signed(item->type) ? "true" : "false") == 0;
    free(text);
    return is_flipped ? 8 * (int)H5Tget_size(item->type) : 0;
}

// The float type is the one that xarray chooses, but never narrower than what is stored.
static bool read_packing(const struct encoded *dataset, struct encoding *encoding, enum dtype *type) {
    struct numbers scale;
    struct numbers offset;
    if (!read_numbers(dataset, "scale_factor", 1, &scale) || !read_numbers(dataset, "add_offset", 1, &offset))
        return false;
    hid_t stored = dataset->item->type;
    encoding->flipped_bits = flipped_bits_of(dataset->item);
    encoding->is_packed = scale.count || offset.count;
    encoding->scale = scale.count ? (double)scale.values[0] : 1;
    encoding->offset = offset.count ? (double)offset.values[0] : -0.0; // which changes no bit
    size_t size = H5Tget_size(stored);
    bool is_single = scale.is_float32 && size <= 4 &&
                     (!offset.count || (offset.is_float32 && (size < 4 || is_real(stored))));
    if (encoding->is_packed)
        *type = is_single ? DTYPE_F32 : DTYPE_F64;
    else if (encoding->flipped_bits)
        *type = is_signed(stored) ? (size <= 4 ? DTYPE_U32 : DTYPE_U64) : (size <= 4 ? DTYPE_I32 : DTYPE_I64);
    return true;
}

// What NetCDF fills a variable of that type with, unless it is told otherwise.
static long double netcdf_default_fill(hid_t type) {
    int bits = 8 * (int)H5Tget_size(type);
    if (H5Tget_class(type) != H5T_INTEGER)
        return is_real(type) && bits >= 32 ? 0x1.ep122L : NAN;
    return is_signed(type) ? (bits < 64 ? 1 : 2) - ldexpl(1, bits - 1)
                           : ldexpl(1, bits) - (bits < 64 ? 1 : 2);
}

static bool is_netcdf(const struct item *item) {
    return H5Aexists(item->id, "_Netcdf4Coordinates") > 0 ||
           H5Aexists_by_name(item->id, "/", "_NCProperties", H5P_DEFAULT) > 0;
}

// Other writers too might choose all ones or a byte, and mean it as a value.
static bool has_netcdf_default_fill(const struct item *item, hid_t creation) {
    H5D_fill_value_t state = H5D_FILL_VALUE_DEFAULT;
    long double fill = 0;
    H5Pfill_value_defined(creation, &state);
    if (state != H5D_FILL_VALUE_USER_DEFINED || !is_number(item->type) ||
        H5Pget_fill_value(creation, H5T_NATIVE_LDOUBLE, &fill) < 0 || fill != netcdf_default_fill(item->type))
        return false;
    size_t size = H5Tget_size(item->type);
    return is_real(item->type) || size == 8 || (size > 1 && is_signed(item->type)) || is_netcdf(item);
}

// NetCDF itself takes every byte for data, and flipped, the default lies in the middle of the range.
static bool can_spare_default_fill(const struct item *item) {
    return H5Tget_size(item->type) > 1 && !flipped_bits_of(item);
}

static bool names_its_fill(const struct item *item) {
    return H5Aexists(item->id, "_FillValue") > 0;
}

bool fill_passes_for_data(const struct item *item, hid_t creation) {
    return has_netcdf_default_fill(item, creation) && !can_spare_default_fill(item) && !names_its_fill(item);
}

// A variable that NetCDF was told not to fill still gets the default where its writer masked a value.
static bool default_fill_is_marker(const struct item *item, hid_t creation) {
    H5D_fill_time_t time = H5D_FILL_TIME_IFSET;
    H5Pget_fill_time(creation, &time);
    bool is_unfilled = time == H5D_FILL_TIME_NEVER && H5Aexists(item->id, "_Netcdf4Coordinates") > 0;
    return (is_unfilled ? !names_its_fill(item) : has_netcdf_default_fill(item, creation)) &&
           can_spare_default_fill(item);
}

// The number that a dataset of that type would hold for the value, or NaN if there is none.
static long double as_stored(hid_t type, int flipped_bits, long double value) {
    if (is_real(type)) {
        long double rounded[2] = {value}; // with room for any float
        if (H5Tget_size(type) > sizeof rounded ||
            H5Tconvert(H5T_NATIVE_LDOUBLE, type, 1, rounded, NULL, H5P_DEFAULT) < 0 ||
            H5Tconvert(type, H5T_NATIVE_LDOUBLE, 1, rounded, NULL, H5P_DEFAULT) < 0)
            return NAN;
        return *rounded == value || fabsl(*rounded - value) < fabsl(value) / 512 ? *rounded : NAN;
    }
    long double span = ldexpl(1, 8 * (int)H5Tget_size(type));
    long double least = is_signed(type) ? -span / 2 : 0;
    if (flipped_bits && value >= -span / 2 && value < span) // it may be given with either sign
        value += value < least ? span : value >= least + span ? -span : 0;
    return value == floorl(value) && value >= least && value < least + span ? value : NAN;
}

// Gives the source that encoding, with room for its markers. Returns NULL after saying why it cannot.
static struct encoding *keep_encoding(const struct encoded *dataset, struct source *source,
                                      const struct encoding *encoding) {
    struct encoding *kept =
        realloc(source->encoding, sizeof *kept + (size_t)encoding->marker_count * sizeof *kept->markers);
    if (!kept) {
        job_error(dataset->record, dataset->name, "out of memory");
        return NULL;
    }
    *kept = *encoding;
    return source->encoding = kept;
}

static bool add_marker(const struct encoded *dataset, const struct item *view, struct source *source,
                       long double value) {
    struct encoding encoding =
        source->encoding ? *source->encoding : (struct encoding){source->type, .scale = 1};
    value = as_stored(view->type, encoding.flipped_bits,
                      as_stored(dataset->item->type, encoding.flipped_bits, value));
    if (isnan(value))
        return true;
    struct marker marker = {(double)value};
    if (!is_real(view->type))
        marker.integer = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    for (int i = 0; i < encoding.marker_count; i++)
        if (source->encoding->markers[i].real == marker.real &&
            source->encoding->markers[i].integer == marker.integer)
            return true;
    encoding.marker_count++;
    struct encoding *kept = keep_encoding(dataset, source, &encoding);
    if (kept)
        kept->markers[kept->marker_count - 1] = marker;
    return kept != NULL;
}

static bool read_markers(const struct encoded *dataset, const struct item *view, struct source *source) {
    static const char *const names[] = {"_FillValue", "missing_value"};
    for (int name = 0; name < COUNT_OF(names); name++) {
        struct numbers markers;
        if (!read_numbers(dataset, names[name], MOST_MARKERS, &markers))
            return false;
        for (int i = 0; i < markers.count; i++)
            if (!add_marker(dataset, view, source, markers.values[i]))
                return false;
    }
    return !default_fill_is_marker(dataset->item, dataset->creation) ||
           add_marker(dataset, view, source, netcdf_default_fill(dataset->item->type));
}

// The conventions do not say what these mean for complex numbers, or for packed bits.
static bool is_unencoded(const struct encoded *dataset, const struct source *source) {
    static const char *const names[] = {"scale_factor", "add_offset", "_FillValue", "missing_value"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (H5Aexists(dataset->item->id, names[i]) > 0)
            return job_objection(dataset->record, dataset->name,
                                 "%sholds %s, to which its attribute %s cannot be applied; save "
                                 "them decoded, or rename it user_%s if it is only a label",
                                 dataset->subject,
                                 source->type == DTYPE_U8 ? "packed bits" : "complex numbers", names[i],
                                 names[i]);
    return true;
}

bool encoding_describe(const struct encoded *dataset, struct source *source) {
    struct encoding encoding = {source->type};
    if (dtype_is_complex(source->type) || source->type == DTYPE_U8)
        return is_unencoded(dataset, source);
    if (!is_number(dataset->item->type))
        return true;
    if (!read_packing(dataset, &encoding, &source->type))
        return false;
    source->half_precision &= !encoding.is_packed;
    return (!encoding_changes_values(&encoding) || keep_encoding(dataset, source, &encoding)) &&
           read_markers(dataset, dataset->item, source);
}

bool encoding_adopt(const struct encoded *dataset, const struct item *view, struct source *source) {
    struct encoding own = {0};
    struct encoding views = source->encoding ? *source->encoding : (struct encoding){.scale = 1};
    if (source->type == DTYPE_U8)
        return is_unencoded(dataset, source);
    if (dtype_is_complex(source->type))
        return complex_types_match(view->type, dataset->item->type)
                   ? is_unencoded(dataset, source)
                   : job_objection(
                         dataset->record, dataset->name,
                         "%sdoes not hold complex numbers with parts of the same names; give both one type",
                         dataset->subject);
    if (!is_number(dataset->item->type) || !is_number(view->type))
        return true;
    if (!read_packing(dataset, &own, &(enum dtype){0}))
        return false;
    bool is_alike = (!own.is_packed ||
                     ((float)own.scale == (float)views.scale && (float)own.offset == (float)views.offset)) &&
                    (!own.flipped_bits || own.flipped_bits == views.flipped_bits);
    if (!is_alike)
        return job_objection(dataset->record, dataset->name,
                             "%shas another scale_factor, add_offset or _Unsigned; give the virtual dataset "
                             "the same, or unpack its sources",
                             dataset->subject);
    return read_markers(dataset, view, source);
}

uint64_t record_dimension_of(const struct item *item) {
    hsize_t limits[MAX_AXES] = {0};
    struct item dimensions;
    if (!item_is_plain(item))
        H5Sget_simple_extent_dims(item->space, NULL, limits);
    if (limits[0] != H5S_UNLIMITED || !item_open(&dimensions, item->id, "_Netcdf4Coordinates", true))
        return 0;
    int64_t number = 0;
    bool read = dimensions.elements == item->axes && item_read_run(&dimensions, DTYPE_I64, 0, 1, &number);
    item_close(&dimensions);
    char file[PATH_MAX] = "";
    H5Fget_name(item->id, file, sizeof file);
    return read ? hash_number(hash_text((struct hash){0}, file), number).low : 0;
}

bool is_bare_dimension(const struct item *item) {
    char *name = text_of(item->id, "NAME", true);
    bool is_bare = name && strstr(name, "netCDF dimension but not a netCDF variable");
    free(name);
    return is_bare;
}
