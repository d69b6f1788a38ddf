// Values go straight to their offsets with pwrite. HDF5 has closed the file by then, so nothing that
// happens during the run can touch its structure.
#include "core/job.h"
#include "io/h5/file_order.h"
#include "io/h5/raw.h"
#include "io/result/state.h"
#include "util/stop.h"
#include "util/timeline.h"

#include <stdlib.h>
#include <string.h>

struct settled {
    struct settled *next;
    const struct job_offsets *offsets;
    struct job_seconds seconds;
    int64_t first, count;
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

static void write_at(struct result_file *file, int64_t offset, const void *data, int64_t bytes) {
    if (file->sound)
        result_check(file, raw_write(file->descriptor, offset, data, bytes));
}

void result_fill(struct result_file *file, int64_t offset, int64_t bytes, uint8_t byte) {
    char filler[RAW_EAGER_BYTES];
    memset(filler, byte, (size_t)min_size(bytes, sizeof filler));
    for (int64_t done = 0; done < bytes && file->sound; done += (int64_t)sizeof filler)
        write_at(file, offset + done, filler, min_size(bytes - done, sizeof filler));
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
    int64_t offset = offsets_of(file, record)->outputs[output] + first * array_bytes(array) +
                     (tile.row * width + tile.col) * size;
    int64_t run = tile.cols == width ? bytes : tile.cols * size;
    for (int64_t done = 0; done < bytes; done += run, offset += width * size)
        write_at(file, offset, (const char *)data + done, run);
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
        result_fill(file, offsets_of(file, record)->outputs[output] + problems.first * bytes,
                    problems.count * bytes, blank_byte(record->job.outputs[output].type));
    }
}

struct scalar_places result_scalar_places(struct result_file *file, const struct job_record *record) {
    const struct job_offsets *offsets = offsets_of(file, record);
    struct scalar_places places = {offsets->status};
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct job_array *array = &record->job.outputs[output];
        if (array->present && array->axes == 0)
            places.outputs[places.count++] =
                (struct scalar_place){offsets->outputs[output], array_bytes(array), blank_byte(array->type)};
    }
    return places;
}

void result_file_blank_pending(struct result_file *file, const struct job_record *record,
                               struct range problems) {
    struct scalar_places places = result_scalar_places(file, record);
    if (file->sound)
        result_check(file, blank_pending_scalars(file->descriptor, &places, problems));
}

static void write_cause(struct result_file *file, const struct job_record *record,
                        const struct problem_error *cause) {
    bool spoils_all = cause->input != NO_INPUT && !record->job.inputs[cause->input].batched;
    struct stored_cause stored = {.job = cause_job_key(record->path),
                                  .problems = spoils_all ? (struct range){0, record->job.count}
                                                         : (struct range){cause->problem, cause->count},
                                  .status = (uint8_t)cause->status};
    struct strbuf text = error_place(record, cause);
    strbuf_append(&text, "%s%s", text.text[0] ? ": " : "", cause->text.text);
    memcpy(stored.text, text.text, strnlen(text.text, sizeof stored.text - 1));
    result_check(file, cause_table_add(&file->causes, file->descriptor, &stored, file->problems->job_count));
}

void result_file_settle(struct result_file *file, const struct job_record *record,
                        const struct statuses *statuses) {
    for (int i = 0; i < statuses->errors->count && file->sound; i++)
        write_cause(file, record, &statuses->errors->errors[i]);
    struct settled *settled = malloc(sizeof *settled + (size_t)statuses->count);
    if (!settled) {
        result_check(file, ENOMEM);
        return;
    }
    *settled =
        (struct settled){NULL, offsets_of(file, record), record->seconds, statuses->first, statuses->count};
    memcpy(settled->status_codes, statuses->status_codes, (size_t)statuses->count);
    pthread_mutex_lock(&file->lock);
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

static void write_statuses(struct result_file *file, struct settled *next) {
    struct span span = span_begin(PHASE_COMMIT);
    sync_data(file);
    check_mark(file); // the sync may have been long
    while (next) {
        struct settled *settled = next;
        write_at(file, settled->offsets->status + settled->first, settled->status_codes, settled->count);
        write_at(file, settled->offsets->seconds, &settled->seconds, sizeof settled->seconds);
        result_mark(file, settled->offsets->seconds, &settled->seconds, sizeof settled->seconds);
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
    pthread_mutex_unlock(&file->lock);
    if (!watch_check_reads(file->problems->watch, EVERY_FILE))
        discard(file, next);
    else if (next)
        write_statuses(file, next);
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
    cause_table_free(&file->causes);
    free(file);
    return sound;
}
