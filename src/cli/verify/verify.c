#include "cli/verify/verify.h"

#include "cli/verify/verification.h"
#include "io/problem/file.h"
#include "runtime/progress.h"
#include "util/clock.h"
#include "util/report.h"
#include "util/stop.h"

#include <unistd.h>

static bool is_taken(const struct job_record *record) {
    return !record->left_out && record->held.count > 0;
}

double verify_helper_flops(const struct problem_file *problems) {
    double flops = 0;
    for (const struct job_record *record = problems->jobs; record < problems->jobs + problems->job_count;
         record++) {
        const struct verifier *verifier = job_tools(&record->job)->verifier;
        if (is_taken(record) && verifier->helper_flops)
            flops += (double)record->held.count * verifier->helper_flops(&record->job);
    }
    return flops;
}

// Returns whether the result file has every job, and could be read.
static bool verify_jobs(struct verification *verification) {
    const struct job_record *jobs = verification->problems->jobs;
    const struct job_record *end = jobs + verification->problems->job_count;
    int64_t problems = 0;
    for (const struct job_record *record = jobs; record < end; record++)
        problems += is_taken(record) ? record->held.count : 0;
    struct reporter reporter;
    reporter_follow_stages(&reporter);
    stage_begin("verifying", "problem", problems);
    bool fits = true;
    for (const struct job_record *record = jobs; record < end && !stop_is_requested(); record++)
        if (is_taken(record))
            fits &= verify_job(verification, record);
    verify_waiting_jobs(verification);
    stage_end();
    reporter_stop(&reporter);
    return fits;
}

// Returns EXIT_ANSWERED unless the results say that they are of other problems. It reads all of the input.
static enum exit_code compare_digests(const struct verification *verification) {
    struct problem_file *problems = verification->problems;
    const char *result_path = verification->stats.result_path;
    if (!answers_have_digest(verification->results)) {
        report_warning("%s: has no digest of its input, so only its answers can show that it belongs to %s",
                       result_path, problems->path);
        return EXIT_ANSWERED;
    }
    struct reporter reporter;
    reporter_follow_stages(&reporter);
    bool is_same = false;
    bool is_computed =
        answers_compare_input(verification->results, problems, verification->threads, &is_same);
    stage_end();
    reporter_stop(&reporter);
    if (!is_computed || !watch_check(problems->watch, EVERY_FILE))
        return EXIT_REFUSED;
    if (is_same)
        return EXIT_ANSWERED;
    report_error("%s: has changed, or is not the input that %s was made from; no answer was checked",
                 problems->path, result_path);
    bool fits = true;
    for (int64_t i = 0; i < problems->job_count; i++) // which may show what has changed
        if (is_taken(&problems->jobs[i]))
            fits &= answers_turn_to(verification->results, &problems->jobs[i]);
    return fits ? EXIT_INCOMPLETE : EXIT_REFUSED;
}

static enum exit_code verify_and_report(struct verification *verification, bool compares_digests) {
    double start = clock_seconds();
    enum exit_code code = compares_digests ? compare_digests(verification) : EXIT_ANSWERED;
    if (code != EXIT_ANSWERED)
        return code;
    const struct verify_stats *stats = &verification->stats;
    if (!verify_jobs(verification) || !watch_check(verification->problems->watch, EVERY_FILE))
        return EXIT_REFUSED;
    bool passes = verify_stats_report(stats, verification->budget.recomputing == RECOMPUTE_ALWAYS,
                                      clock_seconds() - start);
    if (stats->wrong == 0 && stop_is_requested())
        return EXIT_STOPPED;
    return passes ? EXIT_ANSWERED : EXIT_INCOMPLETE;
}

enum exit_code verify_results(const struct verify_request *request) {
    const struct rank_resources *info = request->info;
    // The other ranks are waiting, so their cores are free too.
    struct verification verification = {.problems = request->problems,
                                        .helper = request->helper,
                                        .threads = info->asked_threads ? info->threads : info->usable_cores,
                                        .memory = rank_host_limit(info)};
    request->problems->read_threads = request->problems->inflate_threads = verification.threads;
    request->problems->most_cache_bytes = verification.memory / 4;
    if (getentropy(&verification.seed, sizeof verification.seed) != 0) {
        report_error("the system gives no random numbers, which verify needs");
        return EXIT_REFUSED;
    }
    verification.results = answers_open(request->result_path, request->problems);
    if (!verification.results)
        return EXIT_REFUSED;
    verification.budget = recompute_budget_plan(request->problems, request->recomputing);
    enum exit_code code = verify_stats_open(&verification.stats, request->result_path)
                              ? verify_and_report(&verification, request->compares_digests)
                              : EXIT_REFUSED;
    verify_stats_close(&verification.stats);
    results_close(verification.results);
    return code;
}
