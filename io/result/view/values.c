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
static struct value parameter_value(const struct job_view *job, const struct view_field *field,
                                    const void *data, int64_t index, int64_t problem) {
    if (!field->is_shared && (problem < job->held.first || problem - job->held.first >= job->held.count))
        return (struct value){VALUE_BLANK};
    struct value value = value_load(data, field->type, field->is_shared ? 0 : index);
    bool is_whole = value_is_real(value) && fabs(value.real) <= 0x1p53 && value.real == floor(value.real);
    return is_whole ? value_of_integer((int64_t)value.real) : value;
}

static bool read_scalars(struct file_view *view, struct view_block *block, int index) {
    const struct view_field *field = &view->job.fields[index];
    const struct item *item = &view->state->items[index];
    union {
        double f64[BLOCK_ROWS];
        float f32[BLOCK_ROWS];
        uint64_t u64[BLOCK_ROWS];
        uint32_t u32[BLOCK_ROWS];
    } data;
    struct range range = field->is_shared ? (struct range){0, 1} : (struct range){block->first, block->count};
    if (!(view->has_results ? item_read_run(item, field->type, range.first, range.count, &data)
                            : parameter_read(item, view->state->parameter, range, &data)))
        return view_report_unreadable(view, field->name);
    for (int64_t i = 0; i < block->count; i++)
        block->scalars[index][i] = field->role == FIELD_OUTPUT
                                       ? output_value(&data, field->type, i, block->status_codes[i])
                                       : parameter_value(&view->job, field, &data, i, block->first + i);
    return true;
}

static void find_causes(const struct cause_table *table, const char *job_path, struct view_block *block) {
    uint64_t job = cause_job_key(job_path);
    for (int64_t k = 0; k < table->used; k++) {
        const struct stored_cause *cause = &table->records[k];
        if (cause->job != job)
            continue;
        int64_t end =
            min_size(size_add(cause->problems.first, cause->problems.count) - block->first, block->count);
        for (int64_t i = max_size(cause->problems.first - block->first, 0); i < end; i++)
            if (block->status_codes[i] == cause->status)
                block->causes[i] = cause->text;
    }
}

static bool read_statuses(struct file_view *view, struct view_block *block) {
    memset(block->status_codes, STATUS_PENDING, (size_t)block->count);
    if (view->has_results &&
        !item_read_run_as_stored(&view->state->status, block->first, block->count, block->status_codes))
        return view_report_unreadable(view, "status");
    bool has_failures = false;
    for (int64_t i = 0; i < block->count; i++) {
        if (block->status_codes[i] >= FINAL_STATUSES)
            block->status_codes[i] = STATUS_PENDING;
        has_failures |= status_is_failure(block->status_codes[i]);
        block->causes[i] = NULL;
    }
    if (has_failures)
        find_causes(&view->state->causes, view->job.path, block);
    return true;
}

const struct view_block *view_read_block(struct file_view *view, int64_t first) {
    struct view_block *block = &view->state->block;
    if (block->count > 0 && block->first == first)
        return block;
    block->first = first;
    block->count = min_size(BLOCK_ROWS, view->job.count - first);
    bool is_read = read_statuses(view, block);
    for (int i = 0; is_read && i < view->job.field_count; i++)
        is_read = view->job.fields[i].axes > 0 || read_scalars(view, block, i);
    return is_read ? block : NULL;
}

bool view_read_array(struct file_view *view, int field, int64_t problem) {
    struct view_state *state = view->state;
    const struct view_field *array = &view->job.fields[field];
    free(state->array.data);
    state->array.field = array;
    state->array.status = state->block.status_codes[problem - state->block.first];
    state->array.data = calloc((size_t)array->elements + 1, (size_t)dtype_size(array->type));
    return (state->array.data && item_read_run(&state->items[field], array->type, problem * array->elements,
                                               array->elements, state->array.data)) ||
           view_report_unreadable(view, array->name);
}

struct value view_array_value(const struct file_view *view, int64_t position) {
    const struct view_field *field = view->state->array.field;
    int64_t in_file = view->job.column_major ? 0 : position;
    for (int axis = field->axes - 1; view->job.column_major && axis >= 0; axis--) {
        in_file = in_file * field->shape[axis] + position % field->shape[axis];
        position /= field->shape[axis];
    }
    return output_value(view->state->array.data, field->type, in_file, view->state->array.status);
}
