// Small problems are read a chunk at a time, and verified side by side. A large one is read by tiles as its
// verifier asks for them, and has all the threads. Small eliminations that are alone in their jobs wait for
// each other.
#include "cli/verify/verification.h"

#include "jobs/common/tools/tools.h"
#include "util/draws.h"
#include "util/report.h"
#include "util/stop.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_CHUNK_BYTES (24 * MIB)
#define MOST_CHUNK_BYTES (384 * MIB)
#define MOST_LONE_BYTES (2 * MIB) // of a job of one problem that waits for others
enum { MOST_CHUNK_CONTEXTS = 1 << 16, MOST_WAITING = 1024 };

struct chunk {
    struct verification *verification;
    const struct job_record *record;
    struct job_budget job_budget;
    int parameter; // the input, or NO_INPUT
    bool streams, needs_helper;
    bool by_columns[MAX_ARRAYS];
    struct range problems;
    char *arrays[MAX_ARRAYS]; // if it streams, only the parameter
    char *parameter_copies;
    uint8_t *status_codes;
    struct statuses readable;    // of the inputs
    struct verify_context study; // of the shared inputs; it has a job once that is made
    const void *shared;
    int64_t number;              // of its first problem, among all that are verified
    struct error_list errors;    // of `readable`
    struct verify_context owner; // of its memory
    struct chunk *next;          // that waits
};

static bool is_shared(const struct job *job, int array) {
    return array < MAX_INPUTS && !job->inputs[array].batched;
}

static bool end_for_input(struct verify_context *ctx, const struct statuses *statuses, int64_t index) {
    const struct problem_error *cause = error_list_find(statuses->errors, statuses->first + index);
    if (statuses->status_codes[index] != STATUS_INVALID)
        return verify_abandon(ctx, cause ? cause->text : strbuf_format("its input cannot be read"));
    return verify_refute(ctx, NO_ARRAY, "there is an answer, but the input is invalid%s%s", cause ? ": " : "",
                         cause ? cause->text.text : "");
}

static bool read_tile(struct verify_context *ctx, int array, struct tile tile, void *data) {
    struct chunk *chunk = ctx->context;
    const struct verification *verification = chunk->verification;
    if (array >= MAX_INPUTS)
        return answers_read_tile(verification->results, array - MAX_INPUTS, chunk->problems.first, tile,
                                 data) ||
               verify_abandon(ctx, strbuf_format("its results cannot be read"));
    return problem_file_read_tile(verification->problems, chunk->record, array, tile, &chunk->readable,
                                  data) ||
           end_for_input(ctx, &chunk->readable, 0);
}

static void check_records(struct verify_context *ctx, const struct chunk *chunk, int64_t index) {
    const struct job *job = ctx->job;
    if (!statuses_is_open(&chunk->readable, index))
        end_for_input(ctx, &chunk->readable, index);
    unsigned answers = job_tools(job)->verifier->flagged_answers | 1U << STATUS_OK;
    if ((int)ctx->status >= FINAL_STATUSES || !(answers >> ctx->status & 1))
        verify_refute(ctx, NO_ARRAY, "the status is %d, which %s never gives", ctx->status,
                      chunk->record->schema->kind);
    if (chunk->parameter == NO_INPUT)
        return;
    int64_t bytes = array_bytes(&job->inputs[chunk->parameter]);
    const char *copy =
        chunk->parameter_copies + (chunk->record->sources[chunk->parameter].varies ? index * bytes : 0);
    if (memcmp(copy, ctx->whole[chunk->parameter], (size_t)bytes) != 0)
        verify_refute(ctx, chunk->parameter, "differs from that in %s", chunk->record->file);
}

