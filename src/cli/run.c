// `quintet run`, from its flags to its exit code.
#include "cli/commands.h"
#include "cli/verify/verify.h"
#include "runtime/queue.h"
#include "runtime/run_state.h"
#include "util/clock.h"
#include "util/stop.h"

static const double COMMIT_SECONDS = 2;
static const double COMMIT_TICK_SECONDS = 0.05;
enum { HANG_SECONDS = 30 };

// Rank 0's threads that go on through both phases, however long a problem takes.
struct attendants {
    struct ticker committer;
    struct reporter reporter;
    struct result_file *results;
    double committed_at;
};

static void commit_if_due(void *context) {
    struct attendants *attendants = context;
    timeline_join(TRACK_COMMITTER);
    if (!stop_is_requested() && clock_seconds() - attendants->committed_at < COMMIT_SECONDS)
        return;
    attendants->committed_at = clock_seconds();
    result_file_commit(attendants->results);
}

static void start_attendants(struct attendants *attendants, struct run_state *state) {
    attendants->results = state->results;
    attendants->committed_at = clock_seconds();
    if (ticker_start(&attendants->committer, COMMIT_TICK_SECONDS, commit_if_due, attendants) &&
        reporter_follow_solving(&attendants->reporter, &state->progress))
        return;
    report_error("rank 0 cannot get the threads to start");
    stop_request(STOP_FAULT);
}

// Called every second. Work heeds a stop within moments, unless a device, a file system or another rank
// hangs.
static void abort_if_hung(void *context) {
    int *seconds = context;
    if (stop_is_requested() && ++*seconds > HANG_SECONDS)
        comm_abort(strbuf_format("the work still hangs %d s after the stop by %s; --resume continues",
                                 HANG_SECONDS, stop_describe().text)
                       .text);
}

static void work(struct comm *world, struct backend *backend, struct run_state *state) {
    bool is_root = world->rank == ROOT;
    double start = clock_seconds();
    struct attendants attendants = {0};
    if (is_root)
        start_attendants(&attendants, state);
    struct ticker watchdog;
    int stopping_seconds = 0;
    ticker_start(&watchdog, 1, abort_if_hung, &stopping_seconds); // a rank without threads fails below
    if (is_root)
        schedule_batches(world, backend, state);
    else
        serve_batches(world, backend);
    if (comm_hear_from_root(world, !stop_is_requested()))
        run_spanning_problems(world, backend, state);
    ticker_stop(&watchdog);
    timeline_set_subject((struct subject){0});
    state->seconds.solving = clock_seconds() - start;
    reporter_stop(&attendants.reporter);
    ticker_stop(&attendants.committer);
}

static enum exit_code refuse(struct run_state *state) {
    if (state->problems.watch) // a change may be what the refusal comes from
        watch_check(state->problems.watch, EVERY_FILE);
    if (state->results)
        result_file_close(state->results);
    if (stop_cause() == STOP_FAULT || !stop_is_overdue())
        return EXIT_REFUSED;
    report_error("stopped by %s before any work began", stop_describe().text);
    return state->is_resumed ? EXIT_INCOMPLETE : EXIT_STOPPED;
}

// Returns the run's code, given the one that it has so far.
static enum exit_code verify(struct run_state *state, struct devices *devices,
                             const struct run_settings *settings, enum exit_code code) {
    if (code == EXIT_STOPPED || stop_cause() == STOP_FAULT ||
        status_counts_finished(&state->counts) < state->counts.problems)
        return code;
    enum exit_code statuses =
        verify_results(&(struct verify_request){&state->problems, settings->result_path, RECOMPUTE_AUTO,
                                                &devices->resources[ROOT], &devices->backend});
    if (statuses != EXIT_STOPPED)
        return statuses == EXIT_ANSWERED ? code : EXIT_INCOMPLETE;
    bool is_stuck = state->is_resumed && !status_counts_shows_progress(&state->counts);
    report_error("stopped by %s while verifying, which starts over; %s", stop_describe().text,
                 is_stuck ? "allow more time" : "--resume --verify does it again");
    return is_stuck ? EXIT_INCOMPLETE : EXIT_STOPPED;
}

static enum exit_code run_on_devices(struct comm *world, struct devices *devices,
                                     const struct run_settings *settings, struct run_state *state) {
    bool is_root = world->rank == ROOT;
    struct reporter reporter = {0};
    if (is_root)
        reporter_follow_stages(&reporter);
    bool is_open = run_state_open(world, devices, settings, state);
    reporter_stop(&reporter);
    if (!is_open)
        return is_root ? refuse(state) : EXIT_REFUSED;
    work(world, &devices->backend, state);
    enum exit_code code = is_root ? run_state_finish(state, world, settings) : EXIT_ANSWERED;
    bool is_traced = !settings->trace_path || trace_file_write(settings, world, devices, &state->problems);
    if (is_root && settings->verifies)
        code = verify(state, devices, settings, code);
    return !is_traced && code == EXIT_ANSWERED ? EXIT_INCOMPLETE : code;
}

