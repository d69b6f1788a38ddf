// From a caller's lists of inputs and options to a job that its kind has validated.
#include "api/objects.h"
#include "api/staging.h"
#include "core/options.h"
#include "util/spelling.h"

#include <stdlib.h>

enum { ORDER = MAX_OPTIONS, OUTPUTS, ALL_OPTIONS };

// The place of a name in a list that ends with NULL. Otherwise it sets the message, and returns -1.
static int find_name(const char *name, const char *const *names, const char *what, const char *owner) {
    int index = choice_index(names, name);
    if (index < 0)
        api_fail(QUINTET_BAD_ARGUMENT, "%s: is not %s of %s, which has %s%s", name, what, owner,
                 strbuf_choices(names).text, did_you_mean(name, names).text);
    return index;
}

// An unknown kind has no fields.
static const struct schema *schema_named(const char *kind) {
    static const struct schema none;
    for (int i = 0; kind && kinds[i]; i++)
        if (strcasecmp(kinds[i]->schema.kind, kind) == 0)
            return &kinds[i]->schema;
    return &none;
}

const char *quintet_input_name(const char *kind, int index) {
    return index >= 0 && index < MAX_INPUTS ? schema_named(kind)->inputs[index].name : NULL;
}

const char *quintet_option_name(const char *kind, int index) {
    return index >= 0 && index < MAX_OPTIONS ? schema_named(kind)->options[index].name : NULL;
}

const char *quintet_output_name(const char *kind, int index) {
    return index >= 0 && index < MAX_OUTPUTS ? schema_named(kind)->outputs[index].name : NULL;
}

static quintet_code take_kind(struct job_record *record, const char *name) {
    int count = 0;
    while (kinds[count])
        count++;
    const char *names[count + 1];
    for (int kind = 0; kind <= count; kind++)
        names[kind] = kind < count ? kinds[kind]->schema.kind : NULL;
    int kind = find_name(name, names, "a kind", "quintet");
    if (kind < 0)
        return QUINTET_BAD_ARGUMENT;
    record->schema = &kinds[kind]->schema;
    record->job = (struct job){kind, 1};
    return QUINTET_SUCCESS;
}

static quintet_code take_options(struct job_record *record, const quintet_option *option) {
    const struct option_field *fields[ALL_OPTIONS];
    const char *names[ALL_OPTIONS + 1] = {0};
    int64_t values[ALL_OPTIONS] = {0};
    bool given[ALL_OPTIONS] = {0};
    int own = 0;
    for (; record->schema->options[own].name; own++)
        fields[own] = &record->schema->options[own];
    fields[own] = &order_option;
    fields[own + 1] = &outputs_option;
    for (int i = 0; i < own + 2; i++)
        names[i] = fields[i]->name;
    for (; option && option->name; option++) {
        int found = find_name(option->name, names, "an option", record->schema->kind);
        if (found < 0)
            return QUINTET_BAD_ARGUMENT;
        int i = found < own ? found : ORDER + found - own;
        if (given[i] || !option->value)
            return api_fail(QUINTET_BAD_ARGUMENT, "%s: %s", option->name,
                            given[i] ? "is given twice" : "has no value");
        if (!option_parse(record, option->name, fields[found], option->value, &values[i]))
            return api_fail(QUINTET_BAD_ARGUMENT, "%s", record->refusal->text);
        given[i] = true;
    }
    memcpy(record->job.options, values, sizeof record->job.options);
    memcpy(record->option_given, given, sizeof record->option_given);
    record->job.column_major = values[ORDER];
    record->outputs_given = given[OUTPUTS];
    for (int output = 0; output < MAX_OUTPUTS; output++)
        record->output_named[output] = values[OUTPUTS] >> output & 1;
    return QUINTET_SUCCESS;
}

