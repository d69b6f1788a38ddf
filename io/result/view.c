// A job's size and fields come from its validated record in a problem file, and from its datasets in a result
// file.
#include "io/result/view.h"

#include "core/big.h"
#include "io/problem/attributes.h"
#include "io/problem/labels.h"
#include "io/problem/open_inputs.h"
#include "io/problem/source.h"
#include "io/result/notes.h"
#include "io/result/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Big integers in decimal; NULL for a blank.
struct decimals {
    char **texts;
    int64_t count;
};

static void decimals_free(struct decimals *decimals) {
    for (int64_t i = 0; i < decimals->count; i++)
        free(decimals->texts[i]);
    free((void *)decimals->texts);
    *decimals = (struct decimals){0};
}

static bool decimals_read(struct decimals *decimals, const struct item *item, enum dtype type,
                          struct range range) {
    int64_t step = clamp_size(MIB / dtype_size(type), 1, max_size(range.count, 1));
    decimals_free(decimals);
    decimals->texts = (char **)calloc((size_t)range.count + 1, sizeof *decimals->texts);
    char *stored = calloc((size_t)step, (size_t)dtype_size(type));
    bool is_read = decimals->texts && stored;
    while (is_read && decimals->count < range.count) {
        int64_t count = min_size(step, range.count - decimals->count);
        is_read = item_read_run(item, type, range.first + decimals->count, count, stored);
        for (int64_t i = 0; is_read && i < count; i++)
            decimals->texts[decimals->count++] = big_decimal(stored + i * dtype_size(type), type);
    }
    free(stored);
    return is_read;
}

static struct value decimals_value(const struct decimals *decimals, int64_t index, uint8_t status) {
    const char *text = status_is_answer(status) ? decimals->texts[index] : NULL;
    return (struct value){text ? VALUE_BIG : VALUE_BLANK, .text = text};
}

_Static_assert((int)BLOCK_ROWS <= (int)CAUSE_WINDOW, "a block has its causes");

struct view_state {
    struct result_reader *results; // or the next
    struct problem_file problems;

    // Of the open job.
    const struct job_record *record;
    struct view_field fields[MOST_FIELDS];
    const struct item *items[MOST_FIELDS];
    axis_set varies[MOST_FIELDS];
    struct shown_label {
        struct label label;
        struct note values; // of the block's slabs
    } labels[MOST_LABELS];  // the last fields
    int label_count;
    struct item parameter; // in a problem file
    struct view_block block;
    struct decimals scalars[MOST_FIELDS];
    struct {
        const struct view_field *field;
        uint8_t status;
        void *data;
        struct decimals decimals;
    } array;
};

static bool open_results(struct file_view *view, const struct catalogue *catalogue) {
    struct result_reader *results = view->state->results = results_open(view->path, NULL, catalogue);
    if (!results || !results_list_own_jobs(results))
        return false;
    view->shard = results->shard;
    view->provenance = results->provenance;
    view->job_count = results->job_count;
    return results_read_causes(results);
}

bool view_open(struct file_view *view, const char *path, const struct catalogue *catalogue) {
    *view = (struct file_view){path, .state = calloc(1, sizeof *view->state)};
    if (!view->state)
        return report_error("%s: out of memory", path);
    hdf_start_thread();
    hid_t file = hdf_open_for_reading(path);
    if (file < 0)
        return false;
    view->has_results = is_result_file(file);
    H5Fclose(file);
    if (view->has_results)
        return open_results(view, catalogue);
    bool is_valid = problem_file_open_to_show(&view->state->problems, path, catalogue);
    view->job_count = view->state->problems.job_count;
    return is_valid;
}

static void close_job(struct file_view *view) {
    struct view_state *state = view->state;
    item_close(&state->parameter);
    notes_free(&view->job);
    free(state->array.data);
    state->array.data = NULL;
    decimals_free(&state->array.decimals);
    for (int i = 0; i < view->job.field_count; i++)
        decimals_free(&state->scalars[i]);
    for (; state->label_count > 0; state->label_count--) {
        label_close(&state->labels[state->label_count - 1].label);
        note_free(&state->labels[state->label_count - 1].values);
    }
    state->block.count = 0;
}

