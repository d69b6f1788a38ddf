// The scan kernel, and the running totals that both back ends keep.
#pragma once

#include "core/dtype.h"
#include "util/sizes.h"

#include <math.h>

enum scan_op { SCAN_SUM, SCAN_PROD, SCAN_MIN, SCAN_MAX };

// Wide enough that error does not grow with length. A float32 sum is a double; a float64 sum is a double
// and its rounding error; a real product is a double and a power of two, so that a partial product cannot
// overflow when the prefix does not.
struct scan_total {
    union {
        double real;
        uint64_t integer;
    };
    double extra;
};

// Scans the middle axis of (outer, length, inner). The arrays are in back-end memory.
struct scan_call {
    enum dtype type; // float32, float64, int64 or uint64
    enum scan_op op;
    bool exclusive, reverse;
    int64_t outer, length, inner;
    const void *x;
    void *y;                        // as far past a multiple of 16 bytes as x is
    const struct scan_total *carry; // NULL, or where each line starts from, which needs outer = 1
    // NULL, or a flag on the host. By the stream's next `finish` it says whether any step of an integer sum
    // or product has wrapped, the last of an exclusive line included.
    bool *has_wrapped;

    bool skips_nan;
    // NULL, or ids of 4 or 8 bytes: one for each element, or for each row of a slab. A line starts afresh
    // where its id changes.
    const void *segments;
    int id_bytes;
    bool has_id_per_element;
    const uint64_t *carry_ids; // with a carry, each line's last id
};

SHARED_INLINE bool scan_uses_extra(enum dtype type, enum scan_op op) {
    return (type == DTYPE_F64 && op == SCAN_SUM) || (dtype_is_real(type) && op == SCAN_PROD);
}

SHARED_INLINE struct scan_total scan_identity(enum dtype type, enum scan_op op) {
    struct scan_total total;
    total.extra = 0;
    bool arithmetic = op == SCAN_SUM || op == SCAN_PROD;
    if (dtype_is_real(type))
        total.real = arithmetic       ? (double)(op == SCAN_PROD)
                     : op == SCAN_MIN ? (double)INFINITY
                                      : -(double)INFINITY;
    else if (arithmetic)
        total.integer = op == SCAN_PROD;
    else if (type == DTYPE_I64)
        total.integer = op == SCAN_MIN ? (uint64_t)INT64_MAX : (uint64_t)INT64_MIN;
    else
        total.integer = op == SCAN_MIN ? UINT64_MAX : 0;
    return total;
}

SHARED_INLINE struct scan_total scan_load(enum dtype type, const void *x, int64_t index) {
    struct scan_total total;
    total.extra = 0;
    if (dtype_is_real(type))
        total.real = load_real(x, type, index);
    else
        total.integer = ((const uint64_t *)x)[index];
    return total;
}

SHARED_RARE double scan_scaled(double value, double exponent) {
    return ldexp(value, (int)fmin(exponent, 4096.0));
}

SHARED_INLINE void scan_store(enum dtype type, enum scan_op op, void *y, int64_t index,
                              struct scan_total total) {
    if (!dtype_is_real(type)) {
        ((uint64_t *)y)[index] = total.integer;
        return;
    }
    double value = total.real;
    if (scan_uses_extra(type, op) && total.extra != 0 && isfinite(value))
        value = op == SCAN_SUM          ? value + total.extra
                : total.extra < -4096.0 ? value * 0
                                        : scan_scaled(value, total.extra);
    store_real(y, type, index, value);
}

SHARED_INLINE struct scan_total scan_add_with_error(struct scan_total a, struct scan_total b) {
    double sum = a.real + b.real;
    double b_part = sum - a.real;
    a.extra += b.extra + ((a.real - (sum - b_part)) + (b.real - b_part));
    a.real = sum;
    return a;
}

SHARED_RARE struct scan_total scan_multiply_by_parts(double a, double b) {
    int a_exponent = 0;
    int b_exponent = 0;
    struct scan_total product;
    product.real = isfinite(a) && isfinite(b) ? frexp(a, &a_exponent) * frexp(b, &b_exponent) : a * b;
    product.extra = a_exponent + b_exponent;
    return product;
}

