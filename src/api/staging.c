#include "api/staging.h"

#include "api/objects.h"
#include "cpu/cpu.h"

enum { GPU_ALIGNMENT = 16 };         // of the kernels' widest loads
enum { FETCHED_ELEMENTS = 1 << 17 }; // from a GPU at a time

static const struct array_kernels *kernels_for(const struct backend *backend, const struct array *array) {
    return array->on_gpu ? backend->ops->arrays : &host_array_kernels;
}

// With as few axes as visit the same elements, and at least one.
static struct array simplified(const struct array *array) {
    struct array simple = {array->data, array->type, array->on_gpu, 1, {1}, {1}};
    for (int axis = 0; axis < array->axes; axis++) {
        int64_t length = array->shape[axis];
        int last = simple.axes - 1;
        if (length == 0)
            return (struct array){array->data, array->type, array->on_gpu, 1, {0}, {1}};
        if (length == 1)
            continue;
        if (simple.shape[last] > 1 && simple.strides[last] != length * array->strides[axis])
            simple.shape[last = simple.axes++] = 1;
        simple.shape[last] *= length;
        simple.strides[last] = array->strides[axis];
    }
    return simple;
}

// Where those elements are, if they can be used as they lie; or NULL.
static void *in_place(const struct array *simple, enum dtype type, int64_t first) {
    struct number_type wanted = number_type_of(type);
    uintptr_t alignment = simple->on_gpu ? GPU_ALIGNMENT : type >= DTYPE_WORDS ? 8 : (uintptr_t)wanted.bytes;
    bool is_fit = simple->data && simple->axes == 1 && simple->strides[0] == 1 &&
                  simple->type.sort == wanted.sort && simple->type.bytes == wanted.bytes &&
                  (uintptr_t)simple->data % alignment == 0;
    return is_fit ? simple->data + first * wanted.bytes : NULL;
}

static void *allocate(struct backend *backend, bool on_gpu, enum dtype type, int64_t count) {
    return (on_gpu ? backend_alloc : backend_host_mirror)(backend, count, dtype_size(type));
}

static void *moved(struct backend *backend, const void *data, enum dtype type, int64_t count, bool to_gpu) {
    void *copy = allocate(backend, to_gpu, type, count);
    backend_transfer_bytes(backend, copy, data, count * dtype_size(type));
    return copy;
}

void *stage_copy(struct backend *backend, const struct array *array, enum dtype type, struct range elements,
                 bool to_host) {
    struct array simple = simplified(array);
    void *copy = allocate(backend, array->on_gpu, type, elements.count);
    kernels_for(backend, array)->gather(backend, copy, type, &simple, elements.first, elements.count);
    return to_host && array->on_gpu ? moved(backend, copy, type, elements.count, false) : copy;
}

void stage_fetch(struct backend *backend, void *to, enum dtype type, const struct array *array) {
    struct array simple = simplified(array);
    int64_t count = array_count(array);
    int64_t size = dtype_size(type);
    if (!array->on_gpu) {
        host_array_kernels.gather(backend, to, type, &simple, 0, count);
        return;
    }
    for (int64_t first = 0; first < count && !backend_failed(backend); first += FETCHED_ELEMENTS) {
        struct allocation *mark = backend_mark(backend);
        struct range range = {first, min_size(FETCHED_ELEMENTS, count - first)};
        backend_transfer_bytes(backend, (char *)to + first * size,
                               stage_copy(backend, array, type, range, false), range.count * size);
        backend_release(backend, mark);
    }
}

// The part's share of one of the call's arrays.
static struct range share_of(const struct call *call, const struct statuses *part,
                             const struct job_array *array) {
    int64_t each = call->piece ? piece_elements_of(*call->piece, array) : array_elements(array);
    for (int input = 0; !array->batched && input < MAX_INPUTS; input++)
        if (array == &call->job->inputs[input])
            return (struct range){call->shared_slabs[input] * each, each};
    if (!array->batched)
        return (struct range){0, each};
    return (struct range){(call->skipped + part->first - call->statuses->first) * each, part->count * each};
}