void view_close(struct file_view *view) {
    if (!view->state)
        return;
    close_job(view);
    results_close(view->state->results);
    problem_file_close(&view->state->problems);
    free(view->state);
}

const char *view_job_path(const struct file_view *view, int64_t index) {
    return view->has_results ? view->state->results->job_paths[index]
                             : view->state->problems.jobs[index].path;
}

bool view_open_job(struct file_view *view, int64_t index) {
    struct view_state *state = view->state;
    close_job(view);
    if (view->has_results && !results_open_listed_job(state->results, index))
        return false;
    const struct job_record *record = state->record =
        view->has_results ? &state->results->record : &state->problems.jobs[index];
    view->job = (struct job_view){record->path,      record->job.kind,         record->schema,
                                  record->job.count, record->job.batched,      &record->grid,
                                  record->held,      record->job.column_major, .fields = state->fields};
    return true;
}

static void take_shape(struct view_field *field, int axes, const int64_t *shape, bool is_reversed) {
    field->axes = axes;
    field->elements = 1;
    for (int axis = 0; axis < axes; axis++) {
        field->shape[axis] = shape[is_reversed ? axes - 1 - axis : axis];
        field->elements = size_mul(field->elements, shape[axis]);
    }
}

static bool add_input(struct file_view *view, hid_t group, int input) {
    struct view_state *state = view->state;
    struct job_view *job = &view->job;
    const struct input_field *known = &job->schema->inputs[input];
    const struct job_array *array = &state->record->job.inputs[input];
    const struct source *source = &state->record->sources[input];
    if (!array->present)
        return true;
    state->items[job->field_count] = &state->parameter;
    state->varies[job->field_count] = source->varies;
    struct view_field *field = &job->fields[job->field_count++];
    *field = (struct view_field){known->name, known->parameter ? FIELD_PARAMETER : FIELD_INPUT,
                                 parameter_type(source),
                                 .is_shared = job->batched && !source->varies && job->count != 1};
    int64_t shape[MAX_AXES];
    array_shape(array, job->column_major, shape);
    if (array->tensor)
        take_shape(field, source->axes, source->shape, job->column_major);
    else if (array->axes == 0 && !known->parameter) // only a parameter's value is shown
        take_shape(field, 1, (int64_t[]){1}, false);
    else
        take_shape(field, array->axes, shape, false);
    return !known->parameter || item_open(&state->parameter, group, known->name, source->attribute) ||
           report_unreadable(state->record, known->name);
}

static bool add_label(void *context, struct label *label) {
    struct file_view *view = context;
    struct view_state *state = view->state;
    if (state->label_count == MOST_LABELS) {
        job_warning(state->record, label->name, "is not shown, since the job has over %d labels",
                    MOST_LABELS);
        label_close(label);
        return true;
    }
    state->labels[state->label_count++].label = *label;
    state->varies[view->job.field_count] = label->varies;
    view->job.fields[view->job.field_count++] =
        (struct view_field){label->name, FIELD_LABEL, label_shown_type(label), .elements = 1};
    return true;
}

static bool add_labels(struct file_view *view, hid_t group) {
    const struct job_record *record = view->state->record;
    return !record->may_have_labels || labels_visit(record, group, add_label, view) ||
           report_unreadable(record, "a label");
}

static bool describe_problems(struct file_view *view) {
    const struct job_record *record = view->state->record;
    hid_t group = H5Gopen2(view->state->problems.open->file, record->path, H5P_DEFAULT);
    bool is_sound = notes_read(view, group, record) || report_unreadable(record, "an attribute");
    for (int i = 0; is_sound && record->schema->inputs[i].name; i++)
        is_sound = add_input(view, group, i);
    is_sound = is_sound && add_labels(view, group);
    H5Gclose(group);
    return is_sound;
}

