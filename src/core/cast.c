#include "core/cast.h"

#include "core/big.h"

#include <inttypes.h>

enum { STRETCH = 1024 }; // of elements that are searched together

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

int64_t cast_until_fault(struct cast cast, void *data, int64_t first, int64_t count) {
    int parts = dtype_parts(cast.read);
    if (dtype_is_words(cast.read)) {
        while (first < count && !big_is_marked((char *)data + first * dtype_size(cast.read), cast.read))
            first++;
        return first;
    }
    if (cast.read == cast.wanted)
        return cast.finite
                   ? find_non_finite(data, dtype_of_part(cast.read), first * parts, count * parts) / parts
                   : count;
    while (first < count && cast_element(cast, (uint64_t *)data + first))
        first++;
    return first;
}

void cast_widen_to_complex(void *data, enum dtype type, int64_t count) {
    enum dtype part = dtype_of_part(type);
    for (int64_t i = count - 1; i >= 0; i--) {
        store_real(data, part, 2 * i, load_real(data, part, i));
        store_real(data, part, 2 * i + 1, 0);
    }
}

static struct strbuf explain_complex(enum dtype part, const void *element) {
    int bad = isfinite(load_real(element, part, 0)) ? 1 : 0;
    return strbuf_format("%s, its %s part, is not a finite number",
                         isnan(load_real(element, part, bad)) ? "NaN" : "Inf", bad ? "imaginary" : "real");
}

struct strbuf cast_explain(struct cast cast, const void *element) {
    if (dtype_is_words(cast.read))
        return big_explain_mark(element, cast.read);
    if (dtype_is_complex(cast.read))
        return explain_complex(dtype_of_part(cast.read), element);
    if (!dtype_is_real(cast.read)) {
        uint64_t bits = load_integer(element, cast.read, 0);
        bool negative = cast.read == DTYPE_I64 && (int64_t)bits < 0;
        return strbuf_format("%s%" PRIu64 " %s", negative ? "-" : "", negative ? 0 - bits : bits,
                             cast.wanted == DTYPE_F64
                                 ? "would be rounded in float64; save it as a float if that is meant"
                                 : "is too large; an integer below 2^63 is needed");
    }
    double real = load_real(element, cast.read, 0);
    if (dtype_is_real(cast.wanted))
        return strbuf_format("%s is not a finite number", isnan(real) ? "NaN" : "Inf");
    if (isnan(real))
        return strbuf_format("NaN marks a missing value; an integer is needed");
    if (isfinite(real) && fabs(real) > 0x1p53)
        return strbuf_format("%.17g is past 2^53, where a float may have lost digits; save it as an integer",
                             real);
    return strbuf_format("%.17g is not a whole number; an integer is needed", real);
}
