// All that comes before the work, and can refuse the run.
#include "runtime/run_state.h"

#include "runtime/catalogue.h"
#include "runtime/selection.h"
#include "runtime/trace_file.h"
#include "util/clock.h"
#include "util/stage.h"
#include "util/stop.h"
#include "util/timeline.h"

#include <inttypes.h>
#include <stdlib.h>

static bool open_problems(struct books *books, const struct run_settings *settings) {
    struct guard guard = {0};
    claim_name(&books->claim, settings->result_path, &guard);
    guard_add(&guard, settings->trace_path, "the trace");
    struct span span = span_begin(PHASE_VALIDATE);
    bool valid = problem_file_open(&books->problems, settings->problem_path, &kind_catalogue, &guard) &&
                 select_by_patterns(&books->problems, settings->patterns, settings->pattern_count) &&
                 select_shard(&books->problems, settings->shard);
    span_end(span);
    if (!valid)
        return false;
    problem_file_report_linked(&books->problems, false);
    books->plans = calloc((size_t)books->problems.job_count, sizeof *books->plans);
    return books->plans || report_error("out of memory for the plan");
}

static bool check_files(struct books *books, const struct seat *seat, const struct run_settings *settings) {
    double start = clock_seconds();
    if (!open_problems(books, settings) || !claim_take(&books->claim, settings->force || settings->resume) ||
        (settings->trace_path && !trace_file_check(settings, &books->claim)))
        return false;
    books->problems.most_cache_bytes = seat_host_limit(seat) / 4;
    books->problems.inflate_threads = seat->threads;
    books->is_resumed = settings->resume && books->claim.exists;
    // The other ranks are waiting, so their cores are free too.
    struct result_request request = {&books->claim, settings->shard, books->is_resumed,
                                     seat->asked_threads ? seat->threads : seat->usable_cores};
    books->results = result_file_open(&request, &books->problems, books->tally.earlier);
    stage_end();
    books->seconds.checking = clock_seconds() - start;
    return books->results != NULL;
}

// Returns whether some problem spans ranks. The plan says how much the cache takes, which changes the plan.
static bool plan(struct books *books, struct devices *devices, enum transport transport,
                 enum distribution distribution) {
    struct problem_file *problems = &books->problems;
    bool spans = plan_jobs(problems, cluster_of(devices->seats, devices->ranks, transport), distribution,
                           books->plans);
    if (plan_cache_bytes(problems) == devices->seats[ROOT].cache_bytes)
        return spans;
    devices->seats[ROOT].cache_bytes = plan_cache_bytes(problems);
    devices_apply_limits(devices, ROOT);
    return plan_jobs(problems, cluster_of(devices->seats, devices->ranks, transport), distribution,
                     books->plans);
}

static void start_counting(struct books *books) {
    for (int64_t i = 0; i < books->problems.job_count; i++) {
        const struct job_record *record = &books->problems.jobs[i];
        books->tally.problems += record->left_out ? 0 : record->held.count;
        books->progress.weight += problem_weight(&record->job) * (double)record->unfinished;
    }
    tally_start(&books->tally);
    books->progress.problems = books->tally.problems;
    books->progress.finished = tally_finished(&books->tally);
    books->seconds.earlier = books_job_seconds(books);
}

static bool begin_results(struct books *books, const struct devices *devices,
                          const struct run_settings *settings) {
    double start = clock_seconds();
    struct phrase summary = devices_summary(devices);
    if (!result_file_begin(books->results, &(struct provenance){QUINTET_VERSION, settings->command_line,
                                                                summary.text, devices->ranks}))
        return false;
    stage_end();
    books->seconds.laying_out = clock_seconds() - start;
    start_counting(books);
    devices_report(devices);
    if (devices->ranks > 1)
        devices_report_transport(devices);
    if (books->is_resumed)
        report_info("resuming %s, with %" PRId64 " of %s finished", settings->result_path,
                    tally_finished(&books->tally), phrase_count(books->tally.problems, "problem").text);
    plan_report(&books->problems, books->plans, devices->ranks);
    return true;
}

bool open_books(struct comm *world, struct devices *devices, const struct run_settings *settings,
                struct books *books) {
    bool is_root = world->rank == ROOT;
    for (int rank = 0; rank < devices->ranks; rank++)
        devices->seats[rank].memory_limit = settings->memory_limit;
    devices_apply_limits(devices, world->rank);
    if (!comm_hear_from_root(world, is_root && check_files(books, &devices->seats[ROOT], settings)))
        return false;
    enum transport hoped_for = devices_route(devices, settings->transport).transport;
    bool spans =
        comm_hear_from_root(world, is_root && plan(books, devices, hoped_for, settings->distribution));
    if (!devices_connect(devices, world, settings->transport, spans))
        return false;
    stop_on_signals();    // some releases of NCCL take over USR1
    if (is_root && spans) // NCCL has taken memory, or has not started
        plan(books, devices, devices->route.transport, settings->distribution);
    return comm_hear_from_root(world, is_root && begin_results(books, devices, settings));
}

void put_books_away(struct books *books) {
    claim_drop(&books->claim);
    free(books->plans);
    problem_file_close(&books->problems);
}
