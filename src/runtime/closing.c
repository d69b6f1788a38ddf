// The end of a run, on rank 0.
#include "runtime/run_state.h"

#include "util/clock.h"
#include "util/stop.h"

#include <inttypes.h>

static void report_times(const struct run_state *state, double syncing) {
    struct job_seconds all = run_state_job_seconds(state);
    struct job_seconds earlier = state->seconds.earlier;
    double digest = state->problems.digest_seconds;
    report_info("seconds: %.2f starting, %.2f validating, %.2f on the digest, %.2f laying out, %.2f solving, "
                "%.2f syncing",
                state->seconds.starting, state->seconds.checking - digest, digest, state->seconds.laying_out,
                state->seconds.solving, syncing);
    report_info("of solving, side by side: %.2f reading, %.2f moving, %.2f computing, %.2f writing",
                all.read - earlier.read, all.move - earlier.move, all.compute - earlier.compute,
                all.write - earlier.write);
}

static void report_unexplained(const struct status_counts *counts, const char *path) {
    if (counts->earlier[STATUS_INVALID] > 0)
        report_error("earlier runs found %s invalid; quintet show %s says which",
                     strbuf_count(counts->earlier[STATUS_INVALID], "problem").text, path);
    if (counts->unexplained > 0)
        report_error("%s without an answer; quintet show %s says which",
                     strbuf_count(counts->unexplained, "more problem").text, path);
}

static enum exit_code conclude(const struct run_state *state) {
    const struct status_counts *counts = &state->counts;
    struct strbuf pending = strbuf_count(counts->problems - status_counts_finished(counts), "problem");
    if (status_counts_finished(counts) == counts->problems)
        return status_counts_answers(counts) == counts->problems ? EXIT_ANSWERED : EXIT_INCOMPLETE;
    if (stop_cause() == STOP_FAULT) { // which has had its message
        report_info("--resume takes up the %s left", pending.text);
        return EXIT_INCOMPLETE;
    }
    if (state->is_resumed && !status_counts_shows_progress(counts)) { // or a script might resume it for ever
        report_error("stopped by %s with %s left, before it finished any; an unfinished problem starts "
                     "over, so allow more time",
                     stop_describe().text, pending.text);
        return EXIT_INCOMPLETE;
    }
    report_error("stopped by %s with %s left; --resume continues", stop_describe().text, pending.text);
    return EXIT_STOPPED;
}

// Whether the input stayed the same while it was being read.
static bool input_has_held(const struct run_state *state, const char *result_path) {
    struct watch *watch = state->problems.watch;
    if (watch_has_failed(watch))
        return report_error(
            "%s: keeps the results from before the change; --resume continues with the original input",
            result_path);
    const char *changed = watch_find_change(watch);
    if (changed)
        report_warning("%s: has changed since it was read; the results are for what it held before", changed);
    return true;
}

enum exit_code run_state_finish(struct run_state *state, const struct comm *world,
                                const struct run_settings *settings) {
    double start = clock_seconds();
    bool is_written = result_file_close(state->results);
    state->results = NULL;
    output_lock_drop(&state->output_lock); // at once, since a run that was told to stop may be killed soon
    if (!is_written || !input_has_held(state, settings->result_path))
        return EXIT_INCOMPLETE;
    const struct status_counts *counts = &state->counts;
    report_unexplained(counts, settings->result_path);
    enum exit_code code = conclude(state);
    if (world->size > 1)
        report_info("rank 0 ran %" PRId64 " of %s, and sent %s", state->tasks_kept,
                    strbuf_count(state->tasks_dealt, "task").text, strbuf_bytes(world->bytes_sent).text);
    report_times(state, clock_seconds() - start);
    report_info("%s: %s in %.2f s: %s", settings->result_path, strbuf_count(counts->problems, "problem").text,
                clock_seconds() - settings->start, status_counts_describe(counts).text);
    return code;
}
