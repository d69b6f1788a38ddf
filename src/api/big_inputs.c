// Inputs whose values decide their types, or those of the outputs.
#include "api/objects.h"

#include "api/staging.h"
#include "core/big.h"

quintet_code input_find_width(quintet_job *job, int input) {
    const struct array *array = &job->call.inputs[input];
    int64_t bits = 0;
    for (int64_t i = 0, count = array_count(array); i < count; i++)
        bits = max_size(
            bits, big_text_bits(array->data + array_offset(array, i) * array->type.bytes, array->type.bytes));
    return source_take_width(&job->record, job->record.schema->inputs[input].name, bits,
                             &job->record.sources[input])
               ? QUINTET_SUCCESS
               : api_fail(QUINTET_BAD_ARGUMENT, "%s", job->record.refusal->text);
}

// What is no integer counts as 0 here, and makes an invalid problem later.
static void meter_array(struct backend *backend, struct meter *meter, const struct array *array,
                        struct cast cast) {
    int64_t step = max_size(MIB / dtype_size(cast.wanted), 1);
    for (int64_t first = 0, total = array_count(array); first < total && !backend_failed(backend);
         first += step) {
        struct allocation *mark = backend_mark(backend);
        int64_t count = min_size(step, total - first);
        void *values = stage_copy(backend, array, cast.read, (struct range){first, count}, true);
        if (!backend_failed(backend)) {
            for (int64_t i = 0;
                 cast.read != cast.wanted && (i = cast_until_fault(cast, values, i, count)) < count;)
                store_integer(values, cast.wanted, i++, 0);
            meter_add(meter, values, cast.wanted, count);
        }
        backend_release(backend, mark);
    }
}

quintet_code job_meter_inputs(quintet_job *job) {
    struct backend *backend = &job->context->backend;
    for (int input = 0; input < MAX_INPUTS; input++) {
        struct source *source = &job->record.sources[input];
        const struct input_field *field = &job->record.schema->inputs[input];
        if (!input_is_metered(&job->record, input))
            continue;
        context_await_caller(job->context);
        struct meter meter;
        if (!source_start_meter(source, field, &meter))
            backend_fail(backend, STATUS_TOO_LARGE, "out of host memory");
        meter_array(backend, &meter, &job->call.inputs[input],
                    cast_for(source->type, metered_type(source, field), false));
        source->magnitudes = meter_end(&meter);
        struct fault fault = backend_take_fault(backend);
        if (fault.status != STATUS_OK)
            return api_fail(fault.status == STATUS_FAILED ? QUINTET_NO_DEVICE : QUINTET_NO_MEMORY, "%s: %s",
                            field->name, fault.text);
    }
    return QUINTET_SUCCESS;
}
