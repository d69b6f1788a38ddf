// Turning numbers into the type that a kind computes in, without changing them. Whoever fetches them makes
// only the conversions that are always exact, into `read`. The rest are made, and checked, here.
#pragma once

#include "core/dtype.h"
#include "util/strbuf.h"

#include <math.h>
#include <string.h>

struct cast {
    enum dtype read, wanted; // of the same size
    bool finite;             // NaN and Inf are refused, and so is text that was no integer
};

// `wanted` is at least as wide as `given`, and is int64 if that is real and it is an integer type. Numbers
// that are to become complex are cast to the type of its parts, and the caller widens them afterwards.
static inline struct cast cast_for(enum dtype given, enum dtype wanted, bool finite) {
    if (dtype_is_words(wanted)) {
        struct cast marks = {wanted, wanted, true};
        return marks;
    }
    wanted = dtype_is_complex(given) ? wanted : dtype_of_part(wanted);
    struct cast cast = {wanted, wanted, finite && dtype_is_floating(given)};
    if (dtype_is_real(given) && !dtype_is_real(wanted))
        cast.read = DTYPE_F64;
    else if (dtype_size(given) == 8 && !dtype_is_complex(given))
        cast.read = given;
    return cast;
}

static inline bool cast_can_fail(struct cast cast) {
    return cast.finite || cast.read != cast.wanted;
}

// Complex numbers are only checked, part by part.
static inline struct cast cast_of_parts(struct cast cast) {
    struct cast parts = {dtype_of_part(cast.read), dtype_of_part(cast.wanted), cast.finite};
    return parts;
}

// In place, and not for complex numbers. It writes only if the two types differ, and the number survives.
SHARED_INLINE bool cast_element(struct cast cast, void *element) {
    if (dtype_size(cast.read) == 4) {
        float single;
        memcpy(&single, element, sizeof single);
        return !cast.finite || isfinite(single);
    }
    uint64_t bits;
    double real;
    memcpy(&bits, element, sizeof bits);
    memcpy(&real, element, sizeof real);
    if (cast.read == cast.wanted)
        return !cast.finite || isfinite(real);
    if (cast.read == DTYPE_F64) {
        int64_t integer = fabs(real) <= 0x1p53 ? (int64_t)real : 0;
        if ((double)integer == real)
            memcpy(element, &integer, sizeof integer);
        return (double)integer == real;
    }
    if (cast.wanted != DTYPE_F64)
        return bits <= INT64_MAX;
    bool negative = cast.read == DTYPE_I64 && (int64_t)bits < 0;
    uint64_t magnitude = negative ? 0 - bits : bits;
    real = (double)magnitude;
    if (real == 0x1p64 || (uint64_t)real != magnitude)
        return false;
    real = negative ? -real : real;
    memcpy(element, &real, sizeof real);
    return true;
}

// Casts data[first..count) on the host. Returns the index of the first element that fails, which it leaves as
// it is, or `count`.
C_LINKAGE int64_t cast_until_fault(struct cast cast, void *data, int64_t first, int64_t count);

// Turns the first `count` reals in `data`, of the type of the parts, into as many complex numbers.
C_LINKAGE void cast_widen_to_complex(void *data, enum dtype type, int64_t count);

// Why that element fails.
C_LINKAGE struct strbuf cast_explain(struct cast cast, const void *element);
