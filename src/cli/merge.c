#include "io/result/merge.h"

#include "cli/commands.h"
#include "runtime/catalogue.h"
#include "runtime/progress.h"
#include "runtime/status_counts.h"
#include "util/clock.h"

#include <string.h>

static const char help[] =
    "usage: quintet merge SHARD... -o OUT [flags]\n"
    "\n"
    "Joins the result files of runs with --shard 0/N to --shard N-1/N, given in any order.\n"
    "\n"
    "  -o, --output OUT    the result file\n"
    "  --force             replace OUT if it exists\n"
    "  --quiet             print only warnings and errors\n"
    "\n"
    "exit codes:\n"
    "  0  every problem has an answer\n"
    "  1  OUT is written, but some problem has none; run --resume can continue it\n"
    "  2  a shard is missing, repeated or foreign, or OUT cannot be written;\n"
    "     nothing was written\n";

enum { FLAG_FORCE = 256, FLAG_QUIET };

static enum exit_code merge_and_report(const struct merge_request *request, double start) {
    struct merge_outcome outcome;
    struct reporter reporter;
    reporter_follow_stages(&reporter);
    bool is_merged = merge_shards(request, &outcome);
    reporter_stop(&reporter);
    if (!is_merged)
        return EXIT_REFUSED;
    struct status_counts counts = {.problems = outcome.problems};
    memcpy(counts.by_status, outcome.by_status, sizeof counts.by_status);
    int64_t unanswered = counts.problems - status_counts_answers(&counts);
    if (unanswered > 0)
        report_error("%s without an answer; quintet show %s says which, and run --resume takes up "
                     "all but invalid ones",
                     strbuf_count(unanswered, "problem").text, request->path);
    report_info("%s: %s from %s in %.2f s: %s", request->path, strbuf_count(counts.problems, "problem").text,
                strbuf_count(request->shard_count, "shard").text, clock_seconds() - start,
                status_counts_describe(&counts).text);
    return unanswered > 0 ? EXIT_INCOMPLETE : EXIT_ANSWERED;
}

static enum exit_code merge(const struct invocation *invocation) {
    static const struct option flags[] = {{"output", required_argument, NULL, 'o'},
                                          {"force", no_argument, NULL, FLAG_FORCE},
                                          {"quiet", no_argument, NULL, FLAG_QUIET},
                                          {0}};
    struct merge_request request = {.provenance = {QUINTET_VERSION, invocation->command_line},
                                    .catalogue = &kind_catalogue};
    for (int flag; (flag = next_flag(invocation, "o:", flags)) != -1;) {
        if (flag == '?')
            return EXIT_REFUSED;
        if (flag == 'o')
            request.path = optarg;
        request.replace |= flag == FLAG_FORCE;
        if (flag == FLAG_QUIET)
            report_set_verbosity(VERBOSITY_QUIET);
    }
    request.shard_paths = invocation->argv + optind;
    request.shard_count = invocation->argc - optind;
    if (request.shard_count == 0)
        return refuse_usage(invocation, "merge needs the shards' result files");
    if (!request.path || !request.path[0])
        return refuse_usage(invocation, "merge needs a result file, as -o OUT");
    return merge_and_report(&request, invocation->start);
}

const struct command_entry merge_command = {"merge", "join the results of runs with --shard", help, merge};