// Values that are not integers count for nothing here, and make invalid problems later.
static uint64_t largest_parameter(const void *values, const struct source *source, uint64_t limit) {
    bool is_real = dtype_is_real(source->type);
    uint64_t most = limit > INT64_MAX && source->type != DTYPE_U64 ? INT64_MAX : limit;
    uint64_t largest = 0;
    for (int64_t i = 0, count = source_elements(source); i < count; i++) {
        uint64_t value = is_real ? 0 : load_integer(values, source->type, i);
        if (is_real)
            memcpy(&value, &(double){load_real(values, source->type, i)}, sizeof value);
        if ((!is_real || cast_element((struct cast){DTYPE_F64, DTYPE_I64}, &value)) && value <= most &&
            value > largest)
            largest = value;
    }
    return largest;
}

// Parameters size the outputs, so they must not change afterwards.
static quintet_code copy_parameter(quintet_job *job, int input) {
    struct backend *backend = &job->context->backend;
    struct source *source = &job->record.sources[input];
    struct array *array = &job->call.inputs[input];
    const struct input_field *field = &job->record.schema->inputs[input];
    context_await_caller(job->context);
    void *copy = job->parameters[input] = malloc((size_t)source_bytes(source) + 1);
    if (copy)
        stage_fetch(backend, copy, source->type, array);
    struct fault fault = backend_take_fault(backend);
    if (!copy || fault.status != STATUS_OK)
        return api_fail(fault.status == STATUS_FAILED ? QUINTET_NO_DEVICE : QUINTET_NO_MEMORY, "%s: %s",
                        field->name, fault.status == STATUS_OK ? "out of host memory" : fault.text);
    source->largest = largest_parameter(copy, source, field->parameter_limit);
    *array = (struct array){copy, number_type_of(source->type), false, source->axes};
    for (int64_t axis = source->axes - 1, stride = 1; axis >= 0; stride *= source->shape[axis--]) {
        array->shape[axis] = source->shape[axis];
        array->strides[axis] = stride;
    }
    return QUINTET_SUCCESS;
}

static quintet_code take_input(quintet_job *job, int input, const quintet_array *given) {
    struct array *array = &job->call.inputs[input];
    struct source *source = &job->record.sources[input];
    if (source->present)
        return api_fail(QUINTET_BAD_ARGUMENT, "%s: is given twice", given->name);
    quintet_code code = array_import(job->context, given, array);
    if (code != QUINTET_SUCCESS)
        return code;
    if (!array->data && array_count(array) > 0)
        return api_fail(QUINTET_BAD_ARGUMENT, "%s: has no data", given->name);
    *source = (struct source){.present = true,
                              .type = dtype_holding(array->type),
                              .half_precision = given->type == QUINTET_FLOAT16,
                              .axes = array->axes};
    memcpy(source->shape, array->shape, sizeof source->shape);
    if (!source_suit_field(&job->record, input, given->type == QUINTET_UINT8))
        return api_fail(QUINTET_BAD_ARGUMENT, "%s", job->record.refusal->text);
    if (given->type == QUINTET_TEXT)
        return input_find_width(job, input);
    return job->record.schema->inputs[input].parameter ? copy_parameter(job, input) : QUINTET_SUCCESS;
}

static quintet_code take_inputs(quintet_job *job, const quintet_array *given, bool *is_any_on_gpu) {
    const struct schema *schema = job->record.schema;
    const char *names[MAX_INPUTS + 1];
    for (int input = 0; input <= MAX_INPUTS; input++)
        names[input] = schema->inputs[input].name;
    for (; given->name; given++) {
        int input = find_name(given->name, names, "an input", schema->kind);
        quintet_code code = input < 0 ? QUINTET_BAD_ARGUMENT : take_input(job, input, given);
        if (code != QUINTET_SUCCESS)
            return code;
        *is_any_on_gpu |= given->device == QUINTET_GPU;
    }
    for (int input = 0; names[input]; input++) {
        const struct input_field *field = &schema->inputs[input];
        bool is_replaced =
            field->substitute && job->record.sources[choice_index(names, field->substitute)].present;
        for (int i = 0; field->waiver && schema->options[i].name; i++)
            is_replaced |= job->record.option_given[i] && strcmp(schema->options[i].name, field->waiver) == 0;
        if (!job->record.sources[input].present && !field->optional && !is_replaced)
            return api_fail(QUINTET_BAD_ARGUMENT, "%s: is missing; %s needs an input of that name",
                            names[input], schema->kind);
    }
    return QUINTET_SUCCESS;
}

