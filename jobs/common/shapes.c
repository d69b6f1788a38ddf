#include "jobs/common/shapes.h"

#include "core/job.h"

#include <inttypes.h>

const char *const rhs_choices[] = {"auto", "vector", "matrix", NULL};

static const char order_advice[] = " (from MATLAB, Julia or Fortran, set order = \"F\")";
static const char rhs_advice[] = " (if each row is a right-hand side, set rhs = \"vector\")";

static const char *name_of(const struct job_record *record, int input) {
    return record->schema->inputs[input].name;
}

static struct strbuf shape_of(const struct source *source) {
    return strbuf_shape(source->axes, source->shape);
}

static struct grid batch_of(const struct source *source, int axes) {
    struct grid batch = {source->axes - axes};
    memcpy(batch.shape, source->shape, sizeof batch.shape);
    return batch;
}

static bool refuse_batch(const struct job_record *record, int input, struct grid batch, axis_set clashes) {
    int other = 0;
    while (other + 1 < MAX_INPUTS && !(record->sources[other].varies & clashes))
        other++;
    if (batch.axes == 1 && record->grid.axes == 1)
        return job_error(record, name_of(record, input),
                         "holds a batch of %" PRId64 ", but %s holds one of %" PRId64
                         "; batches must have the same length, or length 1",
                         batch.shape[0], name_of(record, other), record->job.count);
    return job_error(record, name_of(record, input),
                     "has the batch axes %s, but %s has shape %s; counted from the last, batch axes must "
                     "have the same length, or length 1",
                     strbuf_shape(batch.axes, batch.shape).text, name_of(record, other),
                     shape_of(&record->sources[other]).text);
}

static bool join_batch(struct job_record *record, int input, struct grid batch) {
    if (batch.axes > MOST_BATCH_AXES)
        return job_error(record, name_of(record, input), "has %d batch axes; the limit is %d", batch.axes,
                         MOST_BATCH_AXES);
    record->sources[input].batch_axes = batch.axes;
    axis_set clashes = grid_broadcast(&record->grid, &batch);
    if (clashes)
        return refuse_batch(record, input, batch, clashes);
    record->sources[input].varies = grid_long_axes(&batch);
    record->job.inputs[input].batched = record->sources[input].varies != 0;
    record->job.batched = record->grid.axes > 0;
    record->job.count = grid_count(&record->grid);
    return true;
}

static bool is_one_line(const struct source *source) {
    return source->axes == 2 && (source->shape[0] == 1 || source->shape[1] == 1);
}

// Column-major languages have no arrays of fewer than two axes, and drop a last axis of length 1.
static struct source without_padding_axes(const struct source *source, int axes, bool column_major) {
    struct source plain = *source;
    if (column_major && axes < 2 && source->axes == 3 &&
        (source->shape[1] == 1) + (source->shape[2] == 1) >= 2 - axes) {
        plain.shape[1] =
            size_mul(source->shape[1], source->shape[2]); // a batch of rows, columns or 1 x 1 arrays
        plain.axes = axes + 1;
        return plain;
    }
    if (column_major && axes == 3 && source->axes == 2) {
        plain.axes = 3;
        memcpy(plain.shape, (int64_t[]){1, source->shape[0], source->shape[1]}, 3 * sizeof *plain.shape);
        return plain;
    }
    bool single = source_elements(source) == 1;
    if (axes == 0 && single && (column_major || source->axes == 2)) {
        plain.axes = 0;
    } else if (axes < 2 && column_major && is_one_line(source)) {
        plain.axes = 1;
        plain.shape[0] = source_elements(source);
    }
    return plain;
}

static bool take_shape(struct job_record *record, int input, const struct source *source, int axes,
                       enum dtype type) {
    static const char *const nouns[] = {"a number", "a vector, or a batch of them with 2 axes or more",
                                        "a matrix, or a batch of them with 3 axes or more",
                                        "a stack of matrices with 3 axes, or a batch of them with more"};
    if (source->axes < axes)
        return job_error(record, name_of(record, input), "has shape %s; %s needs %s", shape_of(source).text,
                         record->schema->kind, nouns[axes]);
    const int64_t *shape = source->shape + source->axes - axes;
    if (axes == 3 && shape[0] == 0)
        return job_error(record, name_of(record, input), "has shape %s; %s needs at least one matrix in it",
                         shape_of(source).text, record->schema->kind);
    struct job_array *array = &record->job.inputs[input];
    *array = (struct job_array){.present = true, .type = type, .axes = axes, .rows = 1, .cols = 1};
    if (axes == 1)
        array->rows = shape[0];
    if (axes == 3)
        array->depth = *shape++;
    if (axes >= 2) {
        array->rows = size_mul(array_layers(array), shape[record->job.column_major ? 1 : 0]);
        array->cols = shape[record->job.column_major ? 0 : 1];
    }
    return join_batch(record, input, batch_of(source, axes));
}

