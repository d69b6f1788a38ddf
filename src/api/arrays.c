// Callers' descriptions of their arrays.
#include "api/objects.h"
#include "cuda/gpu.h"

static const struct number_type number_types[] = {
    [QUINTET_BOOL] = {NUMBER_SIGNED, 1},       [QUINTET_INT8] = {NUMBER_SIGNED, 1},
    [QUINTET_INT16] = {NUMBER_SIGNED, 2},      [QUINTET_INT32] = {NUMBER_SIGNED, 4},
    [QUINTET_INT64] = {NUMBER_SIGNED, 8},      [QUINTET_UINT8] = {NUMBER_UNSIGNED, 1},
    [QUINTET_UINT16] = {NUMBER_UNSIGNED, 2},   [QUINTET_UINT32] = {NUMBER_UNSIGNED, 4},
    [QUINTET_UINT64] = {NUMBER_UNSIGNED, 8},   [QUINTET_FLOAT16] = {NUMBER_REAL, 2},
    [QUINTET_FLOAT32] = {NUMBER_REAL, 4},      [QUINTET_FLOAT64] = {NUMBER_REAL, 8},
    [QUINTET_COMPLEX64] = {NUMBER_COMPLEX, 8}, [QUINTET_COMPLEX128] = {NUMBER_COMPLEX, 16}};

quintet_type type_export(enum dtype type) {
    if (dtype_is_text(type))
        return QUINTET_TEXT;
    struct number_type wanted = number_type_of(type);
    int found = QUINTET_INT8;
    while (number_types[found].sort != wanted.sort || number_types[found].bytes != wanted.bytes)
        found++;
    return (quintet_type)found;
}

int64_t array_count(const struct array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->axes; axis++)
        count = size_mul(count, array->shape[axis]);
    return count;
}

// The bytes that it reaches below `data`, and from there up.
struct reach {
    int64_t below, above;
};

static struct reach reach_of(const struct array *array) {
    struct reach reach = {0, array->type.bytes};
    if (array_count(array) == 0)
        return (struct reach){0};
    for (int axis = 0; axis < array->axes; axis++) {
        int64_t stride = max_size(array->strides[axis], -SIZE_OVERFLOW);
        int64_t *side = stride < 0 ? &reach.below : &reach.above;
        int64_t steps = size_mul(array->shape[axis] - 1, stride < 0 ? -stride : stride);
        *side = size_add(*side, size_mul(steps, array->type.bytes));
    }
    return reach;
}

// By the ranges that they span, so arrays that interleave count too.
bool arrays_overlap(const struct array *a, const struct array *b) {
    struct reach of_a = reach_of(a);
    struct reach of_b = reach_of(b);
    int128 distance = (int128)(uintptr_t)b->data - (int128)(uintptr_t)a->data;
    return a->data && b->data && of_a.above > 0 && of_b.above > 0 && distance - of_b.below < of_a.above &&
           distance + of_b.above > -of_a.below;
}

static const char *fault_in_layout(const quintet_array *given, struct array *array) {
    if (given->type < QUINTET_BOOL || given->type > QUINTET_TEXT)
        return "has no known type; it must be a quintet_type";
    if (given->axes < 0 || given->axes > MAX_AXES)
        return "must have from 0 to 32 axes";
    if (given->axes > 0 && !given->shape)
        return "has axes, but its shape is NULL";
    bool is_text = given->type == QUINTET_TEXT;
    if (is_text && (given->width < 1 || given->width >= DTYPE_WORDS || given->device != QUINTET_CPU))
        return "is text, and so must be on the host, with a width from 1 to 2^28 - 1";
    *array = (struct array){given->data,
                            is_text ? (struct number_type){NUMBER_TEXT, (int)given->width}
                                    : number_types[given->type],
                            given->device == QUINTET_GPU, given->axes};
    int64_t dense = 1;
    for (int axis = given->axes - 1; axis >= 0; axis--) {
        if (given->shape[axis] < 0)
            return "has a negative length in its shape";
        array->shape[axis] = given->shape[axis];
        array->strides[axis] = given->strides ? given->strides[axis] : dense;
        dense = size_mul(dense, max_size(given->shape[axis], 1));
    }
    if (dense > SIZE_OVERFLOW / 8)
        return "has a shape of more than 2^60 elements";
    struct reach reach = reach_of(array);
    if (size_add(reach.below, reach.above) > SIZE_OVERFLOW / 2)
        return "has strides that reach past any memory; they count elements, not bytes";
    int alignment = is_text ? 1 : array->type.bytes / dtype_parts(dtype_holding(array->type));
    return (uintptr_t)given->data % (uintptr_t)alignment ? "is not aligned to the size of its type" : NULL;
}

static const char *fault_in_place(quintet_context *context, const quintet_array *given,
                                  const struct array *array) {
    if (given->device != QUINTET_CPU && given->device != QUINTET_GPU)
        return "has no known device; it must be QUINTET_CPU or QUINTET_GPU";
    if (!context->backend.is_gpu)
        return array->on_gpu ? "is on a GPU, but the context is for CPUs" : NULL;
    if (!array->data || array_count(array) == 0 ||
        gpu_is_within_reach(&context->backend, array->data, array->on_gpu))
        return NULL;
    return array->on_gpu ? "is said to be on the GPU, but its data is not in the memory of the context's GPU"
                         : "is said to be on the host, but its data is in a GPU's memory";
}

quintet_code array_import(quintet_context *context, const quintet_array *given, struct array *array) {
    const char *fault = fault_in_layout(given, array);
    if (!fault)
        fault = fault_in_place(context, given, array);
    return fault ? api_fail(QUINTET_BAD_ARGUMENT, "%s: %s", given->name, fault) : QUINTET_SUCCESS;
}

static void swap(int64_t *pair) {
    int64_t first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

void array_follow_order(struct array *array, const struct job *job, const struct job_array *field) {
    if (!is_transposed(job, field))
        return;
    swap(array->shape + array->axes - 2);
    swap(array->strides + array->axes - 2);
}

void array_broadcast(struct array *array, const struct grid *grid, axis_set varies) {
    struct array wide = {array->data, array->type, array->on_gpu};
    int own = 0;
    for (int axis = 0; axis < grid->axes; axis++) {
        bool is_own = varies >> (grid->axes - 1 - axis) & 1;
        while (is_own && array->shape[own] == 1)
            own++;
        wide.shape[wide.axes] = grid->shape[axis];
        wide.strides[wide.axes++] = is_own ? array->strides[own++] : 0;
    }
    for (; own < array->axes; own++) {
        if (array->shape[own] == 1)
            continue;
        wide.shape[wide.axes] = array->shape[own];
        wide.strides[wide.axes++] = array->strides[own];
    }
    *array = wide;
}