static struct cast cast_of(const struct call *call, int input) {
    bool finite = schema_of(call->job)->inputs[input].finite && !call->are_inputs_checked;
    return cast_for(dtype_holding(call->inputs[input].type), call->job->inputs[input].type, finite);
}

// Goes through that problem again on the host, if there is still room for its cause.
static struct problem_error explain(struct backend *backend, const struct call *call, int input,
                                    struct range elements) {
    struct problem_error error = {.input = input};
    struct cast cast = cast_of(call, input);
    int64_t stretch = error_list_is_full(call->statuses->errors) ? 0 : MIB;
    for (int64_t done = 0; stretch && done < elements.count && !backend_failed(backend); done += stretch) {
        struct allocation *mark = backend_mark(backend);
        struct range range = {elements.first + done, min_size(stretch, elements.count - done)};
        char *values = stage_copy(backend, &call->inputs[input], cast.read, range, true);
        int64_t bad = backend_failed(backend) ? range.count : cast_until_fault(cast, values, 0, range.count);
        if (bad < range.count) {
            error.element = done + bad;
            error.text = cast_explain(cast, values + bad * dtype_size(cast.read));
            stretch = 0;
        }
        backend_release(backend, mark);
    }
    const struct job_array *array = &call->job->inputs[input];
    if (is_transposed(call->job, array)) {
        int64_t rows = array_layer_rows(array);
        int64_t within = error.element % (rows * array->cols);
        error.element += within % array->cols * rows + within / array->cols - within;
    }
    return error;
}

static void cast_and_reject(struct backend *backend, const struct call *call, struct batch *part, int input,
                            void *data) {
    const struct job_array *array = &call->job->inputs[input];
    struct range share = share_of(call, part->statuses, array);
    int64_t runs = array->batched ? part->count : 1;
    int64_t each = share.count / runs;
    struct allocation *mark = backend_mark(backend);
    bool *fails = backend_host_alloc(backend, runs, sizeof *fails);
    kernels_for(backend, &call->inputs[input])->cast(backend, cast_of(call, input), data, runs, each, fails);
    for (int64_t run = 0; run < runs && !backend_failed(backend); run++) {
        if (!fails[run] || (array->batched && !statuses_is_open(part->statuses, run)))
            continue;
        struct problem_error error =
            explain(backend, call, input, (struct range){share.first + run * each, each});
        struct statuses spoilt = statuses_slice(part->statuses, run, array->batched ? 1 : part->count);
        if (!backend_failed(backend))
            statuses_reject_all_like(&spoilt, STATUS_INVALID, error);
    }
    backend_release(backend, mark);
}

static void *input_in_place(const struct call *call, const struct batch *part, int input) {
    const struct job_array *array = &call->job->inputs[input];
    struct array simple = simplified(&call->inputs[input]);
    return in_place(&simple, array->type, share_of(call, part->statuses, array).first);
}

static bool is_checked_late(const struct call *call, int input) {
    const struct kind *kind = kind_of(call->job);
    return cast_of(call, input).finite && kind->exposes_non_finite &&
           kind->exposes_non_finite(call->job, input);
}

static void check_spare_bits(struct backend *backend, const struct call *call, struct batch *part, int input,
                             void *data) {
    const struct job_array *array = &call->job->inputs[input];
    int64_t rows = share_of(call, part->statuses, array).count / array->cols;
    struct matrix last_bytes =
        matrix_cols(matrix_dense(data, DTYPE_U8, rows, array->cols), array->cols - 1, 1);
    struct allocation *mark = backend_mark(backend);
    if (call->inputs[input].on_gpu) {
        struct array column = {last_bytes.data, number_type_of(DTYPE_U8), true, 1, {rows}, {array->cols}};
        last_bytes = matrix_dense(stage_copy(backend, &column, DTYPE_U8, (struct range){0, rows}, true),
                                  DTYPE_U8, rows, 1);
    }
    if (!backend_failed(backend))
        reject_spare_bits(call->job, input, last_bytes, 0, part->statuses);
    backend_release(backend, mark);
}

