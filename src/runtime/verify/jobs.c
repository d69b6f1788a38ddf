// Small problems are read a chunk at a time, and audited side by side. A large one is read by tiles as its
// verifier asks for them, and has all the threads.
#include "runtime/verify/jobs.h"

#include "util/draws.h"
#include "util/stage.h"
#include "util/stop.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_CHUNK_BYTES (24 * MIB)
#define MOST_CHUNK_BYTES (384 * MIB)
enum { MOST_CHUNK_AUDITS = 1 << 16 };

struct chunk {
    struct auditor *auditor;
    const struct job_record *record;
    struct ration ration;
    int parameter; // the input, or NO_INPUT
    bool streams;
    bool by_columns[MAX_ARRAYS];
    struct range problems;
    char *arrays[MAX_ARRAYS]; // if it streams, only the parameter
    char *parameter_copies;
    uint8_t *statuses;
    struct verdicts readable; // of the inputs
};

static bool is_shared(const struct job *job, int array) {
    return array < MAX_INPUTS && !job->inputs[array].batched;
}

static bool end_for_input(struct audit *audit, const struct verdicts *verdicts, int64_t index) {
    int64_t problem = verdicts->first + index;
    const struct cause *cause = verdicts->causes->causes;
    const struct cause *end = cause + verdicts->causes->count;
    while (cause < end && (problem < cause->problem || problem >= cause->problem + cause->count))
        cause++;
    if (verdicts->statuses[index] != STATUS_INVALID)
        return audit_abandon(audit, cause < end ? cause->text : phrase_format("its input cannot be read"));
    return audit_refute(audit, NO_ARRAY, "there is an answer, but the input is invalid%s%s",
                        cause < end ? ": " : "", cause < end ? cause->text.text : "");
}

static bool read_tile(struct audit *audit, int array, struct tile tile, void *data) {
    struct chunk *chunk = audit->context;
    const struct auditor *auditor = chunk->auditor;
    if (array >= MAX_INPUTS)
        return result_reader_read_tile(auditor->results, array - MAX_INPUTS, chunk->problems.first, tile,
                                       data) ||
               audit_abandon(audit, phrase_format("its results cannot be read"));
    return problem_file_read_tile(auditor->problems, chunk->record, array, tile, &chunk->readable, data) ||
           end_for_input(audit, &chunk->readable, 0);
}

static void check_records(struct audit *audit, const struct chunk *chunk, int64_t index) {
    const struct job *job = audit->job;
    if (!verdicts_is_open(&chunk->readable, index))
        end_for_input(audit, &chunk->readable, index);
    unsigned answers = kind_of(job)->verifier->flagged_answers | 1U << STATUS_OK;
    if (audit->status > STATUS_FAILED || !(answers >> audit->status & 1))
        audit_refute(audit, NO_ARRAY, "the status is %d, which %s never gives", audit->status,
                     chunk->record->schema->kind);
    if (chunk->parameter == NO_INPUT)
        return;
    int64_t bytes = array_bytes(&job->inputs[chunk->parameter]);
    const char *copy = chunk->parameter_copies + (is_shared(job, chunk->parameter) ? 0 : index * bytes);
    if (memcmp(copy, audit->whole[chunk->parameter], (size_t)bytes) != 0)
        audit_refute(audit, chunk->parameter, "differs from that in %s", chunk->record->file);
}

static void audit_problem(struct chunk *chunk, int64_t index, int threads, struct findings_count *count) {
    struct auditor *auditor = chunk->auditor;
    const struct job *job = &chunk->record->job;
    uint64_t seed = draw_word(auditor->seed, auditor->problems_done + index);
    bool recomputes = (draw_real(seed, -1) + 1) / 2 < chunk->ration.chance;
    struct audit audit = {.job = job,
                          .status = chunk->statuses[index],
                          .seed = seed,
                          .threads = threads,
                          .memory = auditor->memory / (auditor->threads / threads),
                          .allowance = recomputes ? chunk->ration.steps : 0,
                          .read = read_tile,
                          .context = chunk,
                          .by_columns = chunk->by_columns};
    for (int array = 0; array < MAX_ARRAYS; array++)
        if (chunk->arrays[array])
            audit.whole[array] = chunk->arrays[array] +
                                 (is_shared(job, array) ? 0 : index * array_bytes(array_of(job, array)));
    check_records(&audit, chunk, index);
    if (audit_goes_on(&audit))
        kind_of(job)->verifier->verify(&audit);
    audit_end(&audit);
    if (audit_is_sound(&audit)) {
        findings_count_add(count, &audit);
        return;
    }
    if (!watch_check_reads(auditor->problems->watch, chunk->record->files))
        return; // the flaw may be the change's
#pragma omp critical(ledger)
    ledger_add_flawed(&auditor->ledger, chunk->record, chunk->problems.first + index, &audit);
}

static bool lacks_answer(uint8_t status) {
    return status == STATUS_PENDING || (status < FINAL_STATUSES && !status_is_answer(status));
}

