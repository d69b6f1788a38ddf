#include "io/result/notes.h"

#include "io/h5/complex.h"
#include "io/problem/attributes.h"
#include "io/problem/names.h"
#include "io/problem/options.h"
#include "io/result/reader.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_LIST = 64 };

// With blank values; or NULL.
static struct note *add_note(struct job_view *job, const char *name, bool is_option, int count) {
    struct note *notes = realloc(job->notes, (size_t)(job->note_count + 1) * sizeof *notes);
    if (!notes)
        return NULL;
    job->notes = notes;
    struct note *note = &notes[job->note_count++];
    *note = (struct note){strdup(name), is_option, count != 1, count,
                          calloc((size_t)count + 1, sizeof *note->values)};
    return note->name && note->values ? note : NULL;
}

void note_free(struct note *note) {
    for (int k = 0; note->values && k < note->count; k++)
        if (note->values[k].type == VALUE_TEXT)
            free((char *)note->values[k].text);
    free(note->values);
    free(note->name);
    *note = (struct note){0};
}

void notes_free(struct job_view *job) {
    for (int i = 0; i < job->note_count; i++)
        note_free(&job->notes[i]);
    free(job->notes);
    job->notes = NULL;
    job->note_count = 0;
}

static bool read_texts(struct note *note, const struct item *item, int64_t first) {
    size_t size = H5Tget_size(item->type);
    bool is_variable = H5Tis_variable_str(item->type) > 0;
    bool has_spaces = !is_variable && H5Tget_strpad(item->type) == H5T_STR_SPACEPAD;
    void *stored = calloc((size_t)note->count, size);
    bool is_read = stored && item_read_run_as_stored(item, first, note->count, stored);
    bool is_copied = is_read;
    for (int i = 0; is_copied && i < note->count; i++) {
        const char *text = is_variable ? ((char **)stored)[i] : (char *)stored + (size_t)i * size;
        size_t length = !text ? 0 : is_variable ? strlen(text) : strnlen(text, size);
        while (has_spaces && length > 0 && text[length - 1] == ' ')
            length--;
        note->values[i] = value_of_text(strndup(text ? text : "", length));
        is_copied = note->values[i].text != NULL;
    }
    for (int i = 0; is_read && is_variable && i < note->count; i++)
        H5free_memory(((char **)stored)[i]);
    free(stored);
    return is_copied;
}

// As h5py and Julia write them.
static bool is_boolean(hid_t type) {
    H5T_class_t class = H5Tget_class(type);
    return H5Tget_size(type) == 1 &&
           (class == H5T_BITFIELD ||
            (class == H5T_ENUM && H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "TRUE") >= 0));
}

enum dtype shown_type(const struct item *item) {
    H5T_class_t class = H5Tget_class(item->type);
    if (complex_form_of(item->type).is_complex)
        return H5Tget_size(item->type) <= 8 ? DTYPE_C64 : DTYPE_C128;
    if (class == H5T_STRING && H5Tis_variable_str(item->type) == 0 && H5Tget_size(item->type) < DTYPE_WORDS)
        return (enum dtype)(DTYPE_TEXT + H5Tget_size(item->type));
    if (class == H5T_FLOAT)
        return H5Tget_size(item->type) <= 4 ? DTYPE_F32 : DTYPE_F64;
    if (class == H5T_BITFIELD)
        return DTYPE_U64;
    size_t size = H5Tget_size(item->type);
    return H5Tget_sign(item->type) == H5T_SGN_2 ? DTYPE_I64
           : size == 1                          ? DTYPE_U8
           : size <= 4                          ? DTYPE_U32
                                                : DTYPE_U64;
}

static void take_numbers(struct note *note, const struct item *item, enum dtype type, const void *numbers) {
    bool are_booleans = is_boolean(item->type);
    for (int i = 0; i < note->count; i++) {
        note->values[i] = value_load(numbers, type, i);
        if (are_booleans)
            note->values[i].type = VALUE_BOOLEAN;
    }
}

static bool read_numbers(struct note *note, const struct item *item) {
    uint64_t numbers[LONGEST_LIST];
    bool is_read = item_read_run(item, shown_type(item), 0, note->count, numbers);
    if (is_read)
        take_numbers(note, item, shown_type(item), numbers);
    return is_read;
}