bool shape_input(struct job_record *record, int input, int axes, enum dtype type) {
    if (source_is_unknown(&record->sources[input]))
        return false;
    struct source source = without_padding_axes(&record->sources[input], axes, record->job.column_major);
    return take_shape(record, input, &source, axes, type);
}

bool shapes_are_known(const struct job *job, int input, int other) {
    return job->inputs[input].present && job->inputs[other].present;
}

// With one batch axis, only a square one counts as doubtful.
static bool fits_both_ways(const struct job_record *record, const struct source *sides, int64_t rows) {
    const int64_t *last = sides->shape + sides->axes - 2;
    if (sides->axes == 2)
        return last[0] == last[1];
    bool fits = last[1] == rows && (record->job.column_major || last[0] == rows);
    for (int axes = 1; axes <= 2; axes++) {
        struct grid grid = record->grid;
        struct grid batch = batch_of(sides, axes);
        fits &= !grid_broadcast(&grid, &batch);
    }
    return fits;
}

bool shape_sides(struct job_record *record, int a, int b, int rhs_option, enum dtype type) {
    struct source source = record->sources[b];
    if (!source.present || source_is_unknown(&source))
        return !source.present;
    int64_t rows = array_layer_rows(&record->job.inputs[a]);
    int batch_axes = 0;
    for (int input = 0; input < MAX_INPUTS; input++)
        if (input != b && record->job.inputs[input].axes > 0)
            batch_axes = (int)max_size(batch_axes, record->sources[input].batch_axes);
    bool is_rhs_known = !option_is_unknown(record, rhs_option);
    enum rhs rhs = is_rhs_known ? (enum rhs)record->job.options[rhs_option] : RHS_AUTO;
    if (!is_rhs_known && source.axes == 2 && (source.shape[0] == rows || source.shape[1] == rows))
        return false; // one reading fits
    if (record->job.column_major && rhs != RHS_MATRIX && source_elements(&source) == rows)
        source = without_padding_axes(&source, 1, true);
    if (rhs == RHS_AUTO && batch_axes > 0 && source.axes == batch_axes + 1 &&
        fits_both_ways(record, &source, rows))
        return job_error(record, name_of(record, b),
                         "has shape %s, which could be one vector per matrix or %s; set the "
                         "option rhs to \"vector\" or \"matrix\"",
                         shape_of(&source).text,
                         batch_axes == 1 ? "one matrix for all" : "a batch of matrices");
    bool is_guessed = rhs == RHS_AUTO;
    if (is_guessed)
        rhs = source.axes < 2 || source.axes == batch_axes + 1 ? RHS_VECTOR : RHS_MATRIX;
    bool valid = take_shape(record, b, &source, rhs == RHS_VECTOR ? 1 : 2, type);
    if (!shapes_are_known(&record->job, a, b) || record->job.inputs[b].rows == rows)
        return valid;
    bool fits_transposed =
        !record->job.column_major && rhs == RHS_MATRIX && record->job.inputs[b].cols == rows;
    const char *advice = is_guessed && source.axes == 2 ? rhs_advice : order_advice;
    return job_error(record, name_of(record, b), "has shape %s, read as a %s with %s, but %s has %s%s",
                     shape_of(&record->sources[b]).text, rhs_choices[rhs],
                     strbuf_count(record->job.inputs[b].rows, "row").text, name_of(record, a),
                     strbuf_count(rows, "row").text, fits_transposed ? advice : "");
}

bool output_is_wanted(const struct job_record *record, int output, bool by_default) {
    return record->outputs_given ? record->output_named[output] : by_default;
}

bool output_is_possible(const struct job_record *record, int output, bool possible, const char *needs) {
    return possible || !record->output_named[output] ||
           job_error(record, "outputs", "names %s, which needs %s", record->schema->outputs[output].name,
                     needs);
}

static void shape_output(struct job *job, int output, enum dtype type, int axes, int64_t rows, int64_t cols) {
    job->outputs[output] = (struct job_array){
        .present = true, .batched = true, .type = type, .axes = axes, .rows = rows, .cols = cols};
}

void shape_scalar_output(struct job *job, int output, enum dtype type) {
    shape_output(job, output, type, 0, 1, 1);
}

void shape_vector_output(struct job *job, int output, enum dtype type, int64_t length) {
    shape_output(job, output, type, 1, length, 1);
}

void shape_matrix_output(struct job *job, int output, enum dtype type, int64_t rows, int64_t cols) {
    shape_output(job, output, type, 2, rows, cols);
}

void shape_solution_output(struct job *job, int output, enum dtype type, int64_t rows, int b) {
    shape_output(job, output, type, job->inputs[b].axes, rows, job->inputs[b].cols);
}