static struct verify_context context_of(struct chunk *chunk, int64_t index, struct backend *helper,
                                        int threads) {
    const struct verification *verification = chunk->verification;
    const struct job *job = &chunk->record->job;
    uint64_t seed = draw_word(verification->seed, chunk->number + index);
    bool recomputes = (draw_real(seed, -1) + 1) / 2 < chunk->job_budget.chance;
    int64_t memory = chunk->study.job ? chunk->study.memory : verification->memory;
    struct verify_context ctx = {.job = job,
                                 .deadline = stop_deadline(),
                                 .status = chunk->status_codes[index],
                                 .seed = seed,
                                 .common_seed = verification->seed,
                                 .recomputing = verification->budget.recomputing,
                                 .helper = helper,
                                 .threads = threads,
                                 .memory = memory / (verification->threads / threads),
                                 .allowance = recomputes ? chunk->job_budget.steps : 0,
                                 .read = read_tile,
                                 .context = chunk,
                                 .by_columns = chunk->by_columns,
                                 .shared = chunk->shared};
    for (int array = 0; array < MAX_ARRAYS; array++)
        if (chunk->arrays[array])
            ctx.whole[array] = chunk->arrays[array] +
                               (is_shared(job, array) ? 0 : index * array_bytes(array_of(job, array)));
    return ctx;
}

static bool lacks_answer(uint8_t status) {
    return status == STATUS_PENDING || (status < FINAL_STATUSES && !status_is_answer(status));
}

// If the study fails, each problem meets the same fault and reports it.
static void study_shared(struct chunk *chunk) {
    const struct verifier *verifier = job_tools(&chunk->record->job)->verifier;
    int64_t problems = chunk->record->held.count;
    if (chunk->study.job || problems < 2 || !verifier->study_shared)
        return;
    int64_t index = 0;
    while (index < chunk->problems.count &&
           (!statuses_is_open(&chunk->readable, index) || lacks_answer(chunk->status_codes[index])))
        index++;
    if (index == chunk->problems.count)
        return;
    chunk->study = context_of(chunk, index, chunk->verification->helper, chunk->verification->threads);
    const void *shared = verifier->study_shared(&chunk->study);
    chunk->shared = verify_is_sound(&chunk->study) ? shared : NULL;
}

static void verify_problem(struct chunk *chunk, int64_t index, struct backend *helper, int threads,
                           struct findings_count *count) {
    struct verification *verification = chunk->verification;
    struct verify_context ctx = context_of(chunk, index, helper, threads);
    check_records(&ctx, chunk, index);
    if (verify_goes_on(&ctx))
        job_tools(ctx.job)->verifier->verify(&ctx);
    verify_end(&ctx);
    if (verify_is_sound(&ctx)) {
        findings_count_add(count, &ctx);
        return;
    }
    if (!watch_check_reads(verification->problems->watch, chunk->record->files))
        return; // the flaw may be the change's
#pragma omp critical(stats)
    verify_stats_add_flawed(&verification->stats, chunk->record, chunk->problems.first + index, &ctx);
}

static void verify_some(struct chunk *chunk, int part, int parts, struct backend *helper, int threads) {
    struct findings_count count = {0};
    if (helper)
        helper->ops->bind_thread(helper);
    for (int64_t index = part; index < chunk->problems.count; index += parts)
        if (!lacks_answer(chunk->status_codes[index]))
            verify_problem(chunk, index, helper, threads, &count);
#pragma omp critical(stats)
    verify_stats_add_sound(&chunk->verification->stats, &chunk->record->job, &count);
}

static bool read_arrays(struct chunk *chunk) {
    const struct verification *verification = chunk->verification;
    chunk->readable.first = chunk->problems.first;
    chunk->readable.count = chunk->problems.count;
    chunk->readable.errors->count = 0;
    memset(chunk->readable.status_codes, STATUS_OK, (size_t)chunk->problems.count);
    bool read = chunk->parameter == NO_INPUT || answers_read(verification->results, RESULT_PARAMETER,
                                                             chunk->problems, chunk->parameter_copies);
    for (int array = 0; read && array < MAX_ARRAYS; array++) {
        if (chunk->arrays[array] && array < MAX_INPUTS)
            problem_file_read(verification->problems, chunk->record, array, &chunk->readable,
                              chunk->arrays[array]);
        else if (chunk->arrays[array])
            read = answers_read(verification->results, array - MAX_INPUTS, chunk->problems,
                                chunk->arrays[array]);
    }
    error_list_sort(chunk->readable.errors);
    return read;
}

