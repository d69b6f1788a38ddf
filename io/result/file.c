// Values go straight to their offsets with pwrite. HDF5 has closed the file by then, so nothing that
// happens during the run can touch its structure.
#include "core/job.h"
#include "io/h5/file_order.h"
#include "io/h5/raw.h"
#include "io/result/reuse.h"
#include "util/stop.h"
#include "util/timeline.h"

#include <stdlib.h>
#include <string.h>

struct settled {
    struct settled *next;
    const struct job_offsets *offsets;
    struct job_seconds seconds;
    int64_t first, count;
    struct text_reference *causes; // or NULL, if none has one
    uint8_t status_codes[];
};

bool result_check(struct result_file *file, int error) {
    if (error && atomic_exchange(&file->sound, false)) {
        output_lock_report(file->request.output_lock, error);
        stop_request(STOP_FAULT);
    }
    return file->sound;
}

bool result_file_is_sound(const struct result_file *file) {
    return file->sound;
}

void result_write_at(struct result_file *file, int64_t offset, const void *data, int64_t bytes) {
    if (file->sound)
        result_check(file, raw_write(file->descriptor, offset, data, bytes));
}

void result_fill(struct result_file *file, int64_t offset, int64_t bytes, uint8_t byte) {
    char filler[RAW_EAGER_BYTES];
    memset(filler, byte, (size_t)min_size(bytes, sizeof filler));
    for (int64_t done = 0; done < bytes && file->sound; done += (int64_t)sizeof filler)
        result_write_at(file, offset + done, filler, min_size(bytes - done, sizeof filler));
}

// The same tile of `count` consecutive problems. More than one means whole arrays.
static void write_tiles(struct result_file *file, const struct job_record *record, int output, int64_t first,
                        int64_t count, struct tile tile, const void *data) {
    const struct job_array *array = &record->job.outputs[output];
    int64_t size = dtype_size(array->type);
    int64_t bytes = count * tile.rows * tile.cols * size;
    if (bytes == 0)
        return;
    void *transposed = NULL;
    if (is_transposed(&record->job, array)) {
        transposed = malloc((size_t)bytes);
        if (!transposed) {
            result_check(file, ENOMEM);
            return;
        }
        transpose_each(transposed, data, array->type, count, tile.rows, tile.cols);
        data = transposed;
    }
    tile = tile_in_file(&record->job, array, tile);
    int64_t width = tile_in_file(&record->job, array, whole_tile(array)).cols;
    int64_t offset = offsets_of(file, record)->arrays[output] + first * array_bytes(array) +
                     (tile.row * width + tile.col) * size;
    int64_t run = tile.cols == width ? bytes : tile.cols * size;
    for (int64_t done = 0; done < bytes; done += run, offset += width * size)
        result_write_at(file, offset, (const char *)data + done, run);
    free(transposed);
}

void result_file_write(struct result_file *file, const struct job_record *record, int output, int64_t first,
                       int64_t count, const void *data) {
    write_tiles(file, record, output, first, count, whole_tile(&record->job.outputs[output]), data);
}

void result_file_write_tile(struct result_file *file, const struct job_record *record, int output,
                            int64_t problem, struct tile tile, const void *data) {
    write_tiles(file, record, output, problem, 1, tile, data);
}

void result_file_write_blanks(struct result_file *file, const struct job_record *record,
                              struct range problems) {
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        int64_t bytes = array_bytes(&record->job.outputs[output]);
        result_fill(file, offsets_of(file, record)->arrays[output] + problems.first * bytes,
                    problems.count * bytes, blank_byte(record->job.outputs[output].type));
    }
}

void result_file_write_digests(struct result_file *file, const struct job_record *record,
                               struct range problems, const struct hash *digests) {
    result_write_at(
        file, offsets_of(file, record)->arrays[RESULT_DIGEST] + problems.first * (int64_t)sizeof *digests,
        digests, problems.count * (int64_t)sizeof *digests);
}

struct recording {
    struct result_file *file;
    const struct job_record *record;
};

static bool record_digests(void *context, struct range problems, const struct hash *digests) {
    const struct recording *recording = context;
    result_file_write_digests(recording->file, recording->record, problems, digests);
    return recording->file->sound;
}

bool result_file_record_digests(struct result_file *file, const struct job_record *record,
                                struct range problems) {
    return problems.count == 0 ||
           digests_visit(file->problems, record, problems, record_digests, &(struct recording){file, record});
}

struct scalar_places result_scalar_places(struct result_file *file, const struct job_record *record) {
    const struct job_offsets *offsets = offsets_of(file, record);
    struct scalar_places places = {offsets->arrays[RESULT_STATUS]};
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct job_array *array = &record->job.outputs[output];
        if (array->present && array->axes == 0)
            places.outputs[places.count++] =
                (struct scalar_place){offsets->arrays[output], array_bytes(array), blank_byte(array->type)};
    }
    places.outputs[places.count++] =
        (struct scalar_place){offsets->arrays[RESULT_CAUSE], TEXT_REFERENCE_BYTES};
    return places;
}

void result_file_blank_pending(struct result_file *file, const struct job_record *record,
                               struct range problems) {
    struct scalar_places places = result_scalar_places(file, record);
    if (file->sound)
        result_check(file, blank_pending_scalars(file->descriptor, &places, problems));
}

