// Scans. A thread owns a bundle of neighbouring lines and walks along them, so the order of the sums does
// not depend on the number of threads.
#include "cpu/kernels.h"

enum { BUNDLE = 256 };

SHARED_INLINE struct scan_total step(enum dtype type, enum scan_op op, bool exclusive,
                                     struct scan_total total, const void *x, void *y, int64_t index) {
    struct scan_total next = scan_take(type, op, total, x, index);
    scan_store(type, op, y, index, exclusive ? total : next);
    return next;
}

SHARED_INLINE struct scan_total start_of(enum dtype type, enum scan_op op, const struct scan_call *call,
                                         int64_t col) {
    return call->carry ? call->carry[col] : scan_identity(type, op);
}

// As scan_overflows, by the processor's own flag. That is free for one line, but does not suit vectors.
SHARED_INLINE bool take_overflows(enum dtype type, enum scan_op op, uint64_t *total, uint64_t x) {
    if (type == DTYPE_U64)
        return op == SCAN_SUM ? __builtin_add_overflow(*total, x, total)
                              : __builtin_mul_overflow(*total, x, total);
    return op == SCAN_SUM ? __builtin_add_overflow((int64_t)*total, (int64_t)x, (int64_t *)total)
                          : __builtin_mul_overflow((int64_t)*total, (int64_t)x, (int64_t *)total);
}

// The total stays in registers. Returns whether a step wrapped, after which it no longer looks.
SHARED_INLINE bool walk_stretch(enum dtype type, enum scan_op op, bool exclusive,
                                const struct scan_call *call, struct scan_total *so_far, int64_t index,
                                int64_t end, int64_t stride) {
    struct scan_total total = *so_far;
    const void *x = call->x;
    void *y = call->y;
    for (; scan_can_overflow(type, op) && index != end; index += stride) {
        struct scan_total next = total;
        if (take_overflows(type, op, &next.integer, scan_load(type, x, index).integer))
            break;
        scan_store(type, op, y, index, exclusive ? total : next);
        total = next;
    }
    bool has_wrapped = scan_can_overflow(type, op) && index != end;
    for (; index != end; index += stride)
        total = step(type, op, exclusive, total, x, y, index);
    *so_far = total;
    return has_wrapped;
}

SHARED_INLINE bool walk_line(enum dtype type, enum scan_op op, bool exclusive, const struct scan_call *call,
                             struct tile line, int64_t stride, struct deadline *deadline) {
    struct scan_total total = start_of(type, op, call, line.col);
    int64_t index = line.row * call->inner + line.col;
    bool has_wrapped = false;
    for (int64_t left = line.rows; left > 0; left -= UNPOLLED_ELEMENTS) {
        int64_t end = index + min_size(left, UNPOLLED_ELEMENTS) * stride;
        has_wrapped |= walk_stretch(type, op, exclusive, call, &total, index, end, stride);
        index = end;
        if (left > UNPOLLED_ELEMENTS && deadline_has_passed(deadline))
            break;
    }
    return has_wrapped;
}

// The two parts of the totals lie apart, to suit vectors. Returns whether a step wrapped.
SHARED_INLINE bool walk_lines(enum dtype type, enum scan_op op, bool exclusive, const struct scan_call *call,
                              struct tile lines, int64_t stride, struct deadline *deadline) {
    const void *x = call->x;
    void *y = call->y;
    uint64_t words[BUNDLE];
    double extras[BUNDLE];
    uint64_t wraps = 0;
    for (int64_t j = 0; j < lines.cols; j++) {
        words[j] = start_of(type, op, call, lines.col + j).integer;
        extras[j] = start_of(type, op, call, lines.col + j).extra;
    }
    int64_t index = lines.row * call->inner + lines.col;
    for (int64_t left = lines.rows;
         left > 0 && (left % (UNPOLLED_ELEMENTS / BUNDLE) || !deadline_has_passed(deadline));
         left--, index += stride)
#pragma GCC ivdep
        for (int64_t j = 0; j < lines.cols; j++) {
            struct scan_total total = {.integer = words[j],
                                       .extra = scan_uses_extra(type, op) ? extras[j] : 0};
            wraps |= scan_overflows(type, op, total, x, index + j);
            total = step(type, op, exclusive, total, x, y, index + j);
            words[j] = total.integer;
            if (scan_uses_extra(type, op))
                extras[j] = total.extra;
        }
    return wraps;
}