// A name that is absent, or a group's, is an output that was not wanted.
static bool add_array(struct file_view *view, int array, enum field_role role) {
    struct result_reader *results = view->state->results;
    struct job_view *job = &view->job;
    const char *name = results_array_name(results, array);
    if (!results_open_array(results, array))
        return !results->is_refused;
    const struct item *item = view->state->items[job->field_count] = &results->items[array];
    struct view_field *field = &job->fields[job->field_count++];
    *field = (struct view_field){name, role, shown_type(item), .is_shared = job->batched && item->axes == 0};
    int batch_axes = field->is_shared ? 0 : job->grid->axes;
    view->state->varies[job->field_count - 1] = field->is_shared ? 0 : grid_long_axes(job->grid);
    if (item->axes < batch_axes)
        return results_refuse_changed(results, name);
    take_shape(field, item->axes - batch_axes, item->shape + batch_axes, job->column_major);
    bool fits = role == FIELD_PARAMETER ? field->axes == 0 && !dtype_is_text(field->type) : !field->is_shared;
    if (field->type == DTYPE_U8 && field->axes == 2)
        fits &= attribute_read_integers(results->group, "cols", 1, &field->bit_cols) &&
                field->bit_cols >= 0 && ceil_div(field->bit_cols, 8) == field->shape[1];
    return (fits && item->elements == size_mul(batch_axes ? job->count : 1, field->elements)) ||
           results_refuse_changed(results, name);
}

static bool describe_results(struct file_view *view) {
    struct result_reader *results = view->state->results;
    bool is_sound = (notes_read(view, results->group, &results->record) ||
                     report_unreadable(&results->record, "an attribute")) &&
                    add_array(view, RESULT_PARAMETER, FIELD_PARAMETER);
    for (int output = 0; is_sound && output < MAX_OUTPUTS; output++)
        is_sound = add_array(view, output, FIELD_OUTPUT);
    return is_sound && add_labels(view, results->group);
}

bool view_read_seconds(struct file_view *view) {
    struct result_reader *results = view->state->results;
    bool is_read = !results || results_read_seconds(results) || results_refuse_changed(results, "seconds");
    view->job.seconds = view->state->record->seconds;
    return is_read;
}

bool view_describe_job(struct file_view *view) {
    view->state->block.count = 0;
    return view->has_results ? describe_results(view) : describe_problems(view);
}

// Under `ok`, all bits set is a value like any other: a scan's, or a residue modulo 2^32. In a signed integer
// it is the −1 that ends a list of indices. A singular problem's blank may be any NaN.
static struct value output_value(const void *data, enum dtype type, int64_t index, uint8_t status) {
    size_t size = (size_t)dtype_size(type);
    bool is_blank = !status_is_answer(status) || (status != STATUS_OK && !dtype_is_signed_integer(type) &&
                                                  memcmp((const char *)data + (size_t)index * size,
                                                         (uint64_t[]){UINT64_MAX, UINT64_MAX}, size) == 0);
    struct value value = value_load(data, type, index);
    is_blank |= status == STATUS_SINGULAR && dtype_is_floating(type) && isnan(value.real);
    return is_blank ? (struct value){VALUE_BLANK} : value;
}

// MATLAB gives its integers as floats.
static struct value parameter_value(const struct job_view *job, const struct view_field *field,
                                    const void *data, int64_t index, int64_t problem) {
    if (!field->is_shared && (problem < job->held.first || problem - job->held.first >= job->held.count))
        return (struct value){VALUE_BLANK};
    struct value value = value_load(data, field->type, index);
    bool is_whole = value_is_real(value) && fabs(value.real) <= 0x1p53 && value.real == floor(value.real);
    return is_whole ? value_of_integer((int64_t)value.real) : value;
}

static int64_t slab_of_row(const struct file_view *view, int field, int64_t row) {
    return grid_slab(view->job.grid, view->state->varies[field], view->state->block.first + row);
}

static bool read_label(struct file_view *view, int field, struct range slabs) {
    struct view_state *state = view->state;
    struct shown_label *shown = &state->labels[field - view->job.field_count + state->label_count];
    note_free(&shown->values);
    if (!note_read_label(&shown->values, &shown->label, slabs))
        return report_unreadable(state->record, shown->label.name);
    for (int64_t i = 0; i < state->block.count; i++)
        state->block.scalars[field][i] = shown->values.values[slab_of_row(view, field, i) - slabs.first];
    return true;
}

