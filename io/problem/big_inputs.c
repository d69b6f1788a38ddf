// Inputs whose values decide their types, or those of the outputs.
#include "io/problem/source.h"

#include "core/big.h"
#include "io/h5/big.h"
#include "io/h5/chunks.h"
#include "io/problem/numbers.h"

#include <stdlib.h>

bool source_find_width(const struct job_record *record, const char *name, const struct item *item,
                       struct source *source) {
    struct source stored = *source;
    chunks_describe(item, &stored);
    if (stored.is_unwritten && item->elements > 0)
        return job_error(record, name, "was never written; a fill value does not serve for text");
    int64_t bits = item_big_bits(item);
    if (bits < 0)
        return job_error(record, name, "cannot be read: %s", hdf_cause().text);
    return source_take_width(record, name, bits, source);
}

// What is no integer counts as 0 here, and makes an invalid problem later.
static bool meter_item(struct meter *meter, const struct item *item, const struct source *source,
                       enum dtype type, int64_t total) {
    struct conversion conversion = conversion_for(source, type, false);
    int64_t step = clamp_size(MIB / dtype_size(conversion.wanted), 1, max_size(total, 1));
    void *values = calloc((size_t)step, (size_t)dtype_size(conversion.wanted));
    bool is_read = values != NULL;
    for (int64_t first = 0; is_read && first < total; first += step) {
        int64_t count = min_size(step, total - first);
        is_read = item_read_run(item, conversion.read, first, count, values);
        struct strbuf unused;
        for (int64_t i = 0; is_read && i < count; i++)
            i = convert_until_fault(conversion, values, i, count, &unused);
        meter_add(meter, values, conversion.wanted, count);
    }
    free(values);
    return is_read;
}

static bool measure(struct job_record *record, hid_t group, int input) {
    struct source *source = &record->sources[input];
    const struct input_field *field = &record->schema->inputs[input];
    struct item item;
    struct meter meter = {0};
    bool is_read = item_open_expected(&item, group, field->name) &&
                   (source->is_unwritten || source_start_meter(source, field, &meter)) &&
                   meter_item(&meter, &item, source, metered_type(source, field),
                              source->is_unwritten ? 1 : item.elements);
    source->magnitudes = meter_end(&meter);
    if (source->is_unwritten) // all its entries are equal, so it has rank 1
        source->magnitudes.minor_bits = source->magnitudes.bits + 1;
    item_close(&item);
    return is_read || job_error(record, field->name, "cannot be read: %s", hdf_cause().text);
}

bool job_measure_inputs(struct job_record *record, hid_t group, int64_t most_bytes) {
    bool is_read = true;
    for (int input = 0; input < MAX_INPUTS; input++)
        if (input_is_metered(record, input) && source_bytes(&record->sources[input]) <= most_bytes)
            is_read &= measure(record, group, input);
    return is_read;
}
