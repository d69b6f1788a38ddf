#include "io/job_reader.h"

#include "base/unknowns.h"
#include "io/chunks.h"
#include "io/matlab.h"
#include "io/numbers.h"
#include "io/source.h"
#include "io/storage.h"

#include <stdlib.h>

bool parameter_visit(const struct item *item, enum dtype type, struct range range,
                     bool (*visit)(void *context, void *values, int64_t first, int64_t count),
                     void *context) {
    int64_t stretch = clamp_size(range.count, 1, MIB);
    void *values = malloc((size_t)(stretch * dtype_size(type)));
    bool going = values != NULL;
    for (int64_t first = range.first, end = first + range.count; going && first < end; first += stretch) {
        int64_t count = min_size(stretch, end - first);
        going = item_read_run(item, type, first, count, values) && visit(context, values, first, count);
    }
    free(values);
    return going;
}

struct largest_search {
    struct source *source;
    uint64_t limit;
};

static bool note_largest(void *context, void *values, int64_t first, int64_t count) {
    const struct largest_search *search = context;
    (void)first;
    enum dtype type = parameter_type(search->source) == DTYPE_U64 ? DTYPE_U64 : DTYPE_I64;
    struct phrase unused;
    for (int64_t i = 0; i < count;) // values that are not integers become 0 here, and invalid problems later
        i = convert_until_fault(conversion_for(search->source, type, false), values, i, count, &unused) + 1;
    for (int64_t i = 0; i < count; i++) {
        uint64_t value = load_integer(values, type, i);
        bool valid = value <= search->limit && (type == DTYPE_U64 || value <= INT64_MAX);
        if (valid && value > search->source->largest)
            search->source->largest = value;
    }
    return true;
}

static void keep_if_small(const struct item *item, struct source *source) {
    int64_t bytes = source_bytes(source);
    source->values = bytes > 0 && bytes <= 4 * KIB ? calloc(1, (size_t)bytes) : NULL;
    if (source->values && !item_read_run(item, source->type, 0, item->elements, source->values))
        source_drop_values(source);
}

void source_drop_values(struct source *source) {
    free(source->values);
    source->values = NULL;
}

static bool describe_input(struct job_record *record, int input, const struct item *item,
                           const struct guard *guard) {
    const int64_t most_parameters = (int64_t)1 << 32; // they are all read before any work starts
    const struct input_field *field = &record->schema->inputs[input];
    struct source *source = &record->sources[input];
    if (!source_describe(record, field->name, item, source) ||
        !storage_check(record, field->name, item, guard))
        return false;
    chunks_describe(item, source);
    keep_if_small(item, source);
    if (!field->parameter)
        return true;
    if (item->elements > most_parameters)
        return job_error(record, field->name, "has shape %s; at most 2^32 values are allowed",
                         phrase_shape(item->axes, item->shape).text);
    struct largest_search search = {source, field->parameter_limit};
    struct range distinct = {0, source->is_unwritten ? 1 : item->elements};
    return parameter_visit(item, parameter_type(source), distinct, note_largest, &search) ||
           job_error(record, field->name, "cannot be read: %s", hdf_cause().text);
}

static bool read_input(struct job_record *record, hid_t group, int input, const struct guard *guard) {
    const struct input_field *field = &record->schema->inputs[input];
    struct item item;
    if (!source_open(record, group, field->name, field->parameter, &item))
        return false;
    if (item.id < 0 && H5Lexists(group, field->name, H5P_DEFAULT) > 0)
        return job_error(record, field->name, "is not a dataset; %s needs one of that name%s",
                         record->schema->kind,
                         matlab_is_sparse(group, field->name) ? ", so save a sparse matrix as full(a)" : "");
    if (item.id < 0)
        return field->optional ||
               job_error(record, field->name, "is missing; %s needs a dataset%s of that name",
                         record->schema->kind, field->parameter ? " or attribute" : "");
    bool valid = describe_input(record, input, &item, guard);
    item_close(&item);
    return valid;
}

bool job_read_inputs(struct job_record *record, hid_t group, const struct guard *guard) {
    bool valid = true;
    for (int i = 0; record->schema->inputs[i].name; i++) {
        if (read_input(record, group, i, guard))
            continue;
        source_drop_values(&record->sources[i]);
        record->sources[i] = unknown_source();
        valid = false;
    }
    return valid;
}
