// The end of a run, on rank 0.
#include "runtime/run_state.h"

#include "util/clock.h"
#include "util/stop.h"

#include <inttypes.h>

static void report_times(const struct books *books, double syncing) {
    struct job_seconds all = books_job_seconds(books);
    struct job_seconds earlier = books->seconds.earlier;
    double digest = books->problems.digest_seconds;
    report_info("seconds: %.2f starting, %.2f validating, %.2f on the digest, %.2f laying out, %.2f solving, "
                "%.2f syncing",
                books->seconds.starting, books->seconds.checking - digest, digest, books->seconds.laying_out,
                books->seconds.solving, syncing);
    report_info("of solving, side by side: %.2f reading, %.2f moving, %.2f computing, %.2f writing",
                all.read - earlier.read, all.move - earlier.move, all.compute - earlier.compute,
                all.write - earlier.write);
}

static void report_unexplained(const struct tally *tally, const char *path) {
    if (tally->earlier[STATUS_INVALID] > 0)
        report_error("earlier runs found %s invalid; quintet show %s says which",
                     phrase_count(tally->earlier[STATUS_INVALID], "problem").text, path);
    if (tally->unexplained > 0)
        report_error("%s without an answer; quintet show %s says which",
                     phrase_count(tally->unexplained, "more problem").text, path);
}

static enum exit_code conclude(const struct books *books) {
    const struct tally *tally = &books->tally;
    struct phrase pending = phrase_count(tally->problems - tally_finished(tally), "problem");
    if (tally_finished(tally) == tally->problems)
        return tally_answers(tally) == tally->problems ? EXIT_ANSWERED : EXIT_INCOMPLETE;
    if (stop_cause() == STOP_FAULT) { // which has had its message
        report_info("--resume takes up the %s left", pending.text);
        return EXIT_INCOMPLETE;
    }
    if (books->is_resumed && !tally_shows_progress(tally)) { // or a script might resume it for ever
        report_error("stopped by %s with %s left, before it finished any; an unfinished problem starts "
                     "over, so allow more time",
                     stop_describe().text, pending.text);
        return EXIT_INCOMPLETE;
    }
    report_error("stopped by %s with %s left; --resume continues", stop_describe().text, pending.text);
    return EXIT_STOPPED;
}

// Whether the input stayed the same while it was being read.
static bool input_has_held(const struct books *books, const char *result_path) {
    struct watch *watch = books->problems.watch;
    if (watch_has_failed(watch))
        return report_error(
            "%s: keeps the results from before the change; --resume continues with the original input",
            result_path);
    const char *changed = watch_find_change(watch);
    if (changed)
        report_warning("%s: has changed since it was read; the results are for what it held before", changed);
    return true;
}

enum exit_code close_books(struct books *books, const struct comm *world,
                           const struct run_settings *settings) {
    double start = clock_seconds();
    bool is_written = result_file_close(books->results);
    books->results = NULL;
    claim_drop(&books->claim); // at once, since a run that was told to stop may be killed soon
    if (!is_written || !input_has_held(books, settings->result_path))
        return EXIT_INCOMPLETE;
    const struct tally *tally = &books->tally;
    report_unexplained(tally, settings->result_path);
    enum exit_code code = conclude(books);
    if (world->size > 1)
        report_info("rank 0 ran %" PRId64 " of %s, and sent %s", books->tasks_kept,
                    phrase_count(books->tasks_dealt, "task").text, phrase_bytes(world->bytes_sent).text);
    report_times(books, clock_seconds() - start);
    report_info("%s: %s in %.2f s: %s", settings->result_path, phrase_count(tally->problems, "problem").text,
                clock_seconds() - settings->start, tally_describe(tally).text);
    return code;
}