SHARED_INLINE struct scan_total scan_multiply_in_range(struct scan_total a, struct scan_total b) {
    double product = a.real * b.real;
    a.extra += b.extra;
    if (!(fabs(product) > 1e-300 && fabs(product) < 1e300)) {
        struct scan_total parts = scan_multiply_by_parts(a.real, b.real);
        product = parts.real;
        a.extra += parts.extra;
    }
    a.real = product;
    return a;
}

SHARED_INLINE struct scan_total scan_combine(enum dtype type, enum scan_op op, struct scan_total a,
                                             struct scan_total b) {
    if (op == SCAN_MIN || op == SCAN_MAX) {
        if (dtype_is_real(type))
            return isnan(a.real) || (op == SCAN_MIN ? a.real <= b.real : a.real >= b.real) ? a : b;
        bool less = type == DTYPE_I64 ? (int64_t)a.integer < (int64_t)b.integer : a.integer < b.integer;
        return less == (op == SCAN_MIN) ? a : b;
    }
    if (scan_uses_extra(type, op))
        return op == SCAN_SUM ? scan_add_with_error(a, b) : scan_multiply_in_range(a, b);
    if (dtype_is_real(type))
        a.real += b.real;
    else
        a.integer = op == SCAN_SUM ? a.integer + b.integer : a.integer * b.integer;
    return a;
}

// The total to hand to the next piece. Folding the error back in keeps it small over any number of pieces.
SHARED_INLINE struct scan_total scan_carry(enum dtype type, enum scan_op op, struct scan_total total) {
    if (type != DTYPE_F64 || op != SCAN_SUM || !isfinite(total.real))
        return total;
    struct scan_total error = scan_load(type, &total.extra, 0);
    total.extra = 0;
    return scan_add_with_error(total, error);
}

SHARED_INLINE struct scan_total scan_take(enum dtype type, enum scan_op op, struct scan_total total,
                                          const void *x, int64_t index) {
    struct scan_total element = scan_load(type, x, index);
    if (scan_uses_extra(type, op))
        element.extra = -0.0; // which the compiler knows that it need not add
    return scan_combine(type, op, total, element);
}

SHARED_INLINE uint64_t scan_id(const struct scan_call *call, int64_t slab, int64_t row, int64_t col) {
    int64_t index = call->has_id_per_element ? (slab * call->length + row) * call->inner + col : row;
    return call->id_bytes == 4 ? ((const uint32_t *)call->segments)[index]
                               : ((const uint64_t *)call->segments)[index];
}

// The total that an element finds: its line's so far, unless its id differs from the one before.
SHARED_INLINE struct scan_total scan_arrive(enum dtype type, enum scan_op op, const struct scan_call *call,
                                            struct scan_total total, int64_t slab, int64_t row, int64_t col) {
    int64_t before = call->reverse ? row + 1 : row - 1;
    bool is_first = before < 0 || before == call->length;
    if (!call->segments || (is_first && !call->carry_ids))
        return total;
    uint64_t last = is_first ? call->carry_ids[col] : scan_id(call, slab, before, col);
    return scan_id(call, slab, row, col) == last ? total : scan_identity(type, op);
}

SHARED_INLINE bool scan_skips(enum dtype type, const struct scan_call *call, int64_t index) {
    return dtype_is_real(type) && call->skips_nan && isnan(load_real(call->x, type, index));
}

SHARED_INLINE bool scan_can_overflow(enum dtype type, enum scan_op op) {
    return !dtype_is_real(type) && (op == SCAN_SUM || op == SCAN_PROD);
}

// Whether scan_take would wrap. Totals are exact until that first happens in a line, in any order of summing.
SHARED_INLINE bool scan_overflows(enum dtype type, enum scan_op op, struct scan_total total, const void *x,
                                  int64_t index) {
    if (!scan_can_overflow(type, op))
        return false;
    uint64_t a = total.integer;
    uint64_t b = ((const uint64_t *)x)[index];
    if (op == SCAN_SUM)
        return type == DTYPE_I64 ? ((a ^ (a + b)) & (b ^ (a + b))) >> 63 : a + b < a;
#ifdef __CUDA_ARCH__
    return type == DTYPE_I64 ? __mul64hi((int64_t)a, (int64_t)b) != (int64_t)(a * b) >> 63
                             : __umul64hi(a, b) != 0;
#else
    int64_t signed_product;
    uint64_t product;
    return type == DTYPE_I64 ? __builtin_mul_overflow((int64_t)a, (int64_t)b, &signed_product)
                             : __builtin_mul_overflow(a, b, &product);
#endif
}
