// Making room for the results, in a new file or in one that is resumed.
#include "base/stop.h"
#include "base/timeline.h"
#include "io/raw.h"
#include "io/result_state.h"

#include <stdlib.h>

static bool fits_disk(const struct result_file *file) {
    const struct claim *claim = file->request.claim;
    int64_t free_bytes = claim_free_bytes(claim);
    struct stat existing = {0};
    if (file->request.resumes)
        fstat(file->descriptor, &existing);
    int64_t bytes = 0;
    for (int64_t i = 0; i < file->problems->job_count; i++) {
        bytes = size_add(bytes, result_layout_bytes(&file->problems->jobs[i]));
        if (bytes > size_add(free_bytes, size_mul(existing.st_blocks, S_BLKSIZE)))
            return job_error(&file->problems->jobs[i], NULL,
                             "brings the results to %s, but the disk of %s has %s free",
                             phrase_bytes(bytes).text, claim->path, phrase_bytes(free_bytes).text);
    }
    return true;
}

struct result_file *result_file_open(const struct result_request *request, struct problem_file *problems,
                                     int64_t earlier[FINAL_STATUSES]) {
    struct result_file *file =
        calloc(1, sizeof *file + (size_t)problems->job_count * sizeof(struct job_offsets));
    if (!file) {
        claim_report(request->claim, ENOMEM);
        return NULL;
    }
    *file = (struct result_file){*request, problems, .descriptor = -1, .sound = true,
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
    for (struct job_record *record = problems->jobs; record < problems->jobs + problems->job_count; record++)
        record->unfinished = record->left_out ? 0 : record->held.count;
    if (request->resumes ? result_reopen(file, earlier) && fits_disk(file)
                         : fits_disk(file) && digest_compute(problems, request->threads, &file->digest))
        return file;
    result_file_close(file);
    return NULL;
}

static void reserve_job(struct result_file *file, const struct job_record *record) {
    for (int output = 0; output < MAX_OUTPUTS && record->unfinished > 0 && file->sound; output++) {
        int64_t bytes = array_bytes(&record->job.outputs[output]);
        int64_t offset = offsets_of(file, record)->outputs[output] + record->held.first * bytes;
        result_check(file, raw_reserve(file->descriptor, offset, record->held.count * bytes));
    }
}

// The outputs of jobs that are left out stay holes.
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

static bool create(struct result_file *file, const struct provenance *provenance) {
    struct problem_file *problems = file->problems;
    file->descriptor = claim_open_draft(file->request.claim);
    if (file->descriptor < 0 || !result_layout_write(&file->request, problems, provenance, &file->digest,
                                                     &file->causes, file->offsets))
        return false;
    reserve(file);
    for (int64_t i = 0; i < problems->job_count && file->sound; i++) {
        const struct job_record *record = &problems->jobs[i];
        result_write_ones(file, file->offsets[i].status + record->held.first, record->held.count);
        result_check(file, raw_write(file->descriptor, file->offsets[i].seconds, &record->seconds,
                                     sizeof record->seconds));
    }
    return file->sound && claim_publish(file->request.claim, file->descriptor);
}

static bool resume(struct result_file *file) {
    reserve(file);
    result_reset_unfinished(file);
    return result_check(file, fdatasync(file->descriptor) == 0 ? 0 : errno);
}

bool result_file_begin(struct result_file *file, const struct provenance *provenance) {
    struct span span = span_begin(PHASE_LAY_OUT);
    bool begun = file->request.resumes ? resume(file) : create(file, provenance);
    span_end(span);
    return begun;
}