static void add_cause(struct result_file *file, const struct job_record *record,
                      const struct problem_error *error, struct settled *settled) {
    struct strbuf text = error_place(record, error);
    strbuf_append(&text, "%s%s", text.text[0] ? ": " : "", error->text.text);
    struct text_reference *causes = settled->causes + (error->problem - settled->first);
    result_check(file, heap_add(&file->heap, text.text, causes));
    for (int64_t i = 1; i < error->count; i++)
        causes[i] = causes[0];
}

void result_file_settle(struct result_file *file, const struct job_record *record,
                        const struct statuses *statuses) {
    int64_t cause_bytes = statuses->errors->count > 0 ? statuses->count * TEXT_REFERENCE_BYTES : 0;
    struct settled *settled = calloc(1, sizeof *settled + (size_t)(statuses->count + cause_bytes));
    if (!settled) {
        result_check(file, ENOMEM);
        return;
    }
    *settled = (struct settled){
        NULL,
        offsets_of(file, record),
        record->seconds,
        statuses->first,
        statuses->count,
        cause_bytes ? (struct text_reference *)(settled->status_codes + statuses->count) : NULL};
    memcpy(settled->status_codes, statuses->status_codes, (size_t)statuses->count);
    pthread_mutex_lock(&file->lock);
    for (int i = 0; settled->causes && i < statuses->errors->count && file->sound; i++)
        add_cause(file, record, &statuses->errors->errors[i], settled);
    *(file->oldest ? &file->newest->next : &file->oldest) = settled;
    file->newest = settled;
    pthread_mutex_unlock(&file->lock);
}

static void sync_data(struct result_file *file) {
    result_check(file, fdatasync(file->descriptor) == 0 ? 0 : errno);
}

void result_mark(struct result_file *file, int64_t offset, const void *data, int64_t bytes) {
    file->mark.offset = offset;
    file->mark.bytes = bytes;
    memcpy(file->mark.data, data, (size_t)bytes);
}

static void give_up(struct result_file *file, const char *why) {
    if (!atomic_exchange(&file->sound, false))
        return;
    report_error("%s: %s", file->request.output_lock->path, why);
    stop_request(STOP_FAULT);
}

// Copying over a file, or opening it to be written afresh, keeps its inode.
static void check_mark(struct result_file *file) {
    uint8_t found[sizeof file->mark.data];
    int error = raw_read(file->descriptor, file->mark.offset, found, file->mark.bytes);
    if (error == ENODATA || (!error && memcmp(found, file->mark.data, (size_t)file->mark.bytes) != 0))
        give_up(file, "was overwritten during the run; the results are lost, and what is there now may be "
                      "damaged");
    else
        result_check(file, error);
}

static void write_statuses(struct result_file *file, struct settled *next, int64_t heap_end) {
    struct span span = span_begin(PHASE_COMMIT);
    sync_data(file);
    check_mark(file); // the sync may have been long
    if (heap_end > file->heap_end && file->sound &&
        result_check(file, superblock_extend(file->descriptor, heap_end)))
        sync_data(file);
    file->heap_end = heap_end;
    while (next) {
        struct settled *settled = next;
        if (settled->causes)
            result_write_at(file,
                            settled->offsets->arrays[RESULT_CAUSE] + settled->first * TEXT_REFERENCE_BYTES,
                            settled->causes, settled->count * TEXT_REFERENCE_BYTES);
        result_write_at(file, settled->offsets->arrays[RESULT_STATUS] + settled->first, settled->status_codes,
                        settled->count);
        result_write_at(file, settled->offsets->arrays[RESULT_SECONDS], &settled->seconds,
                        sizeof settled->seconds);
        result_mark(file, settled->offsets->arrays[RESULT_SECONDS], &settled->seconds,
                    sizeof settled->seconds);
        next = settled->next;
        free(settled);
    }
    sync_data(file);
    span_end(span);
}

static void discard(struct result_file *file, struct settled *next) {
    while (next) {
        struct settled *settled = next;
        result_file_write_blanks(file, &file->problems->jobs[settled->offsets - file->offsets],
                                 (struct range){settled->first, settled->count});
        next = settled->next;
        free(settled);
    }
}

// A file that was moved stops the run too. On NFS a deletion is a move, and the lock has stayed behind.
void result_file_commit(struct result_file *file) {
    pthread_mutex_lock(&file->lock);
    struct settled *next = file->oldest;
    file->oldest = NULL;
    int64_t heap_end = file->heap.end;
    if (file->sound)
        result_check(file, heap_flush(&file->heap));
    pthread_mutex_unlock(&file->lock);
    if (!watch_check_reads(file->problems->watch, EVERY_FILE))
        discard(file, next);
    else if (next)
        write_statuses(file, next, heap_end);
    if (!file->is_begun)
        return;
    if (!output_lock_is_for(file->request.output_lock, file->descriptor))
        give_up(file, "was deleted, moved or replaced during the run; if it was moved, --resume continues it "
                      "under its new name");
    check_mark(file);
}

bool result_file_close(struct result_file *file) {
    result_file_commit(file);
    bool sound = result_check(file, file->descriptor < 0 || close(file->descriptor) == 0 ? 0 : errno);
    reuse_free(file->reuse);
    free(file);
    return sound;
}
