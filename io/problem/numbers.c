#include "io/problem/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { STRETCH = 1024 }; // of elements that are searched together

// The type of that size that holds the same sort of number.
static enum dtype resized(enum dtype type, int64_t size) {
    return dtype_holding((struct number_type){number_type_of(type).sort, (int)size});
}

struct conversion conversion_for(const struct source *source, enum dtype wanted, bool finite) {
    struct cast cast = cast_for(source->type, wanted, finite);
    struct conversion conversion = {cast.read, cast.wanted, cast.finite, source->encoding, source->type};
    if (encoding_changes_values(source->encoding))
        conversion.read = resized(source->encoding->stored, dtype_size(cast.wanted));
    else if (source->bitfield && dtype_is_real(cast.wanted))
        conversion.read = DTYPE_U64;
    return conversion;
}

static int64_t convert_plain(struct cast cast, void *data, int64_t first, int64_t count, struct strbuf *why) {
    int64_t index = cast_until_fault(cast, data, first, count);
    if (index < count) {
        char *element = (char *)data + index * dtype_size(cast.wanted);
        *why = cast_explain(cast, element);
        memset(element, 0, (size_t)dtype_size(cast.wanted));
    }
    return index;
}

static struct cast cast_of(struct conversion conversion) {
    return (struct cast){conversion.read, conversion.wanted, conversion.finite};
}

// Without an early exit, or a comparison of 64 bits, the loops are vectorized on any CPU.
static bool has_bits(const char *data, int64_t size, int64_t count, uint64_t bits, uint64_t compared) {
    uint32_t narrow_found = 0;
    uint64_t wide_found = 0;
    for (int64_t i = 0; i < (size == 4 ? count : 0); i++) {
        uint32_t element;
        memcpy(&element, data + 4 * i, sizeof element);
        narrow_found |= ((element ^ (uint32_t)bits) & (uint32_t)compared) == 0;
    }
    for (int64_t i = 0; i < (size == 8 ? count : 0); i++) {
        uint64_t element;
        memcpy(&element, data + 8 * i, sizeof element);
        uint64_t difference = (element ^ bits) & compared;
        wide_found |= (difference - 1) & ~difference; // has its top bit only if there is none
    }
    return narrow_found || wide_found > INT64_MAX;
}

bool has_marker(const struct encoding *encoding, enum dtype type, const void *data, int64_t count) {
    int64_t size = dtype_size(type);
    for (int i = 0; encoding && i < encoding->marker_count; i++) {
        struct marker marker = encoding->markers[i];
        uint64_t bits = marker.integer;
        uint32_t narrow_bits = 0;
        if (type == DTYPE_F64)
            memcpy(&bits, &marker.real, sizeof bits);
        if (type == DTYPE_F32) {
            memcpy(&narrow_bits, &(float){(float)marker.real}, sizeof narrow_bits);
            bits = narrow_bits;
        }
        bool has_two_signs = dtype_is_real(type) && marker.real == 0;
        if (has_bits(data, size, count, bits, ~((uint64_t)has_two_signs << (size == 4 ? 31 : 63))))
            return true;
    }
    return false;
}

static bool is_missing(struct conversion conversion, const void *element) {
    const struct encoding *encoding = conversion.encoding;
    bool is_real = dtype_is_real(conversion.read);
    for (int i = 0; i < encoding->marker_count; i++)
        if (is_real ? load_real(element, conversion.read, 0) == encoding->markers[i].real
                    : load_integer(element, conversion.read, 0) == encoding->markers[i].integer)
            return true;
    return false;
}

static int128 integer_at(const void *element, enum dtype type, int flipped_bits) {
    uint64_t bits = load_integer(element, type, 0);
    int unused = flipped_bits ? 64 - flipped_bits : 0;
    bool is_signed = dtype_is_signed_integer(type) != (flipped_bits > 0);
    return is_signed ? (int128)((int64_t)(bits << unused) >> unused) : (int128)(bits << unused >> unused);
}

static bool leave_missing(struct conversion conversion, void *element, struct strbuf *why) {
    if (dtype_is_real(conversion.decoded) && dtype_is_real(conversion.wanted) && !conversion.finite) {
        store_real(element, conversion.wanted, 0, NAN);
        return true;
    }
    struct strbuf marker =
        dtype_is_real(conversion.read)
            ? strbuf_format("%.10g", load_real(element, conversion.read, 0))
            : strbuf_format(dtype_is_signed_integer(conversion.read) ? "%" PRId64 : "%" PRIu64,
                            load_integer(element, conversion.read, 0));
    *why = strbuf_format("%s marks a missing value; %s is needed", marker.text,
                         dtype_is_real(conversion.wanted) ? "a number" : "an integer");
    return false;
}

