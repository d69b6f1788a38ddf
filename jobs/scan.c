// The kind `scan`: prefix sums, products, minima and maxima along one axis.
#include "jobs/batch.h"
#include "jobs/shapes.h"

#include <inttypes.h>

enum { INPUT_X };
enum { OPTION_AXIS, OPTION_OP, OPTION_EXCLUSIVE, OPTION_REVERSE };
enum { OUTPUT_Y };
enum { OUTER, LENGTH, INNER }; // the tensor is seen as slabs of `length` rows of `inner` elements

static const char *const op_choices[] = {
    [SCAN_SUM] = "sum", [SCAN_PROD] = "prod", [SCAN_MIN] = "min", [SCAN_MAX] = "max", NULL};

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

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    const struct source *x = &record->sources[INPUT_X];
    if (x->axes == 0)
        return job_error(record, "x", "is a scalar; scan needs at least one axis");
    if (!record->option_given[OPTION_AXIS])
        job->options[OPTION_AXIS] = default_axis(x, job->column_major);
    int64_t axis = job->options[OPTION_AXIS];
    if (axis < -x->axes || axis >= x->axes)
        return job_error(record, "axis", "is %" PRId64 ", but x has shape %s; it must be from %d to %d", axis,
                         phrase_shape(x->axes, x->shape).text, -x->axes, x->axes - 1);
    axis = (axis + x->axes) % x->axes;
    if (job->column_major)
        axis = x->axes - 1 - axis;

    job->derived[OUTER] = job->derived[LENGTH] = job->derived[INNER] = 1;
    for (int i = 0; i < x->axes; i++) {
        int64_t *size = &job->derived[i < axis ? OUTER : i == axis ? LENGTH : INNER];
        *size = size_mul(*size, x->shape[i]);
    }
    job->inputs[INPUT_X] = (struct job_array){.present = true,
                                              .type = widened(x->type),
                                              .axes = 1,
                                              .rows = source_elements(x),
                                              .cols = 1,
                                              .tensor = true};
    job->outputs[OUTPUT_Y] = job->inputs[INPUT_X];
    return true;
}

static double cost(const struct job *job) {
    return 4 * (double)job->inputs[INPUT_X].rows;
}

// A piece is always one run of elements in the file: whole slabs if they fit, else whole rows of one slab,
// else part of one row. The pieces of a line follow each other, and hand their totals on.
struct cut {
    int64_t slabs, rows, cols; // of a full piece
    int64_t along, across;     // pieces per line, and per row
};

static struct cut cut_of(const struct job *job) {
    int64_t length = job->derived[LENGTH];
    int64_t inner = job->derived[INNER];
    if (length * inner <= SCAN_PIECE_ELEMENTS)
        return (struct cut){SCAN_PIECE_ELEMENTS / (length * inner), length, inner, 1, 1};
    int64_t cols = min_size(inner, SCAN_PIECE_ELEMENTS);
    int64_t rows = SCAN_PIECE_ELEMENTS / cols;
    return (struct cut){1, rows, cols, ceil_div(length, rows), ceil_div(inner, cols)};
}

static int64_t piece_count(const struct job *job) {
    if (job->inputs[INPUT_X].rows <= SCAN_PIECE_ELEMENTS)
        return 1;
    struct cut cut = cut_of(job);
    return ceil_div(job->derived[OUTER], cut.slabs) * cut.across * cut.along;
}

// Also sets the piece's sizes in `call`.
static struct piece locate(const struct job *job, int64_t index, struct scan_call *call) {
    struct cut cut = cut_of(job);
    int64_t step = index % cut.along;
    int64_t row = (job->options[OPTION_REVERSE] ? cut.along - 1 - step : step) * cut.rows;
    int64_t col = index / cut.along % cut.across * cut.cols;
    int64_t slab = index / cut.along / cut.across * cut.slabs;
    call->outer = min_size(cut.slabs, job->derived[OUTER] - slab);
    call->length = min_size(cut.rows, job->derived[LENGTH] - row);
    call->inner = min_size(cut.cols, job->derived[INNER] - col);
    return (struct piece){.index = index,
                          .first = (slab * job->derived[LENGTH] + row) * job->derived[INNER] + col,
                          .count = call->outer * call->length * call->inner,
                          .continues = step > 0,
                          .carry_bytes =
                              cut.along > 1 ? 2 * call->inner * (int64_t)sizeof(struct scan_total) : 0};
}

static struct piece piece_at(const struct job *job, int64_t index) {
    struct scan_call unused;
    return locate(job, index, &unused);
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    const struct job *job = batch->job;
    struct scan_call call = {.type = job->inputs[INPUT_X].type,
                             .op = (enum scan_op)job->options[OPTION_OP],
                             .exclusive = job->options[OPTION_EXCLUSIVE],
                             .reverse = job->options[OPTION_REVERSE],
                             .outer = job->derived[OUTER],
                             .length = job->derived[LENGTH],
                             .inner = job->derived[INNER]};
    struct piece piece = batch->piece ? locate(job, batch->piece->index, &call)
                                      : (struct piece){.count = job->inputs[INPUT_X].rows};
    if (piece.count == 0)
        return;
    int64_t bytes = piece.count * dtype_size(call.type);
    if (piece.carry_bytes) { // its two halves are read and written in turn
        struct scan_total *totals = batch->carry;
        call.carry_in = piece.continues ? totals + piece.index % 2 * call.inner : NULL;
        call.carry_out = totals + (piece.index + 1) % 2 * call.inner;
    }
    call.x = backend_input(backend, batch->inputs[INPUT_X], bytes);
    call.y = backend_output(backend, batch->outputs[OUTPUT_Y], bytes);
    backend->ops->scan(backend, &call);
    backend_fetch(backend, batch->outputs[OUTPUT_Y], call.y, bytes);
}

const struct kind scan_kind = {
    .schema = {.kind = "scan",
               .inputs = {[INPUT_X] = {"x", "a data"}},
               .options = {[OPTION_AXIS] = {"axis", "axes dim dims dimension", OPTION_INTEGER},
                           [OPTION_OP] = {"op", "ops operation operator", OPTION_CHOICE, op_choices},
                           [OPTION_EXCLUSIVE] = {"exclusive", "inclusive", OPTION_BOOLEAN},
                           [OPTION_REVERSE] = {"reverse", "backward backwards direction", OPTION_BOOLEAN}},
               .outputs = {[OUTPUT_Y] = {"y"}}},
    .validate = validate,
    .cost = cost,
    .run_batch = run_batch,
    .piece_count = piece_count,
    .piece = piece_at,
};