static bool read_scalars(struct file_view *view, struct view_block *block, int index) {
    const struct view_field *field = &view->job.fields[index];
    const struct item *item = view->state->items[index];
    const struct job_record *record = view->state->record;
    union {
        double f64[2 * BLOCK_ROWS]; // or complex
        float f32[BLOCK_ROWS];
        uint64_t u64[BLOCK_ROWS];
        uint32_t u32[BLOCK_ROWS];
    } data;
    struct range problems = {block->first, block->count};
    struct range range = grid_span(view->job.grid, view->state->varies[index], &problems);
    block->count = problems.count;
    if (field->role == FIELD_LABEL)
        return read_label(view, index, range);
    if (dtype_is_text(field->type)) {
        bool is_read = decimals_read(&view->state->scalars[index], item, field->type, range);
        for (int64_t i = 0; is_read && i < block->count; i++)
            block->scalars[index][i] =
                decimals_value(&view->state->scalars[index], i, block->status_codes[i]);
        return is_read || report_unreadable(record, field->name);
    }
    if (!(view->has_results
              ? item_read_run(item, field->type, range.first, range.count, &data)
              : parameter_read(item, &record->sources[copied_input(record->schema)], range, &data)))
        return report_unreadable(record, field->name);
    for (int64_t i = 0; i < block->count; i++)
        block->scalars[index][i] =
            field->role == FIELD_OUTPUT
                ? output_value(&data, field->type, i, block->status_codes[i])
                : parameter_value(&view->job, field, &data, slab_of_row(view, index, i) - range.first,
                                  block->first + i);
    return true;
}

const struct view_block *view_read_block(struct file_view *view, int64_t first) {
    struct view_block *block = &view->state->block;
    if (block->count > 0 && block->first == first)
        return block;
    block->first = first;
    block->count = min_size(BLOCK_ROWS, view->job.count - first);
    memset(block->status_codes, STATUS_PENDING, (size_t)block->count);
    bool is_read =
        !view->has_results || results_read_statuses(view->state->results, (struct range){first, block->count},
                                                    block->status_codes, block->causes);
    for (int i = 0; is_read && i < view->job.field_count; i++)
        is_read = view->job.fields[i].axes > 0 || read_scalars(view, block, i);
    return is_read ? block : NULL;
}

// A row of ones may be a value, but no reduced matrix has two, and no row has spare bits.
static bool is_blank_bits(const struct view_field *field, const uint8_t *bytes) {
    bool is_blank = field->shape[0] > 1 || field->bit_cols % 8 != 0;
    for (int64_t i = 0; is_blank && i < field->elements; i++)
        is_blank = bytes[i] == UINT8_MAX;
    return is_blank;
}

bool view_read_array(struct file_view *view, int field, int64_t problem) {
    struct view_state *state = view->state;
    const struct view_field *array = &view->job.fields[field];
    state->array.field = array;
    state->array.status = state->block.status_codes[problem - state->block.first];
    if (dtype_is_text(array->type))
        return decimals_read(&state->array.decimals, state->items[field], array->type,
                             (struct range){problem * array->elements, array->elements}) ||
               report_unreadable(state->record, array->name);
    free(state->array.data);
    state->array.data = calloc((size_t)array->elements + 1, (size_t)dtype_size(array->type));
    if (!state->array.data || !item_read_run(state->items[field], array->type, problem * array->elements,
                                             array->elements, state->array.data))
        return report_unreadable(state->record, array->name);
    if (array->bit_cols > 0 && !is_blank_bits(array, state->array.data))
        state->array.status = STATUS_OK;
    return true;
}

struct value view_array_value(const struct file_view *view, int64_t position) {
    const struct view_field *field = view->state->array.field;
    int64_t in_file = view->job.column_major ? 0 : position;
    for (int axis = field->axes - 1; view->job.column_major && axis >= 0; axis--) {
        in_file = in_file * field->shape[axis] + position % field->shape[axis];
        position /= field->shape[axis];
    }
    if (dtype_is_text(field->type))
        return decimals_value(&view->state->array.decimals, in_file, view->state->array.status);
    return output_value(view->state->array.data, field->type, in_file, view->state->array.status);
}
