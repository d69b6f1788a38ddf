// Taking up a result file that an earlier run left.
#include "io/h5/raw.h"
#include "io/result/header.h"
#include "io/result/settings.h"
#include "io/result/state.h"
#include "util/stage.h"
#include "util/stop.h"

#include <inttypes.h>
#include <string.h>

static struct strbuf describe_shard(struct shard shard) {
    return shard.count ? strbuf_format("with --shard %" PRId64 "/%" PRId64, shard.index, shard.count)
                       : strbuf_format("without --shard");
}

static bool is_from_same_problems(struct result_file *file, const struct result_header *header) {
    const char *path = file->request.output_lock->path;
    struct shard shard = file->request.shard;
    if (header->shard.index != shard.index || header->shard.count != shard.count)
        return report_error("%s: was started %s, and cannot be resumed %s", path,
                            describe_shard(header->shard).text, describe_shard(shard).text);
    if (!digest_compute(file->problems, file->request.threads, &file->digest))
        return false;
    if (strcmp(header->digest.text, file->digest.text) != 0 ||
        (shard.count > 0 && header->job_count != file->problems->job_count))
        return report_error("%s: has changed, or is not the input that %s was started from; to start afresh, "
                            "use --force in place of --resume",
                            file->problems->path, path);
    return true;
}

// The file's own division stands, so that it does not matter if a later release divides differently.
static bool find_jobs(struct result_file *file, const struct result_header *header) {
    int64_t file_bytes = lseek(file->descriptor, 0, SEEK_END);
    stage_begin("reopening", "job", file->problems->job_count);
    for (int64_t i = 0; i < file->problems->job_count; i++) {
        if (stop_is_overdue())
            return false;
        stage_reach(i);
        struct job_record *record = &file->problems->jobs[i];
        if (header->held)
            record->held = header->held[i];
        struct range held = record->held;
        bool is_sane =
            held.first >= 0 && held.count >= 0 && size_add(held.first, held.count) <= record->job.count;
        if (!is_sane || !result_layout_find(header->file, file_bytes, record, &file->offsets[i]))
            return report_error("%s:%s: is no longer as quintet laid it out, and cannot be resumed",
                                file->request.output_lock->path, record->path);
        hid_t group = H5Gopen2(header->file, record->path, H5P_DEFAULT);
        bool fits =
            result_settings_fit(group, file->request.output_lock->path, record, file->problems->catalogue);
        H5Gclose(group);
        if (!fits)
            return false;
    }
    return true;
}

static bool is_unfinished(uint8_t status) {
    return status > STATUS_INVALID;
}

// Returns how many it has read, up to STATUS_WINDOW; 0 at the end of the job, or after an error.
static int64_t read_statuses(struct result_file *file, const struct job_record *record, int64_t first,
                             uint8_t *status_codes) {
    int64_t count = min_size(STATUS_WINDOW, record->held.first + record->held.count - first);
    int error = raw_read(file->descriptor, offsets_of(file, record)->status + first, status_codes, count);
    return result_check(file, error) ? count : 0;
}

static void take_stock(struct result_file *file, struct job_record *record, int64_t *earlier) {
    uint8_t status_codes[STATUS_WINDOW];
    result_check(file, raw_read(file->descriptor, offsets_of(file, record)->seconds, &record->seconds,
                                sizeof record->seconds));
    record->unfinished = 0;
    for (int64_t first = record->held.first, count;
         !record->left_out && (count = read_statuses(file, record, first, status_codes)); first += count) {
        for (int64_t i = 0; i < count; i++) {
            record->unfinished += is_unfinished(status_codes[i]);
            if (status_codes[i] < FINAL_STATUSES)
                earlier[status_codes[i]]++;
        }
    }
}

bool result_reopen(struct result_file *file, int64_t earlier[FINAL_STATUSES]) {
    const struct output_lock *output_lock = file->request.output_lock;
    file->descriptor = open(output_lock->target, O_RDWR | O_CLOEXEC);
    if (file->descriptor < 0)
        return output_lock_report(output_lock, errno);
    struct result_header header;
    bool found = result_header_open(&header, output_lock->path, "resumed") &&
                 is_from_same_problems(file, &header) && find_jobs(file, &header);
    if (found)
        result_check(file, cause_table_read(&file->causes, header.file, output_lock->target));
    result_header_close(&header);
    for (int64_t i = 0; found && i < file->problems->job_count; i++)
        take_stock(file, &file->problems->jobs[i], earlier);
    return found && file->sound;
}

// Their outputs are about to change, and only `pending` promises nothing about those.
static void reset_job(struct result_file *file, const struct job_record *record) {
    uint8_t status_codes[STATUS_WINDOW];
    for (int64_t first = record->held.first, count;
         (count = read_statuses(file, record, first, status_codes)); first += count) {
        bool changed = false;
        for (int64_t i = 0; i < count; i++) {
            changed |= is_unfinished(status_codes[i]) && status_codes[i] != STATUS_PENDING;
            status_codes[i] = is_unfinished(status_codes[i]) ? STATUS_PENDING : status_codes[i];
        }
        if (changed)
            result_check(file, raw_write(file->descriptor, offsets_of(file, record)->status + first,
                                         status_codes, count));
    }
}

void result_reset_unfinished(struct result_file *file) {
    for (int64_t i = 0; i < file->problems->job_count; i++) {
        const struct job_record *record = &file->problems->jobs[i];
        if (record->unfinished > 0) {
            reset_job(file, record);
            result_check(file, cause_table_forget_retried(&file->causes, file->descriptor, record->path));
        }
        if (record->unfinished > 0 || record->left_out)
            result_file_blank_pending(file, record, record->held);
    }
}

struct range result_file_find_unfinished(struct result_file *file, const struct job_record *record,
                                         int64_t first, int64_t most) {
    struct range found = {max_size(first, record->held.first), 0};
    if (record->unfinished == 0)
        return found;
    if (record->unfinished == record->held.count)
        return (struct range){found.first,
                              min_size(most, record->held.first + record->held.count - found.first)};
    uint8_t status_codes[STATUS_WINDOW];
    for (int64_t count; (count = read_statuses(file, record, found.first + found.count, status_codes));) {
        for (int64_t i = 0; i < count; i++) {
            if (found.count == most || (found.count > 0 && !is_unfinished(status_codes[i])))
                return found;
            *(is_unfinished(status_codes[i]) ? &found.count : &found.first) += 1;
        }
    }
    return found;
}
