#include "io/problem/source.h"

#include "core/job.h"
#include "io/h5/chunks.h"
#include "io/problem/numbers.h"
#include "io/problem/storage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool parameter_read(const struct item *item, const struct source *source, struct range range, void *values) {
    return read_converted(item, conversion_for(source, parameter_type(source), false), range, 0xFF, values);
}

// Values that are not integers count as 0 here, and make invalid problems later.
static bool survey_parameter(const struct item *item, struct source *source, uint64_t limit) {
    enum dtype type = parameter_type(source) == DTYPE_U64 ? DTYPE_U64 : DTYPE_I64;
    uint64_t most = type == DTYPE_I64 && limit > INT64_MAX ? INT64_MAX : limit;
    int64_t distinct = source->is_unwritten ? 1 : item->elements;
    int64_t stretch = clamp_size(distinct, 1, MIB);
    uint64_t *values = calloc((size_t)stretch, sizeof *values);
    bool is_read = values != NULL;
    for (int64_t first = 0; is_read && first < distinct; first += stretch) {
        struct range range = {first, min_size(stretch, distinct - first)};
        is_read = read_converted(item, conversion_for(source, type, false), range, 0, (char *)values);
        for (int64_t i = 0; i < range.count; i++)
            source->largest = values[i] <= most && values[i] > source->largest ? values[i] : source->largest;
        source->parameter_hash =
            hash_bytes(source->parameter_hash, values, range.count * (int64_t)sizeof *values);
    }
    free(values);
    return is_read;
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
    return survey_parameter(item, source, field->parameter_limit) ||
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

static bool read_input(struct job_record *record, const struct names *names, int input,
                       struct gathering *gathering) {
    const struct input_field *field = &record->schema->inputs[input];
    struct name *link = names_find(names, field->name, false);
    bool has_attribute = field->parameter && names_find(names, field->name, true);
    hid_t group = names->group;
    struct item item = {0};
    if (link && !has_attribute)
        link->is_plain = item_open_plain(&item, names->plain, link->address);
    if ((link || has_attribute) && !item_is_open(&item) &&
        !source_open(record, group, field->name, field->parameter, &item))
        return false;
    if (!item_is_open(&item) && link)
        return job_error(record, field->name, "is not a dataset; %s needs one of that name%s",
                         record->schema->kind,
                         matlab_is_sparse(group, field->name) ? ", so save a sparse matrix as full(a)" : "");
    if (!item_is_open(&item))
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

bool job_read_inputs(struct job_record *record, const struct names *names, const struct guard *guard) {
    struct gathering gathering = {guard};
    bool valid = true;
    for (int i = 0; record->schema->inputs[i].name; i++) {
        if (read_input(record, names, i, &gathering))
            continue;
        source_free(&record->sources[i]);
        record->sources[i] = unknown_source();
        valid = false;
    }
    for (int i = 0; i < MAX_INPUTS; i++)
        valid &= has_all_records(record, gathering.record_dimensions, i);
    return source_files_fit(&gathering.files, record) && valid;
}
