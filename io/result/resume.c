// Taking up a result file that an earlier run left.
#include "io/h5/raw.h"
#include "io/result/reader.h"
#include "io/result/state.h"
#include "util/report.h"
#include "util/stop.h"

#include <inttypes.h>
#include <string.h>

static struct strbuf describe_shard(struct shard shard) {
    return shard.count ? strbuf_format("with --shard %" PRId64 "/%" PRId64, shard.index, shard.count)
                       : strbuf_format("without --shard");
}

static bool is_from_same_problems(struct result_file *file, struct result_reader *reader) {
    const char *path = file->request.output_lock->path;
    struct shard shard = file->request.shard;
    if (reader->shard.index != shard.index || reader->shard.count != shard.count)
        return report_error("%s: was started %s, and cannot be resumed %s", path,
                            describe_shard(reader->shard).text, describe_shard(shard).text);
    bool is_same = shard.count == 0 || reader->held_count == file->problems->job_count;
    if (is_same && !answers_compare_input(reader, file->problems, file->request.threads, &is_same))
        return false;
    return is_same ||
           report_error("%s: has changed, or is not the input that %s was started from; to keep the answers "
                        "that still hold, use --reuse %s --force in place of --resume, or to start afresh, "
                        "--force alone",
                        file->problems->path, path, path);
}

// A link could lead to another file, whose offsets mean nothing here.
static bool is_own(hid_t group, const char *name) {
    H5L_info_t link;
    return H5Lget_info(group, name, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_HARD;
}

static bool find_column(struct result_file *file, struct result_reader *reader, int array, int64_t *origin) {
    struct column column = column_of(&reader->record, array);
    if (array >= RESULT_CAUSE && !reader->has[array]) {
        file->lacks_columns = true;
        return true;
    }
    if (!column.name || column.held.count == 0 || column.problem_bytes == 0)
        return true;
    if (column.extent == HELD_SOME || array == RESULT_PARAMETER)
        results_open_array(reader, array); // only so that raw storage is refused
    if (array == RESULT_PARAMETER || reader->is_refused)
        return !reader->is_refused;
    struct strbuf name = column_stored_name(&column);
    struct item stored = {0};
    bool found =
        ((column.extent == HELD_ALL && item_open_plain(&stored, reader->plain, reader->addresses[array])) ||
         (is_own(reader->group, name.text) && results_open_dataset(reader, name.text, &stored))) &&
        column_find(&column, &stored, lseek(file->descriptor, 0, SEEK_END), origin);
    item_close(&stored);
    return found;
}

// The file's own division stands, so that it does not matter if a later release divides differently.
static bool find_job(struct result_file *file, struct result_reader *reader, int64_t index) {
    struct job_record *record = &file->problems->jobs[index];
    results_recall_whole_values(reader, record);
    bool found = results_find_held(reader, index, record) && results_open_job(reader, record) &&
                 plain_file_has(reader->plain, reader->group);
    for (int array = 0; found && array < RESULT_ARRAYS; array++)
        found = find_column(file, reader, array, &file->offsets[index].arrays[array]);
    if (found)
        return results_settings_fit(reader);
    return !reader->is_refused &&
           report_error("%s:%s: is no longer as quintet laid it out, and cannot be resumed", reader->path,
                        record->path);
}

static bool find_jobs(struct result_file *file, struct result_reader *reader) {
    reader->problems = file->problems;
    stage_begin("reopening", "job", file->problems->job_count);
    bool found = true;
    for (int64_t i = 0; found && i < file->problems->job_count; i++) {
        stage_reach(i);
        found = !stop_is_overdue() && find_job(file, reader, i);
    }
    return found;
}

static bool is_unfinished(uint8_t status) {
    return !status_stands(status);
}

// Returns how many it has read, up to STATUS_WINDOW; 0 at the end of the job, or after an error.
static int64_t read_statuses(struct result_file *file, const struct job_record *record, int64_t first,
                             uint8_t *status_codes) {
    int64_t count = min_size(STATUS_WINDOW, record->held.first + record->held.count - first);
    int error = raw_read(file->descriptor, offsets_of(file, record)->arrays[RESULT_STATUS] + first,
                         status_codes, count);
    return result_check(file, error) ? count : 0;
}

static void take_stock(struct result_file *file, struct job_record *record, int64_t *earlier) {
    uint8_t status_codes[STATUS_WINDOW];
    result_check(file, raw_read(file->descriptor, offsets_of(file, record)->arrays[RESULT_SECONDS],
                                &record->seconds, sizeof record->seconds));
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
    file->descriptor = file->heap.descriptor = open(output_lock->target, O_RDWR | O_CLOEXEC);
    if (file->descriptor < 0)
        return output_lock_report(output_lock, errno);
    struct result_reader *reader = results_open(output_lock->path, "resumed", file->problems->catalogue);
    bool found = reader && is_from_same_problems(file, reader) && find_jobs(file, reader);
    results_close(reader);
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
            result_check(file,
                         raw_write(file->descriptor, offsets_of(file, record)->arrays[RESULT_STATUS] + first,
                                   status_codes, count));
    }
}

void result_reset_unfinished(struct result_file *file) {
    for (int64_t i = 0; i < file->problems->job_count; i++) {
        const struct job_record *record = &file->problems->jobs[i];
        if (record->unfinished + record->reused > 0)
            reset_job(file, record);
        if (record->unfinished + record->reused > 0 || record->left_out)
            result_file_blank_pending(file, record, record->held);
    }
}

struct range result_file_find_unfinished(struct result_file *file, const struct job_record *record,
                                         int64_t first, int64_t most) {
    struct range found = {max_size(first, record->held.first), 0};
    if (record->unfinished == 0)
        return found;
    if (record->unfinished == record->held.count)
        return job_within_slice(
            record, (struct range){found.first,
                                   min_size(most, record->held.first + record->held.count - found.first)});
    uint8_t status_codes[STATUS_WINDOW];
    for (int64_t count; (count = read_statuses(file, record, found.first + found.count, status_codes));) {
        for (int64_t i = 0; i < count; i++) {
            if (found.count == most ||
                (found.count > 0 &&
                 (!is_unfinished(status_codes[i]) || (found.first + found.count) % record->slice == 0)))
                return found;
            *(is_unfinished(status_codes[i]) ? &found.count : &found.first) += 1;
        }
    }
    return found;
}
