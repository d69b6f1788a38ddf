// Scans. A thread owns a bundle of neighbouring lines and walks along them, so the order of the sums does
// not depend on the number of threads.
#include "cpu/kernels.h"

enum { BUNDLE = 256 };

SHARED_INLINE struct scan_total step(enum dtype type, enum scan_op op, bool exclusive,
                                     struct scan_total total, const void *x, void *y, int64_t index,
                                     uint64_t *wraps) {
    *wraps |= scan_overflows(type, op, total, x, index);
    struct scan_total next = scan_take(type, op, total, x, index);
    scan_store(type, op, y, index, exclusive ? total : next);
    return next;
}

// Inlined with constant `type` and `op`, which leaves one plain loop per pair. Returns whether a step
// wrapped.
SHARED_INLINE bool walk(enum dtype type, enum scan_op op, const struct scan_call *call, int64_t slab,
                        int64_t col, int64_t cols) {
    struct scan_total totals[BUNDLE];
    const void *x = call->x;
    void *y = call->y;
    bool exclusive = call->exclusive;
    uint64_t wraps = 0; // as wide as an element, to suit vectors
    int64_t stride = call->reverse ? -call->inner : call->inner;
    int64_t index = (slab * call->length + (call->reverse ? call->length - 1 : 0)) * call->inner + col;
    for (int64_t j = 0; j < cols; j++)
        totals[j] = call->carry ? call->carry[col + j] : scan_identity(type, op);
    if (cols == 1) { // so that the total stays in registers
        struct scan_total total = totals[0];
        for (int64_t left = call->length; left > 0; left--, index += stride)
            total = step(type, op, exclusive, total, x, y, index, &wraps);
    } else {
        for (int64_t left = call->length; left > 0; left--, index += stride)
            for (int64_t j = 0; j < cols; j++)
                totals[j] = step(type, op, exclusive, totals[j], x, y, index + j, &wraps);
    }
    return wraps;
}

SHARED_INLINE bool walk_type(enum dtype type, const struct scan_call *call, int64_t slab, int64_t col,
                             int64_t cols) {
    if (call->op == SCAN_SUM)
        return walk(type, SCAN_SUM, call, slab, col, cols);
    if (call->op == SCAN_PROD)
        return walk(type, SCAN_PROD, call, slab, col, cols);
    if (call->op == SCAN_MIN)
        return walk(type, SCAN_MIN, call, slab, col, cols);
    return walk(type, SCAN_MAX, call, slab, col, cols);
}

VECTORIZED static bool walk_bundle(const struct scan_call *call, int64_t slab, int64_t col) {
    int64_t cols = min_size(BUNDLE, call->inner - col);
    if (call->type == DTYPE_F32)
        return walk_type(DTYPE_F32, call, slab, col, cols);
    if (call->type == DTYPE_F64)
        return walk_type(DTYPE_F64, call, slab, col, cols);
    if (call->type == DTYPE_I64)
        return walk_type(DTYPE_I64, call, slab, col, cols);
    return walk_type(DTYPE_U64, call, slab, col, cols);
}

void cpu_scan(struct backend *backend, const struct scan_call *call) {
    if (backend_failed(backend))
        return;
    int64_t bundles = ceil_div(call->inner, BUNDLE);
    bool has_wrapped = false;
#pragma omp parallel for num_threads(threads_for(backend, call->outer * call->length * call->inner))         \
    reduction(|                                                                                              \
              : has_wrapped)
    for (int64_t i = 0; i < call->outer * bundles; i++)
        has_wrapped |= walk_bundle(call, i / bundles, i % bundles * BUNDLE);
    if (call->has_wrapped)
        *call->has_wrapped = has_wrapped;
}