static bool is_small_integer(double value) {
    return fabs(value) < 0x1p53 && (double)(int64_t)value == value;
}

// With a whole scale and offset, integers need not pass through a float.
static bool unpack_exactly(const struct encoding *encoding, int128 stored, void *element,
                           struct strbuf *why) {
    int128 value = stored * (int64_t)encoding->scale + (int64_t)encoding->offset;
    store_integer(element, DTYPE_I64, 0, (uint64_t)value);
    if (value != (int64_t)value)
        *why =
            strbuf_format("%.17g, as unpacked, is too large; an integer below 2^63 is needed", (double)value);
    return value == (int64_t)value;
}

// Rounds after each step, as NumPy does.
static bool unpack(struct conversion conversion, void *element, struct strbuf *why) {
    const struct encoding *encoding = conversion.encoding;
    bool is_real = dtype_is_real(conversion.read);
    bool is_single = conversion.decoded == DTYPE_F32;
    int128 integer = is_real ? 0 : integer_at(element, conversion.read, encoding->flipped_bits);
    if (!is_real && !dtype_is_real(conversion.wanted) && is_small_integer(encoding->scale) &&
        is_small_integer(encoding->offset))
        return unpack_exactly(encoding, integer, element, why);
    double stored = is_real               ? load_real(element, conversion.read, 0)
                    : integer > INT64_MAX ? (double)(uint64_t)integer
                                          : (double)(int64_t)integer;
    double product = is_single ? (double)((float)stored * (float)encoding->scale) : stored * encoding->scale;
    double value =
        is_single ? (double)((float)product + (float)encoding->offset) : product + encoding->offset;
    store_real(element, resized(DTYPE_F64, dtype_size(conversion.wanted)), 0, value);
    if (dtype_is_real(conversion.wanted))
        return !conversion.finite || isfinite(value) ||
               convert_plain((struct cast){conversion.wanted, conversion.wanted, true}, element, 0, 1, why);
    bool is_rounded = fmax(fabs(stored), fmax(fabs(product), fabs(value))) >= (is_single ? 0x1p24 : 0x1p53);
    if (is_rounded)
        *why =
            strbuf_format("%.17g may have lost digits in being unpacked to float%d; save it as an integer, "
                          "without scale_factor and add_offset",
                          value, is_single ? 32 : 64);
    return !is_rounded && convert_plain((struct cast){DTYPE_F64, DTYPE_I64}, element, 0, 1, why) == 1;
}

static bool decode_element(struct conversion conversion, void *element, struct strbuf *why) {
    const struct encoding *encoding = conversion.encoding;
    if (is_missing(conversion, element))
        return leave_missing(conversion, element, why);
    if (encoding->is_packed)
        return unpack(conversion, element, why);
    if (encoding->flipped_bits) {
        store_integer(element, conversion.read, 0,
                      (uint64_t)integer_at(element, conversion.read, encoding->flipped_bits));
        conversion.read = resized(conversion.decoded, dtype_size(conversion.read));
    }
    return convert_plain(cast_of(conversion), element, 0, 1, why) == 1;
}

static int64_t decode(struct conversion conversion, char *data, int64_t first, int64_t count,
                      struct strbuf *why) {
    int64_t size = dtype_size(conversion.wanted);
    while (first < count && decode_element(conversion, data + first * size, why))
        first++;
    if (first < count)
        memset(data + first * size, 0, (size_t)size);
    return first;
}

int64_t convert_until_fault(struct conversion conversion, void *data, int64_t first, int64_t count,
                            struct strbuf *why) {
    if (!conversion.encoding)
        return convert_plain(cast_of(conversion), data, first, count, why);
    for (int64_t end = first; first == end && first < count;) {
        end = min_size(first + STRETCH, count);
        bool is_plain = !encoding_changes_values(conversion.encoding) &&
                        !has_marker(conversion.encoding, conversion.read,
                                    (char *)data + first * dtype_size(conversion.read), end - first);
        first = is_plain ? convert_plain(cast_of(conversion), data, first, end, why)
                         : decode(conversion, data, first, end, why);
    }
    return first;
}

bool read_converted(const struct item *item, struct conversion conversion, struct range range, int filler,
                    char *values) {
    if (!item_read_run(item, conversion.read, range.first, range.count, values))
        return false;
    struct strbuf unused;
    for (int64_t i = 0; (i = convert_until_fault(conversion, values, i, range.count, &unused)) < range.count;
         i++)
        memset(values + i * (int64_t)sizeof(uint64_t), filler, sizeof(uint64_t));
    return true;
}
