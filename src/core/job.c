#include "core/job.h"

#include "core/big.h"
#include "core/cutoffs.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 2048 };

int64_t source_elements(const struct source *source) {
    int64_t elements = 1;
    for (int axis = 0; axis < source->axes; axis++)
        elements = size_mul(elements, source->shape[axis]);
    return elements;
}

int64_t source_bytes(const struct source *source) {
    return source->present ? size_mul(source_elements(source), dtype_size(source->type)) : 0;
}

bool source_suit_field(struct job_record *record, int input, bool holds_uint8) {
    const struct input_field *field = &record->schema->inputs[input];
    if (field->is_packed) {
        record->sources[input].type = DTYPE_U8;
        return holds_uint8 ||
               job_error(record, field->name,
                         "is not of type uint8; it must hold bits as numpy.packbits packs them");
    }
    if (dtype_is_words(record->sources[input].type) && field->big == BIG_NEVER)
        return job_error(record, field->name, "holds text; it must hold numbers");
    return field->takes_complex || !dtype_is_complex(record->sources[input].type) ||
           job_error(record, field->name, "holds complex numbers; %s takes only real numbers or integers",
                     record->schema->kind);
}

bool source_take_width(const struct job_record *record, const char *name, int64_t bits,
                       struct source *source) {
    if (bits > MOST_BIG_BITS)
        return job_error(record, name, "has a number of about %" PRId64 " bits; the limit is %" PRId64, bits,
                         MOST_BIG_BITS);
    source->type = words_for_bits(bits);
    return true;
}

bool input_is_metered(const struct job_record *record, int input) {
    const struct source *source = &record->sources[input];
    bool is_exact = false;
    for (int i = 0; i < MAX_OPTIONS; i++)
        is_exact |= record->schema->options[i].is_exact && record->job.options[i] > 0;
    const struct input_field *field = &record->schema->inputs[input];
    bool matters =
        field->may_have_fractions ? dtype_is_real(source->type) : is_exact && field->big != BIG_NEVER;
    return matters && source->present && !source_is_unknown(source) && source_elements(source) > 0;
}

enum dtype metered_type(const struct source *source, const struct input_field *field) {
    if (field->may_have_fractions)
        return DTYPE_F64;
    return source->type == DTYPE_U64 || dtype_is_words(source->type) ? source->type : DTYPE_I64;
}

bool source_start_meter(const struct source *source, const struct input_field *field, struct meter *meter) {
    if (field->big != BIG_MINORS || source->axes < 2)
        return meter_start(meter, 0, 0);
    return meter_start(meter, source->shape[source->axes - 2], source->shape[source->axes - 1]);
}

void reject_spare_bits(const struct job *job, int input, struct matrix last_bytes, int64_t first_row,
                       struct statuses *statuses) {
    const struct job_array *array = &job->inputs[input];
    uint8_t all = 0;
    for (int64_t i = 0; i < last_bytes.rows; i++) // with no early exit, this is vectorized
        all |= ((const uint8_t *)last_bytes.data)[i * last_bytes.stride];
    for (int64_t i = 0; i < last_bytes.rows && all & array->spare_bits; i++) {
        uint8_t byte = *(const uint8_t *)matrix_row(last_bytes, i);
        if (!(byte & array->spare_bits))
            continue;
        int64_t problem = (first_row + i) / array->rows;
        int64_t row = (first_row + i) % array->rows;
        int64_t element =
            job->column_major ? (array->cols - 1) * array->rows + row : (row + 1) * array->cols - 1;
        int spare = bit_length(array->spare_bits);
        struct strbuf why =
            strbuf_format("0x%02x has a bit set past column %" PRId64 ", the last; its low %s "
                          "must be 0, as numpy.packbits leaves them",
                          byte, 8 * array->cols - spare - 1, strbuf_count(spare, "bit").text);
        struct statuses spoilt = statuses_slice(statuses, problem, array->batched ? 1 : statuses->count);
        statuses_reject_all_like(&spoilt, STATUS_INVALID,
                                 (struct problem_error){.input = input, .element = element, .text = why});
        i += array->rows - row - 1;
    }
}

static int64_t total_bytes(const struct job_array *arrays, int count) {
    int64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes = size_add(bytes, array_bytes(&arrays[i]));
    return bytes;
}

int64_t job_input_bytes(const struct job *job) {
    return total_bytes(job->inputs, MAX_INPUTS);
}