static quintet_code list_outputs(quintet_job *job, quintet_device device) {
    const struct job_record *record = &job->record;
    for (int output = 0, place = 0; output < MAX_OUTPUTS; output++) {
        if (!record->job.outputs[output].present)
            continue;
        int64_t *shape = job->details[place].shape;
        enum dtype type = record->job.outputs[output].type;
        quintet_array listed = {record->schema->outputs[output].name,
                                NULL,
                                type_export(type),
                                job_output_shape(record, output, shape),
                                shape,
                                NULL,
                                dtype_is_text(type) ? QUINTET_CPU : device,
                                dtype_is_text(type) ? dtype_size(type) : 0};
        job->details[place].field = output;
        job->outputs[place++] = listed;
        quintet_code code = array_import(job->context, &listed, &job->call.outputs[output]);
        if (code != QUINTET_SUCCESS)
            return code;
        array_follow_order(&job->call.outputs[output], &record->job, &record->job.outputs[output]);
    }
    return QUINTET_SUCCESS;
}

static quintet_code prepare(quintet_job *job, const char *kind, const quintet_array *inputs,
                            const quintet_option *options) {
    struct job_record *record = &job->record;
    bool on_gpu = false;
    quintet_code code = take_kind(record, kind);
    if (code == QUINTET_SUCCESS)
        code = take_options(record, options);
    if (code == QUINTET_SUCCESS)
        code = take_inputs(job, inputs, &on_gpu);
    if (code == QUINTET_SUCCESS)
        code = job_meter_inputs(job);
    if (code != QUINTET_SUCCESS)
        return code;
    if (!job_validate(record))
        return api_fail(QUINTET_BAD_ARGUMENT, "%s", record->refusal->text);
    for (int input = 0; input < MAX_INPUTS; input++) {
        array_follow_order(&job->call.inputs[input], &record->job, &record->job.inputs[input]);
        if (input_is_repeated(record, input) && record->job.count > 0)
            array_broadcast(&job->call.inputs[input], &record->grid, record->sources[input].varies);
    }
    job->errors.most = MOST_TOLD_ERRORS;
    job->statuses =
        (struct statuses){0, record->job.count, malloc((size_t)record->job.count + 1), &job->errors};
    if (!job->statuses.status_codes)
        return api_fail(QUINTET_NO_MEMORY, "out of host memory for the statuses");
    memset(job->statuses.status_codes, STATUS_PENDING, (size_t)record->job.count);
    job->call.job = &record->job;
    job->call.statuses = &job->statuses;
    return list_outputs(job, on_gpu ? QUINTET_GPU : QUINTET_CPU);
}

quintet_code quintet_prepare(quintet_context *context, const char *kind, const quintet_array *inputs,
                             const quintet_option *options, quintet_job **job) {
    if (job)
        *job = NULL;
    if (!context || !kind || !inputs || !job)
        return api_fail(QUINTET_BAD_ARGUMENT, "%s: is NULL",
                        !context  ? "context"
                        : !kind   ? "kind"
                        : !inputs ? "inputs"
                                  : "job");
    quintet_job *made = calloc(1, sizeof *made);
    if (!made)
        return api_fail(QUINTET_NO_MEMORY, "out of host memory");
    made->context = context;
    made->record.refusal = &made->cause;
    void *entered = context_enter(context);
    quintet_code code = prepare(made, kind, inputs, options);
    context_leave(context, entered);
    if (code == QUINTET_SUCCESS)
        *job = made;
    else
        quintet_free(made);
    return code;
}
