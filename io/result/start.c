// Making room for the results, in a new file or in one that is resumed.
#include "io/h5/raw.h"
#include "io/result/reuse.h"
#include "util/report.h"
#include "util/stop.h"
#include "util/timeline.h"

#include <stdlib.h>

static bool fits_disk(const struct result_file *file) {
    const struct output_lock *output_lock = file->request.output_lock;
    int64_t free_bytes = output_lock_free_bytes(output_lock);
    struct stat existing = {0};
    if (file->request.resumes)
        fstat(file->descriptor, &existing);
    int64_t bytes = 0;
    for (int64_t i = 0; i < file->problems->job_count; i++) {
        bytes = size_add(bytes, result_layout_bytes(&file->problems->jobs[i]));
        if (bytes > size_add(free_bytes, size_mul(existing.st_blocks, S_BLKSIZE)))
            return job_error(&file->problems->jobs[i], NULL,
                             "brings the results to %s, but the disk of %s has %s free",
                             strbuf_bytes(bytes).text, output_lock->path, strbuf_bytes(free_bytes).text);
    }
    return true;
}

struct result_file *result_file_open(const struct result_request *request, struct problem_file *problems,
                                     int64_t earlier[FINAL_STATUSES]) {
    struct result_file *file =
        calloc(1, sizeof *file + (size_t)problems->job_count * sizeof(struct job_offsets));
    if (!file) {
        output_lock_report(request->output_lock, ENOMEM);
        return NULL;
    }
    *file = (struct result_file){*request, problems, .descriptor = -1, .sound = true,
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
    for (struct job_record *record = problems->jobs; record < problems->jobs + problems->job_count; record++)
        record->unfinished = record->left_out ? 0 : record->held.count;
    bool is_outline = digest_may_be_outline(problems, request->shard.count);
    for (int64_t i = 0; i < problems->job_count; i++)
        problems->jobs[i].has_all_digests = is_outline && request->shard.index == 0;
    problems->read_threads = request->threads;
    if ((request->resumes
             ? result_reopen(file, earlier) && fits_disk(file)
             : fits_disk(file) && digest_compute(problems, request->threads, is_outline, &file->digest)) &&
        reuse_find(file, earlier) && (!file->reuse || fits_disk(file)))
        return file;
    result_file_close(file);
    return NULL;
}

static void reserve_job(struct result_file *file, const struct job_record *record) {
    for (int output = 0; output < MAX_OUTPUTS && record->unfinished + record->reused > 0 && file->sound;
         output++) {
        int64_t bytes = array_bytes(&record->job.outputs[output]);
        int64_t offset = offsets_of(file, record)->arrays[output] + record->held.first * bytes;
        result_check(file, raw_reserve(file->descriptor, offset, record->held.count * bytes));
    }
}

// The arrays of jobs that are left out stay holes.
static void reserve(struct result_file *file) {
    const struct problem_file *problems = file->problems;
    bool has_holes = false;
    for (int64_t i = 0; i < problems->job_count; i++)
        has_holes |= problems->jobs[i].left_out;
    for (int64_t i = 0; has_holes && i < problems->job_count; i++)
        reserve_job(file, &problems->jobs[i]);
    if (!has_holes)
        result_check(file, raw_reserve(file->descriptor, 0, lseek(file->descriptor, 0, SEEK_END)));
}

// Returns false after an error, or if a stop is overdue.
static bool make_pending(struct result_file *file, const struct job_record *record, int64_t *done) {
    const int64_t step = 1 << 20;
    struct scalar_places places = result_scalar_places(file, record);
    for (int64_t first = record->held.first, end = first + record->held.count; first < end; first += step) {
        if (stop_is_overdue())
            return false;
        int64_t count = min_size(step, end - first);
        result_fill(file, places.status + first, count, STATUS_PENDING);
        for (const struct scalar_place *place = places.outputs; place < places.outputs + places.count;
             place++)
            result_fill(file, place->offset + first * place->size, place->blank ? count * place->size : 0,
                        place->blank);
        stage_reach(*done += count);
    }
    return file->sound;
}

// For merging to compare; see digest_may_be_outline.
static bool digest_other_shards(struct result_file *file) {
    const struct problem_file *problems = file->problems;
    if (!problems->jobs->has_all_digests)
        return true;
    stage_begin("computing the digest", "job", problems->job_count);
    for (int64_t i = 0; i < problems->job_count; stage_reach(++i)) {
        const struct job_record *record = &problems->jobs[i];
        int64_t end = record->held.first + record->held.count; // and shard 0 holds the first ones
        if (!result_file_record_digests(file, record, (struct range){end, record->job.count - end}))
            return false;
    }
    return true;
}

static bool create(struct result_file *file, const struct provenance *provenance) {
    struct problem_file *problems = file->problems;
    file->descriptor = file->heap.descriptor = output_lock_open_draft(file->request.output_lock);
    if (file->descriptor < 0 || !result_layout_write(&file->request, file->descriptor, problems, provenance,
                                                     &file->digest, file->offsets))
        return false;
    reserve(file);
    stage_begin("laying out", "problem", result_layout_problems(problems));
    for (int64_t i = 0, done = 0; i < problems->job_count; i++)
        if (!make_pending(file, &problems->jobs[i], &done))
            return false;
    // The old answers come first, since the file that this one replaces may be where they are.
    return file->sound && digest_other_shards(file) && reuse_copy(file) &&
           watch_check(problems->watch, EVERY_FILE) &&
           output_lock_publish(file->request.output_lock, file->descriptor);
}

static bool resume(struct result_file *file) {
    if (!watch_check(file->problems->watch, EVERY_FILE) || (file->lacks_columns && !result_upgrade(file)))
        return false;
    reserve(file);
    result_reset_unfinished(file);
    return result_check(file, fdatasync(file->descriptor) == 0 ? 0 : errno) && reuse_copy(file);
}

static void mark_a_pending_status(struct result_file *file) {
    const struct problem_file *problems = file->problems;
    for (int64_t i = 0; i < problems->job_count && file->mark.bytes == 0; i++) {
        struct range pending = result_file_find_unfinished(file, &problems->jobs[i], 0, 1);
        result_mark(file, file->offsets[i].arrays[RESULT_STATUS] + pending.first, &(uint8_t){STATUS_PENDING},
                    pending.count);
    }
}

bool result_file_begin(struct result_file *file, const struct provenance *provenance) {
    struct span span = span_begin(PHASE_LAY_OUT);
    file->is_begun = file->request.resumes ? resume(file) : create(file, provenance);
    reuse_free(file->reuse);
    file->reuse = NULL;
    if (file->is_begun)
        mark_a_pending_status(file);
    span_end(span);
    return file->is_begun;
}
