#include "io/problem/labels.h"

#include "io/problem/names.h"
#include "io/problem/numbers.h"
#include "io/problem/source.h"
#include "io/problem/storage.h"

#include <stdlib.h>
#include <string.h>

static bool fits_batch(struct label *label, const struct job_record *record) {
    const struct item *item = &label->item;
    label->shape = (struct grid){item->axes};
    memcpy(label->shape.shape, item->shape, sizeof item->shape);
    if (record->job.column_major && item->elements == 1)
        label->shape.axes = 0;
    else if (record->job.column_major && item->axes == 2 && record->grid.axes == 1 &&
             (item->shape[0] == 1 || item->shape[1] == 1))
        label->shape = (struct grid){1, {item->elements}};
    label->varies = grid_long_axes(&label->shape);
    struct grid both = record->grid;
    return label->shape.axes <= both.axes && !grid_broadcast(&both, &label->shape) &&
           !(label->varies & ~grid_long_axes(&record->grid));
}

// Only if it seems meant for the batch, since users keep other arrays under such names too.
static void warn_of_misfit(const struct item *item, const struct job_record *record, const char *name) {
    const struct grid *grid = &record->grid;
    if (grid->axes > 0 && (item->axes <= grid->axes || item->elements == record->job.count))
        job_warning(record, name,
                    "is left out of the results: its shape %s does not broadcast to the batch's %s",
                    strbuf_shape(item->axes, item->shape).text, strbuf_shape(grid->axes, grid->shape).text);
}

static bool is_decoded(const struct label *label) {
    return encoding_changes_values(label->source.encoding) ||
           (label->source.encoding && dtype_is_real(label->source.type));
}

static bool label_open(struct label *label, const struct job_record *record, hid_t group, const char *name,
                       const struct guard *guard) {
    struct strbuf refusal = {""};
    struct job_record place = {.schema = record->schema, .refusal = &refusal};
    if (!item_open(&label->item, group, name, false))
        return false;
    if (!fits_batch(label, record)) {
        if (guard)
            warn_of_misfit(&label->item, record, name);
        return false;
    }
    if (!source_describe(&place, name, &label->item, true, &label->source))
        return false;
    if (!storage_check_input(&place, name, &label->item, guard ? guard : &(struct guard){0}, &label->source,
                             NULL)) {
        if (guard)
            job_warning(record, NULL, "has a label that is left out: %s", refusal.text);
        return false;
    }
    if (guard)
        links_watch_route(guard->watch, group, name);
    label->type = is_decoded(label)                      ? H5T_NATIVE_DOUBLE
                  : dtype_is_complex(label->source.type) ? hdf_native_type(label->source.type)
                                                         : label->item.type;
    return true;
}

void label_close(struct label *label) {
    item_close(&label->item);
    source_free(&label->source);
    free(label->name);
}

struct label_search {
    const struct job_record *record;
    bool (*visit)(void *context, struct label *label);
    void *context;
    const struct guard *guard; // or NULL
};

static herr_t visit_if_label(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    const struct label_search *search = context;
    struct label label = {0};
    (void)link;
    if (!name_is_users(name))
        return 0;
    bool is_label = label_open(&label, search->record, group, name, search->guard);
    if (is_label && search->visit && (label.name = strdup(name)))
        return search->visit(search->context, &label) ? 0 : -1;
    label_close(&label);
    return is_label && search->visit ? -1 : 0;
}

bool labels_visit(const struct job_record *record, hid_t group,
                  bool (*visit)(void *context, struct label *label), void *context) {
    return H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_if_label,
                      &(struct label_search){record, visit, context}) >= 0;
}

void labels_check(const struct job_record *record, hid_t group, const struct guard *guard) {
    H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_if_label,
               &(struct label_search){record, .guard = guard});
}

bool label_read(const struct label *label, enum dtype type, struct range slabs, void *values) {
    if (!is_decoded(label))
        return item_read_run(&label->item, type, slabs.first, slabs.count, values);
    return read_converted(&label->item, conversion_for(&label->source, DTYPE_F64, false), slabs, 0xFF,
                          values);
}

static bool copy_box(const struct label *label, hid_t dataset, hid_t place, struct range slabs,
                     void *values) {
    bool is_as_stored = label->type == label->item.type;
    if (!(is_as_stored ? item_read_run_as_stored(&label->item, slabs.first, slabs.count, values)
                       : label_read(label, label->source.type, slabs, values)))
        return false;
    hid_t memory = H5Screate_simple(1, &(hsize_t){(hsize_t)slabs.count}, NULL);
    bool is_written = H5Dwrite(dataset, label->type, memory, place, H5P_DEFAULT, values) >= 0;
    H5Dvlen_reclaim(label->type, memory, H5P_DEFAULT, values);
    H5Sclose(memory);
    return is_written;
}

static bool copy_label(void *group, struct label *label) {
    hsize_t shape[MAX_AXES];
    for (int axis = 0; axis < label->shape.axes; axis++)
        shape[axis] = (hsize_t)label->shape.shape[axis];
    hid_t space = H5Screate_simple(label->shape.axes, shape, NULL);
    hid_t type = H5Tcopy(label->type); // the original may be a named type of the other file
    hid_t links = hdf_links_with_parents();
    hid_t dataset = H5Dcreate2(*(hid_t *)group, label->name, type, space, links, H5P_DEFAULT, H5P_DEFAULT);
    int64_t step = clamp_size(MIB / (int64_t)H5Tget_size(type), 1, max_size(label->item.elements, 1));
    void *values = calloc((size_t)step, H5Tget_size(type));
    bool is_copied = dataset >= 0 && values;
    for (int64_t first = 0; is_copied && first < label->item.elements;) {
        struct run_box box = box_of_run(label->shape.axes, label->shape.shape, first,
                                        min_size(step, label->item.elements - first));
        if (label->shape.axes > 0)
            H5Sselect_hyperslab(space, H5S_SELECT_SET, box.start, NULL, box.count, NULL);
        is_copied = copy_box(label, dataset, space, (struct range){first, box.elements}, values);
        first += box.elements;
    }
    free(values);
    is_copied = dataset >= 0 && H5Dclose(dataset) >= 0 && is_copied;
    H5Pclose(links);
    H5Tclose(type);
    H5Sclose(space);
    label_close(label);
    return is_copied;
}

bool labels_copy(hid_t to, hid_t from, const struct job_record *record) {
    return labels_visit(record, from, copy_label, &to);
}
