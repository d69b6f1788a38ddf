// Reading what a result file records of each problem besides its outputs: its status, cause and digest.
#include "io/h5/raw.h"
#include "io/result/reader.h"

#include <stdlib.h>
#include <string.h>

void results_free_causes(struct result_reader *reader) {
    for (int64_t i = 0; i < reader->cause_count; i++)
        H5free_memory(reader->causes[i]);
    reader->cause_count = 0;
}

// Those that a run has added since the file was opened lie past its end, as HDF5 knows it, and stay unknown.
static bool find_causes(struct result_reader *reader, struct range problems, const uint8_t *status_codes,
                        const char **causes) {
    const struct item *item = &reader->items[RESULT_CAUSE];
    old_causes_find(&reader->old_causes, reader->record.path, problems, status_codes, causes);
    if (!results_open_array(reader, RESULT_CAUSE))
        return !reader->is_refused;
    if (H5Tis_variable_str(item->type) <= 0 || item->elements != reader->items[RESULT_STATUS].elements)
        return results_refuse_changed(reader, "cause");
    results_free_causes(reader);
    if (!reader->causes && !(reader->causes = (char **)malloc(CAUSE_WINDOW * sizeof *reader->causes)))
        return report_error("%s: out of memory for its causes", reader->path);
    memset((void *)reader->causes, 0, (size_t)problems.count * sizeof *reader->causes);
    if (item_read_run_as_stored(item, problems.first, problems.count, (void *)reader->causes))
        reader->cause_count = problems.count;
    for (int64_t i = 0; i < reader->cause_count; i++)
        if (status_is_failure(status_codes[i]) && reader->causes[i] && reader->causes[i][0])
            causes[i] = reader->causes[i];
    return true;
}

bool results_read_statuses(struct result_reader *reader, struct range problems, uint8_t *status_codes,
                           const char **causes) {
    const struct item *item = &reader->items[RESULT_STATUS];
    if (H5Tget_size(item->type) != 1 || problems.first + problems.count > item->elements)
        return results_refuse_changed(reader, "status");
    if (!item_read_run_as_stored(item, problems.first, problems.count, status_codes))
        return report_unreadable(&reader->record, "status");
    bool has_failures = false;
    for (int64_t i = 0; i < problems.count; i++) {
        if (status_codes[i] >= FINAL_STATUSES)
            status_codes[i] = STATUS_PENDING;
        has_failures |= status_is_failure(status_codes[i]);
        if (causes)
            causes[i] = NULL;
    }
    return !causes || !has_failures || find_causes(reader, problems, status_codes, causes);
}

bool results_read_digests(struct result_reader *reader, struct range problems, struct hash *digests) {
    const struct item *item = &reader->items[RESULT_DIGEST];
    memset(digests, 0, (size_t)problems.count * sizeof *digests);
    if (!results_open_array(reader, RESULT_DIGEST))
        return !reader->is_refused;
    if (item->elements != size_mul(2, reader->items[RESULT_STATUS].elements))
        return results_refuse_changed(reader, "digest");
    return item_read_run(item, DTYPE_U64, 2 * problems.first, 2 * problems.count, digests) ||
           report_unreadable(&reader->record, "digest");
}

bool results_copy_causes(struct result_reader *reader, struct range problems, struct text_heap *heap,
                         int64_t origin, int *error) {
    uint8_t status_codes[CAUSE_WINDOW];
    const char *causes[CAUSE_WINDOW] = {0};
    struct text_reference references[CAUSE_WINDOW];
    if (!results_read_statuses(reader, problems, status_codes, causes))
        return false;
    bool has_any = false;
    for (int64_t i = 0; i < problems.count && !*error; i++) {
        references[i] = (struct text_reference){0};
        has_any |= causes[i] != NULL;
        if (causes[i])
            *error = heap_add(heap, causes[i], &references[i]);
    }
    if (has_any && !*error)
        *error = raw_write(heap->descriptor, origin + problems.first * TEXT_REFERENCE_BYTES, references,
                           problems.count * TEXT_REFERENCE_BYTES);
    return true;
}