enum dtype label_shown_type(const struct label *label) {
    return label->type == H5T_NATIVE_DOUBLE ? DTYPE_F64 : shown_type(&label->item);
}

bool note_read_label(struct note *note, const struct label *label, struct range slabs) {
    *note =
        (struct note){.count = (int)slabs.count, .values = calloc((size_t)slabs.count, sizeof *note->values)};
    if (!note->values || H5Tget_class(label->type) == H5T_STRING)
        return note->values && read_texts(note, &label->item, slabs.first);
    enum dtype type = label_shown_type(label);
    void *numbers = calloc((size_t)slabs.count, (size_t)dtype_size(type));
    bool is_read = numbers && label_read(label, type, slabs, numbers);
    if (is_read)
        take_numbers(note, &label->item, type, numbers);
    free(numbers);
    return is_read;
}

static bool read_attribute(struct job_view *job, const char *name, bool is_option, const struct item *item) {
    H5T_class_t class = H5Tget_class(item->type);
    bool is_number =
        (class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_ENUM || class == H5T_BITFIELD) &&
        H5Tget_size(item->type) <= sizeof(uint64_t);
    bool is_line = item->elements == 1; // under any number of axes, as MATLAB writes vectors
    for (int axis = 0; axis < item->axes; axis++)
        is_line |= item->shape[axis] == item->elements;
    bool is_shown = (is_number || class == H5T_STRING) && is_line && item->elements <= LONGEST_LIST;
    struct note *note = add_note(job, name, is_option, is_shown ? (int)item->elements : 1);
    if (!note || !is_shown || note->count == 0)
        return note != NULL;
    return is_number ? read_numbers(note, item) : read_texts(note, item, 0);
}

static herr_t note_attribute(hid_t group, const char *name, const H5A_info_t *info, void *context) {
    struct file_view *view = context;
    struct job_view *job = &view->job;
    (void)info;
    bool is_setting = name_is_read(job->schema, group, name, true) &&
                      (!view->has_results || name_is_setting(job->schema, name));
    bool is_files = view->has_results && strcmp(job->path, "/") == 0 &&
                    results_own_attribute(name, view->shard.count > 0);
    if (is_files || strcmp(name, "kind") == 0 || (is_setting && !view->has_results))
        return 0;
    struct item item;
    bool is_read = item_open(&item, group, name, true) && read_attribute(job, name, is_setting, &item);
    item_close(&item);
    if (is_read && strcmp(name, order_option.name) == 0) {
        struct value order = job->notes[job->note_count - 1].values[0];
        job->column_major = order.type == VALUE_TEXT && strcmp(order.text, "F") == 0;
    }
    return is_read ? 0 : -1;
}

static bool note_text(struct job_view *job, const char *name, const char *text) {
    struct note *note = add_note(job, name, true, 1);
    if (note)
        note->values[0] = value_of_text(strdup(text));
    return note && note->values[0].text;
}

static bool note_option(struct job_view *job, const struct option_field *field, int64_t value) {
    if (field->type == OPTION_CHOICE)
        return note_text(job, field->name, field->choices[value]);
    struct note *note = add_note(job, field->name, true, 1);
    if (note && field->type == OPTION_REAL)
        note->values[0] = (struct value){VALUE_F64, .real = option_real(value)};
    else if (note)
        note->values[0] =
            (struct value){field->type == OPTION_BOOLEAN ? VALUE_BOOLEAN : VALUE_SIGNED, .integer = value};
    return note != NULL;
}

// As a run would use them, whatever form they have in the problem file.
static bool note_options(struct job_view *job, const struct job_record *record) {
    bool is_noted =
        note_option(job, &order_option, job->column_major) &&
        (!record->outputs_given || note_text(job, "outputs", attribute_text_of_outputs(record).text));
    for (int i = 0; is_noted && job->schema->options[i].name; i++)
        is_noted = !option_is_recorded(record, i) ||
                   note_option(job, &job->schema->options[i], record->job.options[i]);
    return is_noted;
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const struct note *)left)->name, ((const struct note *)right)->name);
}

bool notes_read(struct file_view *view, hid_t group, const struct job_record *record) {
    struct job_view *job = &view->job;
    if ((!view->has_results && !note_options(job, record)) ||
        H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, note_attribute, view) < 0)
        return false;
    if (job->note_count > 0)
        qsort(job->notes, (size_t)job->note_count, sizeof *job->notes, by_name);
    return true;
}
