#include "core/job.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 4096 };

int64_t source_elements(const struct source *source) {
    int64_t elements = 1;
    for (int axis = 0; axis < source->axes; axis++)
        elements = size_mul(elements, source->shape[axis]);
    return elements;
}

int64_t source_bytes(const struct source *source) {
    return source->present ? size_mul(source_elements(source), dtype_size(source->type)) : 0;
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

static void compose(char *message, const struct job_record *record, const char *name, const char *format,
                    va_list values) {
    const char *separator = name && strcmp(record->path, "/") != 0 ? "/" : "";
    snprintf(message, MESSAGE_BYTES / 2, "%s:%s%s%s: ", record->file, record->path, separator,
             name ? name : "");
    vsnprintf(message + strlen(message), MESSAGE_BYTES / 2, format, values);
}

bool job_error(const struct job_record *record, const char *name, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    compose(message, record, name, format, values);
    va_end(values);
    return report_error("%s", message);
}

void job_warning(const struct job_record *record, const char *name, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    compose(message, record, name, format, values);
    va_end(values);
    report_warning("%s", message);
}

bool job_objection(const struct job_record *record, const char *name, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    compose(message, record, name, format, values);
    va_end(values);
    if (!record->is_only_shown)
        return report_error("%s", message);
    report_warning("%s", message);
    return true;
}

struct strbuf error_place(const struct job_record *record, const struct problem_error *error) {
    if (error->input == NO_INPUT)
        return (struct strbuf){""};
    const struct job_array *array = &record->job.inputs[error->input];
    const struct source *source = &record->sources[error->input];
    int64_t position = (array->batched ? error->problem * array_elements(array) : 0) + error->element;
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
