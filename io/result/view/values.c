// Statuses, causes and values. A status is read before its outputs, so a run that is still going cannot
// make an unwritten output look like an answer.
#include "io/problem/job_reader.h"
#include "io/result/view/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Under `ok`, all bits set is a value like any other: a scan's, or a residue modulo 2^32. In a signed integer
// it is the −1 that ends a list of indices. A singular problem's blank may be any NaN.
static struct value output_value(const void *data, enum dtype type, int64_t index, uint8_t status) {
    size_t size = (size_t)dtype_size(type);
    bool is_blank = !status_is_answer(status) ||
                    (status != STATUS_OK && !dtype_is_signed_integer(type) &&
                     memcmp((const char *)data + (size_t)index * size, &(uint64_t){UINT64_MAX}, size) == 0);
    is_blank |= status == STATUS_SINGULAR && dtype_is_real(type) && isnan(load_real(data, type, index));
    return is_blank ? (struct value){VALUE_BLANK} : value_load(data, type, index);
}

// MATLAB gives its integers as floats.
static struct value parameter_value(const struct surveyed_job *job, const struct field *field,
                                    const void *data, int64_t index, int64_t problem) {
    if (!field->is_shared && (problem < job->held.first || problem - job->held.first >= job->held.count))
        return (struct value){VALUE_BLANK};
    struct value value = value_load(data, field->type, field->is_shared ? 0 : index);
    bool is_whole = value_is_real(value) && fabs(value.real) <= 0x1p53 && value.real == floor(value.real);
    return is_whole ? value_of_integer((int64_t)value.real) : value;
}

static bool read_scalars(struct survey *survey, struct block *block, int index) {
    const struct field *field = &survey->job.fields[index];
    const struct item *item = &survey->state->items[index];
    union {
        double f64[BLOCK_ROWS];
        float f32[BLOCK_ROWS];
        uint64_t u64[BLOCK_ROWS];
        uint32_t u32[BLOCK_ROWS];
    } data;
    struct range range = field->is_shared ? (struct range){0, 1} : (struct range){block->first, block->count};
    if (!(survey->has_results ? item_read_run(item, field->type, range.first, range.count, &data)
                              : parameter_read(item, survey->state->parameter, range, &data)))
        return survey_report_unreadable(survey, field->name);
    for (int64_t i = 0; i < block->count; i++)
        block->scalars[index][i] = field->role == FIELD_OUTPUT
                                       ? output_value(&data, field->type, i, block->statuses[i])
                                       : parameter_value(&survey->job, field, &data, i, block->first + i);
    return true;
}

static void find_causes(const struct cause_table *table, const char *job_path, struct block *block) {
    uint64_t job = cause_job_key(job_path);
    for (int64_t k = 0; k < table->used; k++) {
        const struct stored_cause *cause = &table->records[k];
        if (cause->job != job)
            continue;
        int64_t end =
            min_size(size_add(cause->problems.first, cause->problems.count) - block->first, block->count);
        for (int64_t i = max_size(cause->problems.first - block->first, 0); i < end; i++)
            if (block->statuses[i] == cause->status)
                block->causes[i] = cause->text;
    }
}

static bool read_statuses(struct survey *survey, struct block *block) {
    memset(block->statuses, STATUS_PENDING, (size_t)block->count);
    if (survey->has_results &&
        !item_read_run_as_stored(&survey->state->status, block->first, block->count, block->statuses))
        return survey_report_unreadable(survey, "status");
    bool has_failures = false;
    for (int64_t i = 0; i < block->count; i++) {
        if (block->statuses[i] >= FINAL_STATUSES)
            block->statuses[i] = STATUS_PENDING;
        has_failures |= status_is_failure(block->statuses[i]);
        block->causes[i] = NULL;
    }
    if (has_failures)
        find_causes(&survey->state->causes, survey->job.path, block);
    return true;
}

const struct block *survey_read_block(struct survey *survey, int64_t first) {
    struct block *block = &survey->state->block;
    if (block->count > 0 && block->first == first)
        return block;
    block->first = first;
    block->count = min_size(BLOCK_ROWS, survey->job.count - first);
    bool is_read = read_statuses(survey, block);
    for (int i = 0; is_read && i < survey->job.field_count; i++)
        is_read = survey->job.fields[i].axes > 0 || read_scalars(survey, block, i);
    return is_read ? block : NULL;
}

bool survey_read_array(struct survey *survey, int field, int64_t problem) {
    struct survey_state *state = survey->state;
    const struct field *array = &survey->job.fields[field];
    free(state->array.data);
    state->array.field = array;
    state->array.status = state->block.statuses[problem - state->block.first];
    state->array.data = calloc((size_t)array->elements + 1, (size_t)dtype_size(array->type));
    return (state->array.data && item_read_run(&state->items[field], array->type, problem * array->elements,
                                               array->elements, state->array.data)) ||
           survey_report_unreadable(survey, array->name);
}

struct value survey_array_value(const struct survey *survey, int64_t position) {
    const struct field *field = survey->state->array.field;
    int64_t in_file = survey->job.column_major ? 0 : position;
    for (int axis = field->axes - 1; survey->job.column_major && axis >= 0; axis--) {
        in_file = in_file * field->shape[axis] + position % field->shape[axis];
        position /= field->shape[axis];
    }
    return output_value(survey->state->array.data, field->type, in_file, survey->state->array.status);
}
