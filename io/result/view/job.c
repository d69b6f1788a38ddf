// A job's size and fields: from its validated record in a problem file, and from its datasets in a result
// file.
#include "io/problem/job_reader.h"
#include "io/problem/open_inputs.h"
#include "io/problem/options.h"
#include "io/result/view/state.h"

#include <stdlib.h>
#include <string.h>

bool view_report_unreadable(const struct file_view *view, const char *name) {
    return report_error("%s:%s: %s cannot be read: %s", view->path, view->job.path, name, hdf_cause().text);
}

static bool refuse_changed(const struct file_view *view, const char *name) {
    return report_error("%s:%s: %s is no longer as quintet laid it out", view->path, view->job.path, name);
}

void view_close_job(struct file_view *view) {
    struct view_state *state = view->state;
    for (int i = 0; i < MOST_FIELDS; i++)
        item_close(&state->items[i]);
    item_close(&state->status);
    if (state->group > 0)
        H5Gclose(state->group);
    free(state->array.data);
    notes_free(&view->job);
    state->group = H5I_INVALID_HID;
    state->array.data = NULL;
    state->block.count = 0;
}

static bool find_kind(struct file_view *view) {
    struct job_view *job = &view->job;
    char *name = text_of(view->state->group, "kind", true);
    while ((job->schema = view->state->catalogue->schema(job->kind)) && name &&
           strcmp(job->schema->kind, name) != 0)
        job->kind++;
    bool is_known =
        (name && job->schema) || report_error("%s:%s: has the kind \"%s\", which this quintet does not know",
                                              view->path, job->path, name ? name : "");
    free(name);
    return is_known;
}

static bool open_result_job(struct file_view *view, int64_t index) {
    struct view_state *state = view->state;
    struct job_view *job = &view->job;
    const struct item *status = &state->status;
    state->group = H5Gopen2(state->header.file, job->path, H5P_DEFAULT);
    if (!find_kind(view))
        return false;
    if (!item_open(&state->status, state->group, "status", false) || status->axes > 1 ||
        H5Tget_size(status->type) != 1)
        return refuse_changed(view, "status");
    job->count = status->elements;
    job->batched = status->axes == 1;
    job->held = state->header.held ? state->header.held[index] : (struct range){0, job->count};
    return (job->held.first >= 0 && job->held.count >= 0 &&
            size_add(job->held.first, job->held.count) <= job->count) ||
           refuse_changed(view, "status");
}

bool view_open_job(struct file_view *view, int64_t index) {
    view_close_job(view);
    const char *path = view_job_path(view, index);
    view->job = (struct job_view){path};
    if (view->has_results)
        return open_result_job(view, index);
    const struct job_record *record = view->state->record = &view->state->problems.jobs[index];
    view->job = (struct job_view){
        path,         record->job.kind,        record->schema, record->job.count, record->job.batched,
        record->held, record->job.column_major};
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

static bool add_input(struct file_view *view, int input) {
    struct view_state *state = view->state;
    struct job_view *job = &view->job;
    const struct input_field *known = &job->schema->inputs[input];
    const struct job_array *array = &state->record->job.inputs[input];
    const struct source *source = &state->record->sources[input];
    if (!array->present)
        return true;
    struct item *item = &state->items[job->field_count];
    struct view_field *field = &job->fields[job->field_count++];
    *field = (struct view_field){known->name, known->parameter ? FIELD_PARAMETER : FIELD_INPUT,
                                 parameter_type(source),
                                 .is_shared = job->batched && !array->batched && job->count != 1};
    if (array->tensor)
        take_shape(field, source->axes, source->shape, job->column_major);
    else
        take_shape(field, array->axes, (int64_t[MAX_AXES]){array->rows, array->cols}, false);
    state->parameter = known->parameter ? source : state->parameter;
    return !known->parameter || item_open(item, state->group, known->name, source->attribute) ||
           view_report_unreadable(view, known->name);
}

static enum dtype type_of(const struct item *item) {
    size_t size = H5Tget_size(item->type);
    if (H5Tget_class(item->type) == H5T_FLOAT)
        return size <= 4 ? DTYPE_F32 : DTYPE_F64;
    if (H5Tget_sign(item->type) == H5T_SGN_2)
        return DTYPE_I64;
    return size == 1 ? DTYPE_U8 : size <= 4 ? DTYPE_U32 : DTYPE_U64;
}

// A name that is absent, or a group's, is an output that was not wanted.
static bool add_dataset(struct file_view *view, const char *name, enum field_role role) {
    struct view_state *state = view->state;
    struct job_view *job = &view->job;
    struct item *item = &state->items[job->field_count];
    if (!item_open(item, state->group, name, false))
        return true;
    struct view_field *field = &job->fields[job->field_count++];
    *field = (struct view_field){name, role, type_of(item), .is_shared = job->batched && item->axes == 0};
    int batch_axes = job->batched && !field->is_shared;
    take_shape(field, item->axes - batch_axes, item->shape + batch_axes, job->column_major);
    bool fits = role == FIELD_PARAMETER ? field->axes == 0 : !field->is_shared;
    return (fits && item->elements == size_mul(batch_axes ? job->count : 1, field->elements)) ||
           refuse_changed(view, name);
}

static bool read_seconds(struct file_view *view) {
    struct item item;
    bool is_sound = item_open(&item, view->state->group, "seconds", false) && item.elements == 1 &&
                    H5Tget_class(item.type) == H5T_COMPOUND &&
                    H5Tget_size(item.type) == sizeof view->job.seconds &&
                    item_read_run_as_stored(&item, 0, 1, &view->job.seconds);
    item_close(&item);
    return is_sound || refuse_changed(view, "seconds");
}

bool view_describe_job(struct file_view *view) {
    struct view_state *state = view->state;
    const struct schema *schema = view->job.schema;
    state->block.count = 0;
    if (!view->has_results)
        state->group = H5Gopen2(state->problems.open->file, view->job.path, H5P_DEFAULT);
    bool is_sound = notes_read(view) || view_report_unreadable(view, "an attribute");
    for (int i = 0; is_sound && schema->inputs[i].name; i++) {
        if (!view->has_results)
            is_sound = add_input(view, i);
        else if (schema->inputs[i].parameter)
            is_sound = add_dataset(view, schema->inputs[i].name, FIELD_PARAMETER);
    }
    for (int i = 0; is_sound && view->has_results && schema->outputs[i].name; i++)
        is_sound = add_dataset(view, schema->outputs[i].name, FIELD_OUTPUT);
    return is_sound && (!view->has_results || read_seconds(view));
}