// For any call, and so slower than those.
SHARED_INLINE bool walk_segments(enum dtype type, enum scan_op op, const struct scan_call *given,
                                 int64_t slab, int64_t col, int64_t cols, struct deadline *deadline) {
    const struct scan_call call = *given;
    struct scan_total totals[BUNDLE];
    bool has_wrapped = false;
    for (int64_t j = 0; j < cols; j++)
        totals[j] = start_of(type, op, &call, col + j);
    for (int64_t done = 0;
         done < call.length && (done % (UNPOLLED_ELEMENTS / BUNDLE) || !deadline_has_passed(deadline));
         done++) {
        int64_t row = call.reverse ? call.length - 1 - done : done;
        for (int64_t j = 0, index = (slab * call.length + row) * call.inner + col; j < cols; j++, index++) {
            struct scan_total total = scan_arrive(type, op, &call, totals[j], slab, row, col + j);
            has_wrapped |= scan_overflows(type, op, total, call.x, index);
            struct scan_total next =
                scan_skips(type, &call, index) ? total : scan_take(type, op, total, call.x, index);
            scan_store(type, op, call.y, index, call.exclusive ? total : next);
            totals[j] = next;
        }
    }
    return has_wrapped;
}

// Inlined with constant `type` and `op`, which leaves plain loops for each pair.
SHARED_INLINE bool walk(enum dtype type, enum scan_op op, const struct scan_call *call, int64_t slab,
                        int64_t col, int64_t cols, struct deadline *deadline) {
    if (call->segments || (call->skips_nan && dtype_is_real(type)))
        return walk_segments(type, op, call, slab, col, cols, deadline);
    int64_t stride = call->reverse ? -call->inner : call->inner;
    struct tile lines = {slab * call->length + (call->reverse ? call->length - 1 : 0), col, call->length,
                         cols};
    if (cols == 1)
        return call->exclusive ? walk_line(type, op, true, call, lines, stride, deadline)
                               : walk_line(type, op, false, call, lines, stride, deadline);
    return call->exclusive ? walk_lines(type, op, true, call, lines, stride, deadline)
                           : walk_lines(type, op, false, call, lines, stride, deadline);
}

SHARED_INLINE bool walk_type(enum dtype type, const struct scan_call *call, int64_t slab, int64_t col,
                             int64_t cols, struct deadline *deadline) {
    if (call->op == SCAN_SUM)
        return walk(type, SCAN_SUM, call, slab, col, cols, deadline);
    if (call->op == SCAN_PROD)
        return walk(type, SCAN_PROD, call, slab, col, cols, deadline);
    if (call->op == SCAN_MIN)
        return walk(type, SCAN_MIN, call, slab, col, cols, deadline);
    return walk(type, SCAN_MAX, call, slab, col, cols, deadline);
}

VECTORIZED static bool walk_bundle(const struct scan_call *call, int64_t slab, int64_t col,
                                   struct deadline *deadline) {
    int64_t cols = min_size(BUNDLE, call->inner - col);
    if (call->type == DTYPE_F32)
        return walk_type(DTYPE_F32, call, slab, col, cols, deadline);
    if (call->type == DTYPE_F64)
        return walk_type(DTYPE_F64, call, slab, col, cols, deadline);
    if (call->type == DTYPE_I64)
        return walk_type(DTYPE_I64, call, slab, col, cols, deadline);
    return walk_type(DTYPE_U64, call, slab, col, cols, deadline);
}

void cpu_scan(struct backend *backend, const struct scan_call *call) {
    if (backend_failed(backend))
        return;
    int64_t bundles = ceil_div(call->inner, BUNDLE);
    bool has_wrapped = false;
    int64_t each = call->length * min_size(call->inner, BUNDLE);
    int64_t walks = call->outer * bundles;
#pragma omp parallel num_threads(threads_for(backend, (walks * each))) reduction(|| : has_wrapped)
    for (struct thread_loop loop = thread_loop(backend, walks, each); loop_next(&loop);)
        has_wrapped |= walk_bundle(call, loop.at / bundles, loop.at % bundles * BUNDLE, backend->deadline);
    backend_heed_stop(backend);
    if (call->has_wrapped)
        *call->has_wrapped = has_wrapped;
}