// Collective. Every rank returns the same code.
static enum exit_code run_file(struct comm *world, const struct run_settings *settings) {
    const double lag = world->rank == ROOT ? 0 : 0.5; // so that rank 0 is the one to notice
    if (settings->time_limit > 0)
        stop_at(settings->start + settings->time_limit + lag);
    if (settings->trace_path)
        timeline_record();
    timeline_mark_with(gpu_push_range, gpu_pop_range);
    timeline_join(TRACK_MAIN);
    struct span span = span_begin(PHASE_START);
    struct devices devices;
    bool is_open = devices_open(&devices, world, settings->device);
    stop_on_signals(); // drivers that MPI loads may have taken over USR1
    span_end(span);
    struct run_state state = {.seconds.starting = clock_seconds() - settings->start};
    if (!is_open)
        return EXIT_REFUSED;
    enum exit_code code = run_on_devices(world, &devices, settings, &state);
    run_state_free(&state);
    code = (enum exit_code)comm_hear_from_root(world, (int)code);
    devices_close(&devices);
    return code;
}

static struct run_settings asked;
static struct texts patterns, old_paths;

static const struct flag flags[] = {
    OUTPUT_FLAG("OUT", "the result file", &asked.result_path),
    {"--force", NULL, "replace OUT, and the trace, if they exist", flag_switch, &asked.force},
    {"--resume", NULL, "continue OUT if it exists, which needs IN's content unchanged", flag_switch,
     &asked.resume},
    {"--reuse", "OLD",
     "take over the answers that the result file OLD has to equal problems; may be given more than once",
     flag_texts, &old_paths},
    {"--time-limit", "TIME", "stop after 90s, 30m, 2h or H:MM:SS, as on USR1, USR2, TERM or INT",
     flag_duration, &asked.time_limit},
    {"--memory-limit", "SIZE", "for each rank's data, on the host and on its GPU, as 512M", flag_bytes,
     &asked.memory_limit},
    {"--shard", "I/N", "only the I-th of N parts of equal cost, from 0; see quintet merge", flag_shard,
     &asked.shard},
    {"--only", "GLOB", "only the jobs whose paths match; may be given more than once", flag_texts, &patterns},
    {"--device", "WHICH",
     "auto (default): GPUs if every rank has one, else CPUs\n"
     "gpu, cpu: that one, or an error",
     flag_choice, &asked.device, device_choices},
    {"--distribute", "WHEN",
     "auto (default): deal a matrix's rows over all ranks if that is estimated to be faster, or it does "
     "not fit one rank\n"
     "always: row blocks over all ranks; never: whole problems",
     flag_choice, &asked.distribution, distribution_choices},
    {"--transport", "WHICH",
     "what carries the rows of a matrix that spans ranks\n"
     "auto (default): NCCL if each rank has its own GPU, else MPI\n"
     "nccl, mpi: that one, or an error",
     flag_choice, &asked.transport, transport_choices},
    {"--verify", NULL, "afterwards check the answers, as quintet verify does", flag_switch, &asked.verifies},
    {"--trace", "FILE", "write each rank's timeline there, for Perfetto", flag_text, &asked.trace_path},
    QUIET_FLAG,
    {""}};

static enum exit_code run(const struct invocation *invocation) {
    if (invocation->operand_count != 1)
        return refuse_usage(invocation, "run takes exactly one problem file");
    if (!asked.result_path || !asked.result_path[0])
        return refuse_usage(invocation, "run needs a result file, as -o OUT");
    asked.problem_path = invocation->operands[0];
    asked.patterns = patterns.items;
    asked.pattern_count = patterns.count;
    asked.old_paths = old_paths.items;
    asked.old_count = old_paths.count;
    asked.start = invocation->start;
    asked.command_line = invocation->command_line;
    return run_file(invocation->world, &asked);
}

const struct command run_command = {
    .name = "run",
    .summary = "solve every job in a problem file",
    .usage = "[mpirun -n N | srun] quintet run IN -o OUT [flags]",
    .about = "Solves every job in the HDF5 file IN, and writes the results to OUT.",
    .flags = flags,
    .exits = {{EXIT_ANSWERED, "every problem has an answer"},
              {EXIT_INCOMPLETE,
               "some problem is invalid, too_large or failed, --verify found a wrong result, "
               "or the run itself failed"},
              {EXIT_REFUSED, "bad usage or a malformed file; nothing was written"},
              {EXIT_STOPPED, "stopped by a signal or --time-limit; --resume continues"}},
    .run = run,
    .is_collective = true,
    .stops_on_signals = true};
