#include "io/boxes.h"

#include <string.h>

struct stride {
    int64_t count, to, from; // the last two in bytes
};

// Inlined with constant `bytes`, which turns the copies into plain moves.
SHARED_INLINE void copy_runs(char *to, const char *from, struct stride stride, int64_t bytes) {
    for (int64_t i = 0; i < stride.count; i++)
        memcpy(to + i * stride.to, from + i * stride.from, (size_t)bytes);
}

static void copy_nested(char *to, const char *from, const struct stride *strides, int depth,
                        int64_t run_bytes) {
    for (int64_t i = 0; depth > 1 && i < strides->count; i++)
        copy_nested(to + i * strides->to, from + i * strides->from, strides + 1, depth - 1, run_bytes);
    if (depth == 0)
        memcpy(to, from, (size_t)run_bytes);
    else if (depth == 1 && run_bytes == 4)
        copy_runs(to, from, *strides, 4);
    else if (depth == 1 && run_bytes == 8)
        copy_runs(to, from, *strides, 8);
    else if (depth == 1)
        copy_runs(to, from, *strides, run_bytes);
}

void box_copy_overlap(const struct box *to, const struct box *from, int64_t element_bytes) {
    struct stride strides[MAX_AXES];
    struct stride *outermost = strides + MAX_AXES; // they are listed from the innermost outwards
    char *to_values = to->values;
    const char *from_values = from->values;
    int64_t run_bytes = element_bytes;
    struct stride step = {0, element_bytes, element_bytes};
    for (int axis = to->axes - 1; axis >= 0; axis--) {
        int64_t first = max_size(to->corner[axis], from->corner[axis]);
        step.count =
            min_size(to->corner[axis] + to->shape[axis], from->corner[axis] + from->shape[axis]) - first;
        if (step.count <= 0)
            return;
        to_values += (first - to->corner[axis]) * step.to;
        from_values += (first - from->corner[axis]) * step.from;
        if (step.to == run_bytes && step.from == run_bytes)
            run_bytes *= step.count;
        else if (step.count > 1)
            *--outermost = step;
        step.to *= to->shape[axis];
        step.from *= from->shape[axis];
    }
    copy_nested(to_values, from_values, outermost, (int)(strides + MAX_AXES - outermost), run_bytes);
}
