#include "io/problem/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { STRETCH = 1024 }; // of elements that are searched together

// The type of that size that holds the same sort of number.
static enum dtype resized(enum dtype type, int64_t size) {
    if (dtype_is_real(type))
        return size == 4 ? DTYPE_F32 : DTYPE_F64;
    if (dtype_is_signed_integer(type))
        return size == 4 ? DTYPE_I32 : DTYPE_I64;
    return size == 4 ? DTYPE_U32 : DTYPE_U64;
}

struct conversion conversion_for(const struct source *source, enum dtype wanted, bool finite) {
    struct conversion conversion = {wanted, wanted, finite && dtype_is_real(source->type), source->encoding,
                                    source->type};
    if (encoding_changes_values(source->encoding))
        conversion.read = resized(source->encoding->stored, dtype_size(wanted));
    else if (dtype_is_real(source->type) && !dtype_is_real(wanted))
        conversion.read = DTYPE_F64;
    else if (dtype_size(source->type) == 8)
        conversion.read = source->type;
    else if (source->bitfield && dtype_is_real(wanted))
        conversion.read = DTYPE_U64;
    return conversion;
}

// An exponent of all ones carries into the sign bit. Without an early exit, the loops are vectorized.
static bool is_all_finite(const char *data, enum dtype type, int64_t count) {
    uint32_t narrow_carries = 0;
    uint64_t wide_carries = 0;
    for (int64_t i = 0; i < (type == DTYPE_F32 ? count : 0); i++) {
        uint32_t bits;
        memcpy(&bits, data + 4 * i, sizeof bits);
        narrow_carries |= (bits & INT32_MAX) + ((uint32_t)1 << 23);
    }
    for (int64_t i = 0; i < (type == DTYPE_F64 ? count : 0); i++) {
        uint64_t bits;
        memcpy(&bits, data + 8 * i, sizeof bits);
        wide_carries |= (bits & INT64_MAX) + ((uint64_t)1 << 52);
    }
    return narrow_carries <= INT32_MAX && wide_carries <= INT64_MAX;
}

static int64_t find_non_finite(const char *data, enum dtype type, int64_t first, int64_t count) {
    while (count - first > STRETCH && is_all_finite(data + first * dtype_size(type), type, STRETCH))
        first += STRETCH;
    while (first < count && isfinite(load_real(data, type, first)))
        first++;
    return first;
}

static bool real_to_integer(void *element, struct strbuf *why) {
    double real;
    memcpy(&real, element, sizeof real);
    int64_t integer = fabs(real) <= 0x1p53 ? (int64_t)real : 0;
    if ((double)integer == real) {
        memcpy(element, &integer, sizeof integer);
        return true;
    }
    if (isnan(real))
        *why = strbuf_format("NaN marks a missing value; an integer is needed");
    else if (isfinite(real) && fabs(real) > 0x1p53)
        *why = strbuf_format("%.17g is past 2^53, where a float may have lost digits; save it as an integer",
                             real);
    else
        *why = strbuf_format("%.17g is not a whole number; an integer is needed", real);
    return false;
}

static bool integer_to_real(void *element, bool is_signed, struct strbuf *why) {
    uint64_t bits;
    memcpy(&bits, element, sizeof bits);
    bool negative = is_signed && (int64_t)bits < 0;
    uint64_t magnitude = negative ? 0 - bits : bits;
    double real = (double)magnitude;
    if (real == 0x1p64 || (uint64_t)real != magnitude) {
        *why = strbuf_format("%s%" PRIu64 " would be rounded in float64; save it as a float if that is meant",
                             negative ? "-" : "", magnitude);
        return false;
    }
    real = negative ? -real : real;
    memcpy(element, &real, sizeof real);
    return true;
}

static bool convert_element(struct conversion conversion, void *element, struct strbuf *why) {
    if (conversion.read == DTYPE_F64)
        return real_to_integer(element, why);
    if (conversion.wanted == DTYPE_F64)
        return integer_to_real(element, conversion.read == DTYPE_I64, why);
    uint64_t value = load_integer(element, DTYPE_U64, 0);
    if (value > INT64_MAX)
        *why = strbuf_format("%" PRIu64 " is too large; an integer below 2^63 is needed", value);
    return value <= INT64_MAX;
}

static int64_t convert_plain(struct conversion conversion, void *data, int64_t first, int64_t count,
                             struct strbuf *why) {
    int64_t size = dtype_size(conversion.wanted);
    int64_t index = count;
    if (conversion.read != conversion.wanted) {
        for (index = first; index < count && convert_element(conversion, (char *)data + index * size, why);)
            index++;
    } else if (conversion.finite) {
        index = find_non_finite(data, conversion.wanted, first, count);
        if (index < count)
            *why = strbuf_format("%s is not a finite number",
                                 isnan(load_real(data, conversion.wanted, index)) ? "NaN" : "Inf");
    }
    if (index < count)
        memset((char *)data + index * size, 0, (size_t)size);
    return index;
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
        if (has_bits(data, size, count, bits, ~((uint64_t)has_two_signs << (8 * size - 1))))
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
               convert_plain((struct conversion){conversion.wanted, conversion.wanted, true}, element, 0, 1,
                             why);
    bool is_rounded = fmax(fabs(stored), fmax(fabs(product), fabs(value))) >= (is_single ? 0x1p24 : 0x1p53);
    if (is_rounded)
        *why =
            strbuf_format("%.17g may have lost digits in being unpacked to float%d; save it as an integer, "
                          "without scale_factor and add_offset",
                          value, is_single ? 32 : 64);
    return !is_rounded && real_to_integer(element, why);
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
    return convert_plain(conversion, element, 0, 1, why) == 1;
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
        return convert_plain(conversion, data, first, count, why);
    for (int64_t end = first; first == end && first < count;) {
        end = min_size(first + STRETCH, count);
        bool is_plain = !encoding_changes_values(conversion.encoding) &&
                        !has_marker(conversion.encoding, conversion.read,
                                    (char *)data + first * dtype_size(conversion.read), end - first);
        first = is_plain ? convert_plain(conversion, data, first, end, why)
                         : decode(conversion, data, first, end, why);
    }
    return first;
}
