#include "io/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct conversion conversion_for(const struct source *source, enum dtype wanted, bool finite) {
    struct conversion conversion = {
        .read = wanted, .wanted = wanted, .finite = finite && dtype_is_real(source->type)};
    if (dtype_is_real(source->type) && !dtype_is_real(wanted))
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
    enum { STRETCH = 1024 };
    while (count - first > STRETCH && is_all_finite(data + first * dtype_size(type), type, STRETCH))
        first += STRETCH;
    while (first < count && isfinite(load_real(data, type, first)))
        first++;
    return first;
}

static bool real_to_integer(void *element, struct phrase *why) {
    double real;
    memcpy(&real, element, sizeof real);
    int64_t integer = fabs(real) <= 0x1p53 ? (int64_t)real : 0;
    if ((double)integer == real) {
        memcpy(element, &integer, sizeof integer);
        return true;
    }
    if (isfinite(real) && fabs(real) > 0x1p53)
        *why = phrase_format("%.17g is past 2^53, where a float may have lost digits; save it as an integer",
                             real);
    else
        *why = phrase_format("%.17g is not a whole number; an integer is needed", real);
    return false;
}

static bool integer_to_real(void *element, bool is_signed, struct phrase *why) {
    uint64_t bits;
    memcpy(&bits, element, sizeof bits);
    bool negative = is_signed && (int64_t)bits < 0;
    uint64_t magnitude = negative ? 0 - bits : bits;
    double real = (double)magnitude;
    if (real == 0x1p64 || (uint64_t)real != magnitude) {
        *why = phrase_format("%s%" PRIu64 " would be rounded in float64; save it as a float if that is meant",
                             negative ? "-" : "", magnitude);
        return false;
    }
    real = negative ? -real : real;
    memcpy(element, &real, sizeof real);
    return true;
}

static bool convert_element(struct conversion conversion, void *element, struct phrase *why) {
    if (conversion.read == DTYPE_F64)
        return real_to_integer(element, why);
    if (conversion.wanted == DTYPE_F64)
        return integer_to_real(element, conversion.read == DTYPE_I64, why);
    uint64_t value = load_integer(element, DTYPE_U64, 0);
    if (value > INT64_MAX)
        *why = phrase_format("%" PRIu64 " is too large; an integer below 2^63 is needed", value);
    return value <= INT64_MAX;
}

int64_t convert_until_fault(struct conversion conversion, void *data, int64_t first, int64_t count,
                            struct phrase *why) {
    int64_t size = dtype_size(conversion.wanted);
    int64_t index = count;
    if (conversion.read != conversion.wanted) {
        for (index = first; index < count && convert_element(conversion, (char *)data + index * size, why);)
            index++;
    } else if (conversion.finite) {
        index = find_non_finite(data, conversion.wanted, first, count);
        if (index < count)
            *why = phrase_format("%s is not a finite number",
                                 isnan(load_real(data, conversion.wanted, index)) ? "NaN" : "Inf");
    }
    if (index < count)
        memset((char *)data + index * size, 0, (size_t)size);
    return index;
}
