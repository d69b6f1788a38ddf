// The kind `scan`: prefix sums, products, minima and maxima along one axis.
#include "jobs/common/batch.h"
#include "jobs/common/moduli.h"
#include "jobs/common/shapes.h"
#include "jobs/scan/pieces.h"

#include <inttypes.h>
#include <string.h>

enum { NONE = -1 };

// The first element that takes a total out of range, among the first `rows` of each line. On the host.
static int64_t find_overflow(struct backend *backend, struct scan_call call, int64_t rows,
                             struct scan_total *totals) {
    for (int64_t slab = 0; slab < call.outer; slab++) {
        for (int64_t j = 0; j < call.inner; j++)
            totals[j] = call.carry ? call.carry[j] : scan_identity(call.type, call.op);
        for (int64_t row = 0; row < rows; row++) {
            int64_t place = call.reverse ? call.length - 1 - row : row;
            int64_t first = (slab * call.length + place) * call.inner;
            for (int64_t j = 0; j < call.inner; j++) {
                if (!backend_goes_on(backend, first + j, 4))
                    return NONE;
                totals[j] = scan_arrive(call.type, call.op, &call, totals[j], slab, place, j);
                bool overflows = scan_overflows(call.type, call.op, totals[j], call.x, first + j);
                // An exclusive scan never writes a segment's last total.
                if (call.exclusive && call.segments ? totals[j].extra != 0 : overflows)
                    return first + j;
                totals[j].extra = overflows;
                totals[j] = scan_take(call.type, call.op, totals[j], call.x, first + j);
            }
        }
    }
    return NONE;
}

static int64_t input_bytes(const struct batch *batch, int input) {
    const struct job_array *array = &batch->job->inputs[input];
    return batch->piece ? piece_elements_of(*batch->piece, array) * dtype_size(array->type)
                        : array_bytes(array);
}

static const void *on_backend(struct backend *backend, const struct batch *batch, int input) {
    if (!batch->job->inputs[input].present || batch->resident_inputs[input])
        return batch->resident_inputs[input];
    return backend_input(backend, batch->inputs[input], input_bytes(batch, input));
}

static const void *on_host(struct backend *backend, const struct batch *batch, int input) {
    if (!batch->resident_inputs[input])
        return batch->inputs[input];
    void *copy = backend_host_scratch(backend, input_bytes(batch, input), 1);
    backend_transfer_bytes(backend, copy, batch->resident_inputs[input], input_bytes(batch, input));
    return copy;
}

// Goes through the batch's integers on the host, and rejects it at the first output that does not fit.
// `call` is the one whose kernel reported an overflow.
static void scan_reject_overflow(struct backend *backend, const struct batch *batch, struct scan_call call) {
    const struct piece *piece = batch->piece;
    struct scan_total *totals = backend_host_scratch(backend, call.inner, sizeof *totals);
    call.x = on_host(backend, batch, SCAN_X);
    call.segments = call.segments ? on_host(backend, batch, SCAN_SEGMENTS) : NULL;
    if (backend_failed(backend))
        return;
    scan_set_carry(&call, batch->carry);
    bool drops_last_total =
        call.exclusive && !call.segments && (!piece || scan_piece_ends_lines(batch->job, piece));
    int64_t index = find_overflow(backend, call, call.length - drops_last_total, totals);
    if (index == NONE)
        return;
    if (piece)
        index = piece->first + index / piece->run_length * piece->run_step + index % piece->run_length;
    statuses_reject_input(
        batch->statuses, 0, SCAN_X, index,
        strbuf_format(
            "the %s up to here does not fit %s; use floats, or set overflow = \"wrap\" for its low 64 bits",
            call.op == SCAN_SUM ? "sum" : "product", call.type == DTYPE_I64 ? "int64" : "uint64"));
}

static const char *const op_choices[] = {
    [SCAN_SUM] = "sum", [SCAN_PROD] = "prod", [SCAN_MIN] = "min", [SCAN_MAX] = "max", NULL};

static const char *const overflow_choices[] = {
    [SCAN_OVERFLOW_INVALID] = "invalid", [SCAN_OVERFLOW_WRAP] = "wrap", NULL};

static int64_t default_axis(const struct source *x, bool column_major) {
    if (!column_major)
        return -1;
    for (int axis = 0; axis < x->axes; axis++)
        if (x->shape[x->axes - 1 - axis] > 1)
            return axis;
    return 0;
}

static enum dtype widened(enum dtype type) {
    return dtype_is_real(type) ? type : dtype_is_signed_integer(type) ? DTYPE_I64 : DTYPE_U64;
}

