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

static bool join_batch(struct job_record *record, int input, int64_t length) {
    struct job *job = &record->job;
    job->batched = true;
    if (length == 1)
        return true;
    for (int other = 0; other < MAX_INPUTS; other++)
        if (job->inputs[other].batched && job->count != length)
            return job_error(record, name_of(record, input),
                             "holds a batch of %" PRId64 ", but %s holds one of %" PRId64
                             "; batches must have the same length, or length 1",
                             length, name_of(record, other), job->count);
    job->inputs[input].batched = true;
    job->count = length;
    return true;
}

static bool is_one_line(const struct source *source) {
    return source->axes == 2 && (source->shape[0] == 1 || source->shape[1] == 1);
}

// Column-major languages have no arrays of fewer than two axes, and drop a last axis of length 1.
static struct source without_padding_axes(const struct source *source, int axes, bool column_major) {
    struct source plain = *source;
    if (column_major && axes < 2 && source->axes == 3 && (source->shape[1] == 1 || source->shape[2] == 1)) {
        plain.shape[1] =
            size_mul(source->shape[1], source->shape[2]); // a batch of rows, columns or 1 x 1 arrays
        plain.axes = axes == 0 && plain.shape[1] == 1 ? 1 : 2;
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
    static const char *const nouns[] = {"a number, or a vector with one per problem",
                                        "a vector, or a batch of them with 2 axes",
                                        "a matrix, or a batch of them with 3 axes",
                                        "a stack of matrices with 3 axes, or a batch of them with 4"};
    if (source->axes != axes && source->axes != axes + 1)
        return job_error(record, name_of(record, input), "has shape %s; %s needs %s%s", shape_of(source).text,
                         record->schema->kind, nouns[axes], is_one_line(source) ? order_advice : "");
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
    return source->axes == axes || join_batch(record, input, source->shape[0]);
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

bool shape_sides(struct job_record *record, int a, int b, int rhs_option, enum dtype type) {
    struct source source = record->sources[b];
    if (!source.present || source_is_unknown(&source))
        return !source.present;
    int64_t rows = array_layer_rows(&record->job.inputs[a]);
    bool a_has_batch = record->job.batched;
    bool is_rhs_known = !option_is_unknown(record, rhs_option);
    enum rhs rhs = is_rhs_known ? (enum rhs)record->job.options[rhs_option] : RHS_AUTO;
    if (!is_rhs_known && source.axes == 2 && (source.shape[0] == rows || source.shape[1] == rows))
        return false; // one reading fits
    if (record->job.column_major && rhs != RHS_MATRIX && source_elements(&source) == rows)
        source = without_padding_axes(&source, 1, true);
    if (rhs == RHS_AUTO && a_has_batch && source.axes == 2 && source.shape[0] == source.shape[1])
        return job_error(record, name_of(record, b),
                         "has shape %s, which could be one vector per matrix or one matrix for all; set the "
                         "option rhs to \"vector\" or \"matrix\"",
                         shape_of(&source).text);
    bool is_guessed = rhs == RHS_AUTO;
    if (is_guessed)
        rhs = source.axes < 2 || (source.axes == 2 && a_has_batch) ? RHS_VECTOR : RHS_MATRIX;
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