// Returns how many have answers, or -1 after a fault.
static int64_t read_chunk(struct chunk *chunk) {
    struct verification *verification = chunk->verification;
    if (!answers_read(verification->results, RESULT_STATUS, chunk->problems, chunk->status_codes))
        return -1;
    int64_t answers = 0;
    for (int64_t index = 0; index < chunk->problems.count; index++)
        answers += !lacks_answer(chunk->status_codes[index]);
    verification->stats.unanswered += chunk->problems.count - answers;
    chunk->number = verification->problems_done;
    verification->problems_done += chunk->problems.count;
    return answers == 0 || read_arrays(chunk) ? answers : -1;
}

struct team {
    int parts;
    struct backend *siblings; // of the helper, for each; or NULL
};

static struct team team_for(const struct verification *verification, int64_t problems, bool needs_helper) {
    struct backend *helper = verification->helper;
    int parts = (int)min_size(problems, verification->threads);
    if (parts <= 1 || !needs_helper)
        return (struct team){parts};
    parts = (int)min_size(parts, helper->is_gpu ? min_size(helper->threads, GPU_IN_FLIGHT) : helper->threads);
    struct backend *siblings = backend_siblings(helper, parts);
    return (struct team){backend_take_fault(helper).status == STATUS_OK ? parts : 1, siblings};
}

static bool verify_chunk(struct chunk *chunk) {
    struct verification *verification = chunk->verification;
    int64_t answers = read_chunk(chunk);
    if (answers < 0)
        return false;
    if (answers > 0)
        study_shared(chunk);
    struct team team = team_for(verification, answers, chunk->needs_helper);
    if (team.parts > 1) {
#pragma omp parallel for num_threads(team.parts)
        for (int part = 0; part < team.parts; part++)
            verify_some(chunk, part, team.parts, team.siblings ? &team.siblings[part] : NULL, 1);
    } else {
        verify_some(chunk, 0, 1, verification->helper, verification->threads);
    }
    stage_reach(verification->problems_done);
    return true;
}

static void close_chunk(struct chunk *chunk) {
    verify_end(&chunk->study);
    verify_end(&chunk->owner);
    error_list_free(&chunk->errors);
    free(chunk);
}

static void verify_together(struct verification *verification, struct chunk **chunks, int count,
                            bool needs_helper) {
    struct team team = team_for(verification, count, needs_helper);
    for (int i = 0; team.parts == 1 && i < count; i++)
        verify_some(chunks[i], 0, 1, verification->helper, verification->threads);
    if (team.parts <= 1)
        return;
#pragma omp parallel for num_threads(team.parts) schedule(dynamic)
    for (int i = 0; i < count; i++)
        verify_some(chunks[i], 0, 1, team.siblings ? &team.siblings[omp_get_thread_num()] : NULL, 1);
}

void verify_waiting_jobs(struct verification *verification) {
    for (int needs_helper = 0; needs_helper <= 1 && !stop_is_requested(); needs_helper++) {
        struct chunk *chunks[MOST_WAITING];
        int first = MOST_WAITING;
        for (struct chunk *chunk = verification->waiting; chunk; chunk = chunk->next)
            if (chunk->needs_helper == needs_helper)
                chunks[--first] = chunk;
        verify_together(verification, chunks + first, MOST_WAITING - first, needs_helper);
    }
    for (struct chunk *chunk; (chunk = verification->waiting); close_chunk(chunk))
        verification->waiting = chunk->next;
    verification->waiting_bytes = 0;
    stage_reach(verification->problems_done);
}

static int64_t waiting_bytes(const struct job *job) {
    return max_size(size_add(job_input_bytes(job), job_output_bytes(job)), USUAL_CHUNK_BYTES / MOST_WAITING);
}

// A thread's share of the memory must be ample for it.
static bool may_wait(const struct chunk *chunk) {
    const struct verification *verification = chunk->verification;
    const struct job *job = &chunk->record->job;
    return job->count == 1 && !chunk->streams && kind_of(job)->run_collective &&
           waiting_bytes(job) <= MOST_LONE_BYTES &&
           verification->memory / verification->threads > 2 * USUAL_CHUNK_BYTES;
}