int64_t job_output_bytes(const struct job *job) {
    return total_bytes(job->outputs, MAX_OUTPUTS);
}

void array_shape(const struct job_array *array, bool column_major, int64_t shape[MAX_AXES]) {
    int first = array->axes == 3 && !column_major;
    shape[first ? 0 : 2] = array_layers(array);
    shape[first] = array_layer_rows(array);
    shape[first + 1] = array->cols;
}

bool job_divide_grid(struct job_record *record) {
    struct job *job = &record->job;
    int64_t most_bytes = 0;
    int64_t repeats = 1;
    for (int input = 0; input < MAX_INPUTS; input++) {
        if (!job->inputs[input].batched || array_bytes(&job->inputs[input]) <= most_bytes)
            continue;
        most_bytes = array_bytes(&job->inputs[input]);
        repeats = grid_repeats(&record->grid, record->sources[input].varies);
    }
    bool is_sliced = repeats > 1 && size_mul(repeats, most_bytes) >= SLICE_BYTES;
    record->slice = is_sliced ? repeats : max_size(job->count, 1);
    for (int input = 0; is_sliced && input < MAX_INPUTS; input++)
        job->inputs[input].batched &= grid_repeats(&record->grid, record->sources[input].varies) < repeats;
    return grid_is_within_limit(&record->grid) ||
           job_error(record, NULL, "has batch axes that broadcast to %s; the limit is 2^32 problems",
                     strbuf_shape(record->grid.axes, record->grid.shape).text);
}

int job_output_shape(const struct job_record *record, int output, int64_t shape[MAX_AXES]) {
    const struct job_array *array = &record->job.outputs[output];
    if (array->tensor) {
        memcpy(shape, record->sources[0].shape, sizeof record->sources[0].shape);
        return record->sources[0].axes;
    }
    bool transposed = is_transposed(&record->job, array);
    int axes = record->grid.axes;
    memcpy(shape, record->grid.shape, (size_t)axes * sizeof *shape);
    shape[axes] = transposed ? array->cols : array->rows;
    shape[axes + 1] = transposed ? array->rows : array->cols;
    return axes + array->axes;
}

static void tell(const struct job_record *record, bool is_error, const char *name, const char *format,
                 va_list values) {
    char text[MESSAGE_BYTES];
    vsnprintf(text, sizeof text, format, values);
    if (record->refusal) {
        if (is_error && !record->refusal->text[0])
            *record->refusal = strbuf_format("%s: %s", name ? name : record->schema->kind, text);
        return;
    }
    const char *separator = name && strcmp(record->path, "/") != 0 ? "/" : "";
    char place[MESSAGE_BYTES];
    snprintf(place, sizeof place, "%s:%s%s%s", record->file, record->path, separator, name ? name : "");
    if (is_error)
        report_error("%s: %s", place, text);
    else
        report_warning("%s: %s", place, text);
}

bool job_error(const struct job_record *record, const char *name, const char *format, ...) {
    va_list values;
    va_start(values, format);
    tell(record, true, name, format, values);
    va_end(values);
    return false;
}

void job_warning(const struct job_record *record, const char *name, const char *format, ...) {
    va_list values;
    va_start(values, format);
    tell(record, false, name, format, values);
    va_end(values);
}

bool job_objection(const struct job_record *record, const char *name, const char *format, ...) {
    va_list values;
    va_start(values, format);
    tell(record, !record->is_only_shown, name, format, values);
    va_end(values);
    return record->is_only_shown;
}

struct strbuf error_place(const struct job_record *record, const struct problem_error *error) {
    if (error->input == NO_INPUT)
        return (struct strbuf){""};
    const struct job_array *array = &record->job.inputs[error->input];
    const struct source *source = &record->sources[error->input];
    int64_t position =
        input_slab(record, error->input, error->problem) * array_elements(array) + error->element;
    int64_t index[MAX_AXES];
    for (int axis = source->axes - 1; axis >= 0; axis--) {
        index[axis] = position % source->shape[axis];
        position /= source->shape[axis];
    }
    struct strbuf place = strbuf_format("%s", record->schema->inputs[error->input].name);
    for (int axis = 0; axis < source->axes; axis++)
        strbuf_append(&place, "%s%" PRId64 "%s", axis ? "," : "[", index[axis],
                      axis + 1 == source->axes ? "]" : "");
    return place;
}
