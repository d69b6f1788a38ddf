// All that comes before the work, and can refuse the run.
#include "runtime/run_state.h"

#include "runtime/selection.h"
#include "util/clock.h"
#include "util/report.h"
#include "util/stop.h"
#include "util/timeline.h"

#include <inttypes.h>
#include <stdlib.h>

static bool open_problems(struct run_state *state, const struct run_settings *settings) {
    struct guard guard = {0};
    output_lock_init(&state->output_lock, settings->result_path, &guard);
    guard_add(&guard, settings->trace_path, "the trace");
    struct span span = span_begin(PHASE_VALIDATE);
    bool valid = problem_file_open(&state->problems, settings->problem_path, &kind_catalogue, &guard) &&
                 select_by_patterns(&state->problems, settings->patterns, settings->pattern_count) &&
                 select_shard(&state->problems, settings->shard);
    span_end(span);
    if (!valid)
        return false;
    problem_file_report_linked(&state->problems, false);
    state->plans = calloc((size_t)state->problems.job_count, sizeof *state->plans);
    return state->plans || report_error("out of memory for the plan");
}

static bool check_files(struct run_state *state, const struct rank_resources *info,
                        const struct run_settings *settings) {
    double start = clock_seconds();
    if (!open_problems(state, settings) ||
        !output_lock_take(&state->output_lock, settings->force || settings->resume) ||
        (settings->trace_path && !trace_file_check(settings, &state->output_lock)))
        return false;
    state->problems.most_cache_bytes = rank_host_limit(info) / 4;
    state->problems.inflate_threads = info->threads;
    state->is_resumed = settings->resume && state->output_lock.exists;
    // The other ranks are waiting, so their cores are free too.
    struct result_request request = {
        &state->output_lock, settings->shard,
        state->is_resumed,   info->asked_threads ? info->threads : info->usable_cores,
        settings->old_paths, settings->old_count};
    for (int i = 0; i < settings->old_count; i++)
        output_lock_keep_as_private_as(&state->output_lock, settings->old_paths[i]);
    state->results = result_file_open(&request, &state->problems, state->counts.earlier);
    stage_end();
    state->seconds.checking = clock_seconds() - start;
    return state->results != NULL;
}

// Returns whether some problem spans ranks. The plan says how much the cache takes, which changes the plan.
static bool plan(struct run_state *state, struct devices *devices, enum transport transport,
                 enum distribution distribution) {
    struct problem_file *problems = &state->problems;
    bool spans = plan_jobs(problems, cluster_of(devices->resources, devices->ranks, transport), distribution,
                           state->plans);
    if (plan_cache_bytes(problems) == devices->resources[ROOT].cache_bytes)
        return spans;
    devices->resources[ROOT].cache_bytes = plan_cache_bytes(problems);
    devices_apply_limits(devices, ROOT);
    return plan_jobs(problems, cluster_of(devices->resources, devices->ranks, transport), distribution,
                     state->plans);
}

static void start_counting(struct run_state *state) {
    for (int64_t i = 0; i < state->problems.job_count; i++) {
        const struct job_record *record = &state->problems.jobs[i];
        state->counts.problems += record->left_out ? 0 : record->held.count;
        state->progress.weight += problem_weight(&record->job) * (double)record->unfinished;
    }
    status_counts_start(&state->counts);
    state->progress.problems = state->counts.problems;
    state->progress.finished = status_counts_finished(&state->counts);
    state->seconds.earlier = run_state_job_seconds(state);
}

static bool begin_results(struct run_state *state, const struct devices *devices,
                          const struct run_settings *settings) {
    double start = clock_seconds();
    struct strbuf summary = devices_summary(devices);
    if (!result_file_begin(state->results, &(struct provenance){QUINTET_VERSION, settings->command_line,
                                                                summary.text, devices->ranks}))
        return false;
    stage_end();
    state->seconds.laying_out = clock_seconds() - start;
    start_counting(state);
    devices_report(devices);
    if (devices->ranks > 1)
        devices_report_transport(devices);
    int64_t reused = 0;
    for (int64_t i = 0; i < state->problems.job_count; i++)
        reused += state->problems.jobs[i].left_out ? 0 : state->problems.jobs[i].reused;
    if (settings->old_count > 0)
        report_info("reusing the answers to %" PRId64 " of %s", reused,
                    strbuf_count(state->counts.problems, "problem").text);
    if (state->is_resumed)
        report_info("resuming %s, with %" PRId64 " of %s finished", settings->result_path,
                    status_counts_finished(&state->counts),
                    strbuf_count(state->counts.problems, "problem").text);
    plan_report(&state->problems, state->plans, devices->ranks);
    return true;
}

bool run_state_open(struct comm *world, struct devices *devices, const struct run_settings *settings,
                    struct run_state *state) {
    bool is_root = world->rank == ROOT;
    for (int rank = 0; rank < devices->ranks; rank++)
        devices->resources[rank].memory_limit = settings->memory_limit;
    devices_apply_limits(devices, world->rank);
    if (!comm_hear_from_root(world, is_root && check_files(state, &devices->resources[ROOT], settings)))
        return false;
    enum transport hoped_for = devices_route(devices, settings->transport).transport;
    bool spans =
        comm_hear_from_root(world, is_root && plan(state, devices, hoped_for, settings->distribution));
    if (!devices_connect(devices, world, settings->transport, spans))
        return false;
    stop_on_signals();    // some releases of NCCL take over USR1
    if (is_root && spans) // NCCL has taken memory, or has not started
        plan(state, devices, devices->route.transport, settings->distribution);
    return comm_hear_from_root(world, is_root && begin_results(state, devices, settings));
}

void run_state_free(struct run_state *state) {
    output_lock_drop(&state->output_lock);
    free(state->plans);
    problem_file_close(&state->problems);
}