// It takes over the chunk.
static bool let_wait(struct chunk *chunk) {
    struct verification *verification = chunk->verification;
    chunk->problems = (struct range){0, 1};
    if (read_chunk(chunk) < 0) {
        close_chunk(chunk);
        return false;
    }
    chunk->next = verification->waiting;
    verification->waiting = chunk;
    verification->waiting_bytes += waiting_bytes(&chunk->record->job);
    if (verification->waiting_bytes >= USUAL_CHUNK_BYTES)
        verify_waiting_jobs(verification);
    return true;
}

// The most problems per chunk, or 0 if they stream. Reused memory is faster than fresh, so a chunk is large
// only to give each thread a problem, and a lone problem streams sooner.
static int64_t chunk_size(const struct verification *verification, const struct job_record *record) {
    int64_t shared = 0;
    int64_t each = 1;
    for (int array = 0; array < MAX_ARRAYS; array++) {
        int64_t *bytes = is_shared(&record->job, array) ? &shared : &each;
        *bytes = size_add(*bytes, array_bytes(array_of(&record->job, array)));
    }
    int64_t room =
        min_size(record->held.count > 1 ? MOST_CHUNK_BYTES : USUAL_CHUNK_BYTES, verification->memory / 2);
    int64_t wanted = max_size(max_size(USUAL_CHUNK_BYTES, shared) / each, verification->threads);
    return min_size(min_size(wanted, max_size(room - shared, 0) / each),
                    min_size(record->held.count, MOST_CHUNK_CONTEXTS));
}

static void allocate(struct chunk *chunk, int64_t size, struct verify_context *owner) {
    const struct job *job = &chunk->record->job;
    for (int array = 0; array < MAX_ARRAYS; array++) {
        const struct job_array *shape = array_of(job, array);
        bool is_across = array < MAX_INPUTS && chunk->record->sources[array].direction == ACROSS_ROWS;
        chunk->by_columns[array] = shape->axes >= 2 && job->column_major != is_across;
        if (shape->present && (!chunk->streams || array == chunk->parameter))
            chunk->arrays[array] = verify_alloc(owner, is_shared(job, array) ? 1 : size, array_bytes(shape));
    }
    chunk->parameter_copies = verify_alloc(owner, size, sizeof(uint64_t));
    chunk->status_codes = verify_alloc(owner, size, 1);
    chunk->readable.status_codes = verify_alloc(owner, size, 1);
}

bool verify_job(struct verification *verification, const struct job_record *record) {
    if (!answers_turn_to(verification->results, record))
        return false;
    int64_t size = chunk_size(verification, record);
    int parameter = copied_input(record->schema);
    const struct verifier *verifier = job_tools(&record->job)->verifier;
    struct chunk *chunk = malloc(sizeof *chunk);
    if (!chunk)
        return job_error(record, NULL, "cannot be verified: there is no memory");
    *chunk = (struct chunk){
        .verification = verification,
        .record = record,
        .job_budget = job_budget_of(&verification->budget, &record->job),
        .parameter = parameter != NO_INPUT && record->job.inputs[parameter].present ? parameter : NO_INPUT,
        .streams = size == 0,
        .needs_helper = verifier->helper_flops && verifier->helper_flops(&record->job) > 0,
        .readable = {.errors = &chunk->errors},
        .errors = {.most = MOST_TOLD_ERRORS},
        .owner = {.memory = SIZE_OVERFLOW}};
    bool waits = may_wait(chunk);
    if (!waits)
        verify_waiting_jobs(verification);
    size = max_size(size, 1);
    allocate(chunk, size, &chunk->owner);
    bool read = verify_is_sound(&chunk->owner) ||
                job_error(record, NULL, "cannot be verified: %s", chunk->owner.flaw.text);
    if (read && waits)
        return let_wait(chunk);
    int64_t end = record->held.first + record->held.count;
    for (int64_t first = record->held.first; read && first < end && !stop_is_requested();
         first += chunk->problems.count) {
        chunk->problems = job_within_slice(record, (struct range){first, min_size(size, end - first)});
        if (first % record->slice == 0) {
            verify_end(&chunk->study);
            chunk->study.job = chunk->shared = NULL;
        }
        read = verify_chunk(chunk);
    }
    close_chunk(chunk);
    return read;
}
