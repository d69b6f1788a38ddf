// Values go straight to their offsets with pwrite. HDF5 has closed the file by then, so nothing that
// happens during the run can touch its structure.
#include "io/result_file.h"

#include "base/clock.h"
#include "io/file_order.h"
#include "io/result_layout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const double COMMIT_SECONDS = 3;

struct settled {
    struct settled *next;
    const struct job_record *record;
    int64_t first, count;
    uint8_t statuses[];
};

struct result_file {
    const char *path;
    int descriptor;
    bool sound;
    const struct job_record *jobs;
    struct settled *settled;
    double committed_at;
    struct job_offsets offsets[];
};

static bool check(struct result_file *file, int error) {
    if (error && file->sound)
        file->sound = report_error("%s: cannot be written: %s", file->path, strerror(error));
    return file->sound;
}

static void write_at(struct result_file *file, int64_t offset, const void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes && file->sound;) {
        ssize_t written =
            pwrite(file->descriptor, (const char *)data + done, (size_t)(bytes - done), offset + done);
        check(file, written < 0 && errno != EINTR ? errno : 0);
        done += max_size(written, 0);
    }
    if (bytes >= MIB) // start on the disk now, so that the commit has less to wait for
        sync_file_range(file->descriptor, offset, bytes, SYNC_FILE_RANGE_WRITE);
}

// All bits set is both the blank and `pending`.
static void write_ones(struct result_file *file, int64_t offset, int64_t bytes) {
    char ones[64 * KIB];
    memset(ones, 0xff, (size_t)min_size(bytes, sizeof ones));
    for (int64_t done = 0; done < bytes; done += (int64_t)sizeof ones)
        write_at(file, offset + done, ones, min_size(bytes - done, sizeof ones));
}

static bool sync_data(struct result_file *file) {
    return check(file, fdatasync(file->descriptor) == 0 ? 0 : errno);
}

static const struct job_offsets *offsets_of(const struct result_file *file, const struct job_record *record) {
    return &file->offsets[record - file->jobs];
}

static bool may_take_name(const char *path, bool replace) {
    struct stat existing;
    if (stat(path, &existing) != 0)
        return true;
    if (!S_ISREG(existing.st_mode))
        return report_error("%s: is not a regular file, and cannot hold the results", path);
    return replace || report_error("%s: already exists; add --force to replace it", path);
}

static bool fits_disk(const struct result_file *file, const struct problem_file *problems) {
    struct statvfs disk;
    int64_t free_bytes = SIZE_OVERFLOW - 1;
    if (fstatvfs(file->descriptor, &disk) == 0 && disk.f_blocks > 0)
        free_bytes = size_mul((int64_t)disk.f_bavail, (int64_t)disk.f_frsize);
    int64_t bytes = 0;
    for (int64_t i = 0; i < problems->job_count; i++) {
        bytes = size_add(bytes, result_layout_bytes(&problems->jobs[i]));
        if (bytes > free_bytes)
            return job_error(&problems->jobs[i], NULL,
                             "brings the results to %s, but the disk of %s has %s free",
                             phrase_bytes(bytes).text, file->path, phrase_bytes(free_bytes).text);
    }
    return true;
}

static bool lay_out(struct result_file *file, const char *temporary, struct problem_file *problems,
                    const struct provenance *provenance) {
    if (!fits_disk(file, problems) ||
        !result_layout_write(temporary, file->path, problems, provenance, file->offsets))
        return false;
    check(file, posix_fallocate(file->descriptor, 0, lseek(file->descriptor, 0, SEEK_END)));
    for (int64_t i = 0; i < problems->job_count; i++) {
        write_ones(file, file->offsets[i].status, problems->jobs[i].job.count);
        write_at(file, file->offsets[i].seconds, &problems->jobs[i].seconds, sizeof(struct job_seconds));
    }
    return sync_data(file);
}

struct result_file *result_file_create(const char *path, bool replace, struct problem_file *problems,
                                       const struct provenance *provenance) {
    if (!may_take_name(path, replace))
        return NULL;
    char *resolved = realpath(path, NULL); // a link to an old result stays a link
    const char *target = resolved ? resolved : path;
    char *temporary = NULL;
    struct result_file *file =
        calloc(1, sizeof *file + (size_t)problems->job_count * sizeof(struct job_offsets));
    bool created = false;
    if (file && asprintf(&temporary, "%s.%ld.%ld.tmp", target, (long)getpid(), (long)time(NULL)) >= 0) {
        *file = (struct result_file){
            .path = path, .sound = true, .jobs = problems->jobs, .committed_at = clock_seconds()};
        file->descriptor = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        created = check(file, file->descriptor < 0 ? errno : 0) &&
                  lay_out(file, temporary, problems, provenance) && may_take_name(path, replace) &&
                  check(file, rename(temporary, target) == 0 ? 0 : errno);
        if (!created && file->descriptor >= 0) {
            close(file->descriptor);
            unlink(temporary);
        }
        free(temporary);
    } else {
        report_error("%s: out of memory", path);
    }
    free(resolved);
    if (created)
        return file;
    free(file);
    return NULL;
}

bool result_file_is_sound(const struct result_file *file) {
    return file->sound;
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
            check(file, ENOMEM);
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

void result_file_write_blanks(struct result_file *file, const struct job_record *record, int64_t problem) {
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        int64_t bytes = array_bytes(&record->job.outputs[output]);
        write_ones(file, offsets_of(file, record)->outputs[output] + problem * bytes, bytes);
    }
}

void result_file_settle(struct result_file *file, const struct job_record *record,
                        const struct verdicts *verdicts) {
    struct settled *settled = malloc(sizeof *settled + (size_t)verdicts->count);
    if (!settled) {
        check(file, ENOMEM);
        return;
    }
    *settled = (struct settled){file->settled, record, verdicts->first, verdicts->count};
    memcpy(settled->statuses, verdicts->statuses, (size_t)verdicts->count);
    file->settled = settled;
}

void result_file_commit(struct result_file *file) {
    if (!file->settled)
        return;
    sync_data(file);
    while (file->settled) {
        struct settled *settled = file->settled;
        const struct job_offsets *offsets = offsets_of(file, settled->record);
        write_at(file, offsets->status + settled->first, settled->statuses, settled->count);
        write_at(file, offsets->seconds, &settled->record->seconds, sizeof(struct job_seconds));
        file->settled = settled->next;
        free(settled);
    }
    sync_data(file);
    file->committed_at = clock_seconds();
}

void result_file_commit_if_due(struct result_file *file) {
    if (clock_seconds() - file->committed_at >= COMMIT_SECONDS)
        result_file_commit(file);
}

bool result_file_close(struct result_file *file) {
    result_file_commit(file);
    bool sound = check(file, close(file->descriptor) == 0 ? 0 : errno);
    free(file);
    return sound;
}
