#include "io/result/merge.h"

#include "cli/commands.h"
#include "runtime/progress.h"
#include "runtime/selection.h"
#include "runtime/status_counts.h"
#include "util/clock.h"

#include <string.h>

static struct merge_request request = {.catalogue = &kind_catalogue};

static const struct flag flags[] = {
    OUTPUT_FLAG("OUT", "the result file", &request.path),
    {"--force", NULL, "replace OUT if it exists", flag_switch, &request.replace},
    QUIET_FLAG,
    {""}};

static enum exit_code merge_and_report(double start) {
    struct merge_outcome outcome;
    struct reporter reporter;
    reporter_follow_stages(&reporter);
    bool is_merged = merge_shards(&request, &outcome);
    reporter_stop(&reporter);
    if (!is_merged)
        return EXIT_REFUSED;
    struct status_counts counts = {.problems = outcome.problems};
    memcpy(counts.by_status, outcome.by_status, sizeof counts.by_status);
    int64_t unanswered = counts.problems - status_counts_answers(&counts);
    if (unanswered > 0)
        report_error("%s without an answer; quintet show %s says which, and run --resume takes up "
                     "all but invalid ones",
                     strbuf_count(unanswered, "problem").text, request.path);
    report_info("%s: %s from %s in %.2f s: %s", request.path, strbuf_count(counts.problems, "problem").text,
                strbuf_count(request.shard_count, "shard").text, clock_seconds() - start,
                status_counts_describe(&counts).text);
    return unanswered > 0 ? EXIT_INCOMPLETE : EXIT_ANSWERED;
}

static enum exit_code merge(const struct invocation *invocation) {
    request.provenance = (struct provenance){QUINTET_VERSION, invocation->command_line};
    request.shard_paths = invocation->operands;
    request.shard_count = invocation->operand_count;
    if (request.shard_count == 0)
        return refuse_usage(invocation, "merge needs the shards' result files");
    if (!request.path || !request.path[0])
        return refuse_usage(invocation, "merge needs a result file, as -o OUT");
    return merge_and_report(invocation->start);
}

const struct command merge_command = {
    .name = "merge",
    .summary = "join the results of runs with --shard",
    .usage = "quintet merge SHARD... -o OUT [flags]",
    .about = "Joins the result files of runs with --shard 0/N to --shard N-1/N, given in any order.",
    .flags = flags,
    .exits = {{EXIT_ANSWERED, "every problem has an answer"},
              {EXIT_INCOMPLETE, "OUT is written, but some problem has none; run --resume can continue it"},
              {EXIT_REFUSED,
               "a shard is missing, repeated or foreign, or OUT cannot be written; nothing was written"}},
    .run = merge};