static void audit_some(struct chunk *chunk, int part, int parts, int threads) {
    struct findings_count count = {0};
    for (int64_t index = part; index < chunk->problems.count; index += parts)
        if (!lacks_answer(chunk->statuses[index]))
            audit_problem(chunk, index, threads, &count);
#pragma omp critical(ledger)
    ledger_add_sound(&chunk->auditor->ledger, &chunk->record->job, &count);
}

static bool read_arrays(struct chunk *chunk) {
    const struct auditor *auditor = chunk->auditor;
    chunk->readable.first = chunk->problems.first;
    chunk->readable.count = chunk->problems.count;
    chunk->readable.causes->count = 0;
    memset(chunk->readable.statuses, STATUS_OK, (size_t)chunk->problems.count);
    bool read = chunk->parameter == NO_INPUT || result_reader_read(auditor->results, RESULT_PARAMETER,
                                                                   chunk->problems, chunk->parameter_copies);
    for (int array = 0; read && array < MAX_ARRAYS; array++) {
        if (chunk->arrays[array] && array < MAX_INPUTS)
            problem_file_read(auditor->problems, chunk->record, array, &chunk->readable,
                              chunk->arrays[array]);
        else if (chunk->arrays[array])
            read = result_reader_read(auditor->results, array - MAX_INPUTS, chunk->problems,
                                      chunk->arrays[array]);
    }
    return read;
}

static bool audit_chunk(struct chunk *chunk) {
    struct auditor *auditor = chunk->auditor;
    if (!result_reader_read(auditor->results, RESULT_STATUS, chunk->problems, chunk->statuses))
        return false;
    int64_t answers = 0;
    for (int64_t index = 0; index < chunk->problems.count; index++)
        answers += !lacks_answer(chunk->statuses[index]);
    auditor->ledger.unanswered += chunk->problems.count - answers;
    if (answers > 0 && !read_arrays(chunk))
        return false;
    int parts = (int)min_size(answers, auditor->threads);
    if (parts > 1) {
#pragma omp parallel for num_threads(parts)
        for (int part = 0; part < parts; part++)
            audit_some(chunk, part, parts, 1);
    } else {
        audit_some(chunk, 0, 1, auditor->threads);
    }
    auditor->problems_done += chunk->problems.count;
    stage_reach(auditor->problems_done);
    return true;
}

// The most problems per chunk, or 0 if they stream. Reused memory is faster than fresh, so a chunk is large
// only to give each thread a problem, and a lone problem streams sooner.
static int64_t chunk_size(const struct auditor *auditor, const struct job_record *record) {
    int64_t shared = 0;
    int64_t each = 1;
    for (int array = 0; array < MAX_ARRAYS; array++) {
        int64_t *bytes = is_shared(&record->job, array) ? &shared : &each;
        *bytes = size_add(*bytes, array_bytes(array_of(&record->job, array)));
    }
    int64_t room =
        min_size(record->held.count > 1 ? MOST_CHUNK_BYTES : USUAL_CHUNK_BYTES, auditor->memory / 2);
    int64_t wanted = max_size(max_size(USUAL_CHUNK_BYTES, shared) / each, auditor->threads);
    return min_size(min_size(wanted, max_size(room - shared, 0) / each),
                    min_size(record->held.count, MOST_CHUNK_AUDITS));
}

static void allocate(struct chunk *chunk, int64_t size, struct audit *owner) {
    const struct job *job = &chunk->record->job;
    for (int array = 0; array < MAX_ARRAYS; array++) {
        const struct job_array *shape = array_of(job, array);
        bool is_across = array < MAX_INPUTS && chunk->record->sources[array].direction == ACROSS_ROWS;
        chunk->by_columns[array] = shape->axes == 2 && job->column_major != is_across;
        if (shape->present && (!chunk->streams || array == chunk->parameter))
            chunk->arrays[array] = audit_alloc(owner, is_shared(job, array) ? 1 : size, array_bytes(shape));
    }
    chunk->parameter_copies = audit_alloc(owner, size, sizeof(uint64_t));
    chunk->statuses = audit_alloc(owner, size, 1);
    chunk->readable.statuses = audit_alloc(owner, size, 1);
}

bool audit_job(struct auditor *auditor, const struct job_record *record) {
    if (!result_reader_turn_to(auditor->results, record))
        return false;
    int64_t size = chunk_size(auditor, record);
    struct cause_list causes;
    struct chunk chunk = {.auditor = auditor,
                          .record = record,
                          .ration = ration_for(&auditor->rations, &record->job),
                          .parameter = copied_input(record->schema),
                          .streams = size == 0,
                          .readable = {.causes = &causes}};
    size = max_size(size, 1);
    struct audit owner = {.memory = SIZE_OVERFLOW}; // of the chunk's memory
    allocate(&chunk, size, &owner);
    bool read = audit_is_sound(&owner) || job_error(record, NULL, "cannot be verified: %s", owner.flaw.text);
    int64_t end = record->held.first + record->held.count;
    for (int64_t first = record->held.first; read && first < end && !stop_is_requested(); first += size) {
        chunk.problems = (struct range){first, min_size(size, end - first)};
        read = audit_chunk(&chunk);
    }
    audit_end(&owner);
    return read;
}
