#include "io/problem/source.h"

#include "core/job.h"
#include "io/h5/chunks.h"
#include "io/problem/numbers.h"
#include "io/problem/storage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Sets each byte of a value that is missing, or does not convert, to `filler`.
static bool read_converted(const struct item *item, struct conversion conversion, struct range range,
                           int filler, char *values) {
    if (!item_read_run(item, conversion.read, range.first, range.count, values))
        return false;
    struct strbuf unused;
    for (int64_t i = 0; (i = convert_until_fault(conversion, values, i, range.count, &unused)) < range.count;
         i++)
        memset(values + i * (int64_t)sizeof(uint64_t), filler, sizeof(uint64_t));
    return true;
}

bool parameter_read(const struct item *item, const struct source *source, struct range range, void *values) {
    return read_converted(item, conversion_for(source, parameter_type(source), false), range, 0xFF, values);
}

static bool visit_converted(const struct item *item, struct conversion conversion, struct range range,
                            int filler, parameter_visitor *visit, void *context) {
    int64_t stretch = clamp_size(range.count, 1, MIB);
    void *values = malloc((size_t)stretch * sizeof(uint64_t));
    bool going = values != NULL;
    for (int64_t first = range.first, end = first + range.count; going && first < end; first += stretch) {
        int64_t count = min_size(stretch, end - first);
        going = read_converted(item, conversion, (struct range){first, count}, filler, values) &&
                visit(context, values, first, count);
    }
    free(values);
    return going;
}

bool parameter_visit(const struct item *item, const struct source *source, struct range range,
                     parameter_visitor *visit, void *context) {
    return visit_converted(item, conversion_for(source, parameter_type(source), false), range, 0xFF, visit,
                           context);
}

struct largest_search {
    struct source *source;
    uint64_t limit;
};

static bool note_largest(void *context, void *values, int64_t first, int64_t count) {
    const struct largest_search *search = context;
    (void)first;
    for (const uint64_t *value = values; value < (const uint64_t *)values + count; value++)
        if (*value <= search->limit && *value > search->source->largest)
            search->source->largest = *value;
    return true;
}

// Values that are not integers count as 0 here, and make invalid problems later.
static bool find_largest(const struct item *item, struct source *source, uint64_t limit) {
    enum dtype type = parameter_type(source) == DTYPE_U64 ? DTYPE_U64 : DTYPE_I64;
    struct largest_search search = {source, type == DTYPE_I64 && limit > INT64_MAX ? INT64_MAX : limit};
    struct range distinct = {0, source->is_unwritten ? 1 : item->elements};
    return visit_converted(item, conversion_for(source, type, false), distinct, 0, note_largest, &search);
}

static void keep_if_small(const struct item *item, struct source *source) {
    int64_t bytes = encoding_changes_values(source->encoding) ? 0 : source_bytes(source);
    source->values = bytes > 0 && bytes <= 4 * KIB ? calloc(1, (size_t)bytes) : NULL;
    if (source->values && !item_read_run(item, source->type, 0, item->elements, source->values))
        source_drop_values(source);
}

void source_drop_values(struct source *source) {
    free(source->values);
    source->values = NULL;
}

// What is gathered over a job's inputs.
struct gathering {
    const struct guard *guard;
    struct source_files files;
    uint64_t record_dimensions[MAX_INPUTS];
};

static bool describe_input(struct job_record *record, int input, const struct item *item,
                           struct gathering *gathering) {
    const int64_t most_parameters = (int64_t)1 << 32; // they are all read before any work starts
    const struct input_field *field = &record->schema->inputs[input];
    struct source *source = &record->sources[input];
    bool holds_uint8 = H5Tget_class(item->type) == H5T_INTEGER && H5Tget_size(item->type) == 1 &&
                       H5Tget_sign(item->type) == H5T_SGN_NONE;
    if (!source_describe(record, field->name, item, field->big != BIG_NEVER, source) ||
        !source_suit_field(record, input, holds_uint8) ||
        !storage_check_input(record, field->name, item, gathering->guard, source, &gathering->files))
        return false;
    if (dtype_is_words(source->type))
        return source_find_width(record, field->name, item, source);
    chunks_describe(item, source);
    keep_if_small(item, source);
    if (!field->parameter)
        return true;
    if (item->elements > most_parameters)
        return job_error(record, field->name, "has shape %s; at most 2^32 values are allowed",
                         strbuf_shape(item->axes, item->shape).text);
    return find_largest(item, source, field->parameter_limit) ||
           job_error(record, field->name, "cannot be read: %s", hdf_cause().text);
}

bool input_may_be_absent(const struct input_field *field, hid_t group) {
    return field->optional || (field->substitute && H5Lexists(group, field->substitute, H5P_DEFAULT) > 0) ||
           (field->waiver &&
            (H5Aexists(group, field->waiver) > 0 || H5Lexists(group, field->waiver, H5P_DEFAULT) > 0));
}

const char *first_input_name(const struct schema *schema, hid_t group) {
    const struct input_field *first = &schema->inputs[0];
    return first->substitute && H5Lexists(group, first->substitute, H5P_DEFAULT) > 0 ? first->substitute
                                                                                     : first->name;
}

static bool read_input(struct job_record *record, hid_t group, int input, struct gathering *gathering) {
    const struct input_field *field = &record->schema->inputs[input];
    struct item item;
    if (!source_open(record, group, field->name, field->parameter, &item))
        return false;
    if (item.id < 0 && H5Lexists(group, field->name, H5P_DEFAULT) > 0)
        return job_error(record, field->name, "is not a dataset; %s needs one of that name%s",
                         record->schema->kind,
                         matlab_is_sparse(group, field->name) ? ", so save a sparse matrix as full(a)" : "");
    if (item.id < 0)
        return input_may_be_absent(field, group) ||
               job_error(record, field->name, "is missing; %s needs a dataset%s of that name",
                         record->schema->kind, field->parameter ? " or attribute" : "");
    bool valid = describe_input(record, input, &item, gathering);
    gathering->record_dimensions[input] = valid ? record_dimension_of(&item) : 0;
    item_close(&item);
    return valid;
}

// NetCDF stores a variable only as far along its unlimited dimension as it was written. One that ends after
// its first record would pass for an input that all problems share.
static bool has_all_records(const struct job_record *record, const uint64_t *dimensions, int input) {
    const struct source *sources = record->sources;
    for (int other = 0; dimensions[input] && other < MAX_INPUTS; other++)
        if (dimensions[other] == dimensions[input] && sources[other].shape[0] > sources[input].shape[0])
            return job_objection(record, record->schema->inputs[input].name,
                                 "was never written at [%" PRId64 ":%" PRId64
                                 "] of the unlimited dimension that it shares with %s; write it",
                                 sources[input].shape[0], sources[other].shape[0],
                                 record->schema->inputs[other].name);
    return true;
}

bool job_read_inputs(struct job_record *record, hid_t group, const struct guard *guard) {
    struct gathering gathering = {guard};
    bool valid = true;
    for (int i = 0; record->schema->inputs[i].name; i++) {
        if (read_input(record, group, i, &gathering))
            continue;
        source_free(&record->sources[i]);
        record->sources[i] = unknown_source();
        valid = false;
    }
    for (int i = 0; i < MAX_INPUTS; i++)
        valid &= has_all_records(record, gathering.record_dimensions, i);
    return source_files_fit(&gathering.files, record) && valid;
}