static bool shape_segments(struct job_record *record) {
    const struct source *x = &record->sources[SCAN_X];
    const struct source *ids = &record->sources[SCAN_SEGMENTS];
    if (!ids->present || source_is_unknown(ids))
        return !ids->present;
    int64_t length = record->job.derived[SCAN_LENGTH];
    bool is_tensor =
        ids->axes == x->axes && memcmp(ids->shape, x->shape, (size_t)x->axes * sizeof *x->shape) == 0;
    bool is_vector = ids->axes == 1 || (record->job.column_major && ids->axes == 2 &&
                                        (ids->shape[0] == 1 || ids->shape[1] == 1));
    if (!is_tensor && !(is_vector && source_elements(ids) == length))
        return job_error(record, "segments",
                         "has shape %s; it must have the shape of x, %s, or one id for each of the %" PRId64
                         " positions along the axis",
                         strbuf_shape(ids->axes, ids->shape).text, strbuf_shape(x->axes, x->shape).text,
                         length);
    record->job.inputs[SCAN_SEGMENTS] = (struct job_array){.present = true,
                                                           .type = integer_type(ids),
                                                           .axes = 1,
                                                           .rows = source_elements(ids),
                                                           .cols = 1,
                                                           .tensor = is_tensor};
    return true;
}

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    const struct source *x = &record->sources[SCAN_X];
    if (source_is_unknown(x))
        return false;
    if (x->axes == 0)
        return job_error(record, "x", "is a scalar; scan needs at least one axis");
    if (!record->option_given[SCAN_AXIS])
        job->options[SCAN_AXIS] = default_axis(x, job->column_major);
    int64_t axis = job->options[SCAN_AXIS];
    if (axis < -x->axes || axis >= x->axes)
        return job_error(record, "axis", "is %" PRId64 ", but x has shape %s; it must be from %d to %d", axis,
                         strbuf_shape(x->axes, x->shape).text, -x->axes, x->axes - 1);
    axis = (axis + x->axes) % x->axes;
    if (job->column_major)
        axis = x->axes - 1 - axis;

    job->derived[SCAN_OUTER] = job->derived[SCAN_LENGTH] = job->derived[SCAN_INNER] = 1;
    for (int i = 0; i < x->axes; i++) {
        int64_t *size = &job->derived[i < axis ? SCAN_OUTER : i == axis ? SCAN_LENGTH : SCAN_INNER];
        *size = size_mul(*size, x->shape[i]);
    }
    job->inputs[SCAN_X] = (struct job_array){.present = true,
                                             .type = widened(x->type),
                                             .axes = 1,
                                             .rows = source_elements(x),
                                             .cols = 1,
                                             .tensor = true};
    job->outputs[SCAN_Y] = job->inputs[SCAN_X];
    return shape_segments(record);
}

static double cost(const struct job *job) {
    return 4 * (double)job->inputs[SCAN_X].rows;
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    if (batch->job->inputs[SCAN_X].rows == 0)
        return;
    struct scan_call call = scan_call_of(batch->job, batch->piece);
    int64_t bytes = input_bytes(batch, SCAN_X);
    void *y = batch->outputs[SCAN_Y];
    call.x = on_backend(backend, batch, SCAN_X);
    call.segments = on_backend(backend, batch, SCAN_SEGMENTS);
    scan_set_carry(&call, backend_input(backend, batch->carry, batch->carry ? batch->piece->carry_bytes : 0));
    call.y = batch->resident_outputs[SCAN_Y] ? y : backend_output(backend, y, bytes);
    bool has_wrapped = false;
    if (scan_can_overflow(call.type, call.op) && batch->job->options[SCAN_OVERFLOW] == SCAN_OVERFLOW_INVALID)
        call.has_wrapped = &has_wrapped;
    backend->ops->scan(backend, &call);
    if (call.has_wrapped)
        backend->ops->finish(backend);
    for (int64_t j = 0; call.has_wrapped && call.segments && batch->carry && j < call.inner; j++)
        has_wrapped |= ((const struct scan_total *)batch->carry)[j].extra != 0;
    if (has_wrapped)
        scan_reject_overflow(backend, batch, call);
    if (!batch->resident_outputs[SCAN_Y])
        backend_fetch(backend, y, call.y, bytes);
}

const struct kind scan_kind = {
    .schema = {.kind = "scan",
               .inputs = {[SCAN_X] = {"x", "a data"},
                          [SCAN_SEGMENTS] = {"segments", "segment_ids groupby", .optional = true}},
               .options = {[SCAN_AXIS] = {"axis", "axes dim dims dimension", OPTION_INTEGER},
                           [SCAN_OPERATION] = {"op", "opp oper ops operation operator func ufunc",
                                               OPTION_CHOICE, op_choices},
                           [SCAN_EXCLUSIVE] = {"exclusive", "inclusive=0 excl mode=exclusive type=exclusive",
                                               OPTION_BOOLEAN},
                           [SCAN_REVERSE] =
                               {"reverse",
                                "flip backward backwards direction=backward|backwards|reverse|reversed|-1",
                                OPTION_BOOLEAN},
                           [SCAN_OVERFLOW] = {"overflow", "", OPTION_CHOICE, overflow_choices},
                           [SCAN_SKIPNA] =
                               {"skipna",
                                "skipnan ignore_nan omitnan nan_policy=omit nanflag=omitnan|omitmissing",
                                OPTION_BOOLEAN}},
               .outputs = {[SCAN_Y] = {"y"}},
               .foreign_keywords = MODULUS_KEYWORDS
               "nan_policy=raise initial include_initial init where weights window min_periods"},
    .validate = validate,
    .cost = cost,
    .run_batch = run_batch,
    .writes_on_backend = batch_writes_all_on_backend,
    .piece_count = scan_piece_count,
    .piece = scan_piece,
    .advance_carry = scan_advance_carry,
};