void stage_input(struct backend *backend, const struct call *call, struct batch *part, int input) {
    const struct array *given = &call->inputs[input];
    struct range share = share_of(call, part->statuses, &call->job->inputs[input]);
    struct cast cast = cast_of(call, input);
    void *data = input_in_place(call, part, input);
    bool is_checked_now = cast_can_fail(cast) && !(data && is_checked_late(call, input));
    if (!data)
        data = stage_copy(backend, given, cast.read, share, false);
    if (is_checked_now)
        cast_and_reject(backend, call, part, input, data);
    if (call->job->inputs[input].spare_bits && !call->are_inputs_checked)
        check_spare_bits(backend, call, part, input, data);
    enum dtype type = call->job->inputs[input].type;
    if (cast.wanted != type) {
        struct array reals = array_dense(data, cast.wanted, share.count, given->on_gpu);
        data = stage_copy(backend, &reals, type, (struct range){0, share.count}, false);
    }
    if (!given->on_gpu)
        part->inputs[input] = data;
    else if (input_is_wanted_on_host(call->job, input))
        part->inputs[input] = moved(backend, data, type, share.count, false);
    else
        part->resident_inputs[input] = data;
}

void stage_check_late(struct backend *backend, const struct call *call, struct batch *part, int input) {
    void *data = is_checked_late(call, input) ? input_in_place(call, part, input) : NULL;
    if (data)
        cast_and_reject(backend, call, part, input, data);
}

void stage_output(struct backend *backend, const struct call *call, struct batch *part, int output) {
    const struct kind *kind = kind_of(call->job);
    const struct job_array *array = &call->job->outputs[output];
    struct array simple = simplified(&call->outputs[output]);
    struct range share = share_of(call, part->statuses, array);
    bool on_gpu = simple.on_gpu && kind->writes_on_backend && kind->writes_on_backend(call->job, output);
    void *data = on_gpu == simple.on_gpu ? in_place(&simple, array->type, share.first) : NULL;
    part->outputs[output] = data ? data : allocate(backend, on_gpu, array->type, share.count);
    part->resident_outputs[output] = on_gpu;
}

void stage_deliver(struct backend *backend, const struct call *call, const struct batch *part, int output) {
    const struct job_array *array = &call->job->outputs[output];
    struct array simple = simplified(&call->outputs[output]);
    struct range share = share_of(call, part->statuses, array);
    void *place = in_place(&simple, array->type, share.first);
    const void *data = part->outputs[output];
    if (data == place)
        return;
    if (place) {
        backend_transfer_bytes(backend, place, data, share.count * dtype_size(array->type));
        return;
    }
    if (simple.on_gpu && !part->resident_outputs[output])
        data = moved(backend, data, array->type, share.count, true);
    kernels_for(backend, &simple)->scatter(backend, &simple, share.first, share.count, data);
}

void stage_blanks(struct backend *backend, const struct call *call) {
    for (int64_t first = 0, end; first < call->statuses->count; first = end) {
        end = statuses_run_end(call->statuses, first);
        struct statuses run = statuses_slice(call->statuses, first, end - first);
        for (int output = 0; output < MAX_OUTPUTS && !statuses_is_open(&run, 0); output++) {
            if (!call->job->outputs[output].present)
                continue;
            struct array simple = simplified(&call->outputs[output]);
            struct range share = share_of(call, &run, &call->job->outputs[output]);
            kernels_for(backend, &simple)->scatter(backend, &simple, share.first, share.count, NULL);
        }
    }
}
