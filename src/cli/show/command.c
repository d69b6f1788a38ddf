#include "cli/show/show.h"

#include "cli/commands.h"

static struct show_request request;
static struct texts patterns;
static bool json, csv;

static const struct flag flags[] = {
    {"--json", NULL, "print the same as JSON, for every job", flag_switch, &json},
    {"--csv", NULL, "print one row per problem, with its parameters and scalar results", flag_switch, &csv},
    {"--only", "GLOB", "only the jobs whose paths match; may be repeated", flag_texts, &patterns},
    {"--all", NULL, "list every job and every failed problem", flag_switch, &request.all},
    {"--full", NULL, "print results of any size; not with --csv", flag_switch, &request.full},
    {""}};

static enum exit_code show(const struct invocation *invocation) {
    if (invocation->operand_count != 1)
        return refuse_usage(invocation, "show takes exactly one problem or result file");
    if (csv && json)
        return refuse_usage(invocation, "give --json or --csv, not both");
    if (csv && request.full)
        return refuse_usage(invocation, "a CSV holds no arrays; use --full alone, or with --json");
    request.path = invocation->operands[0];
    request.patterns = patterns.items;
    request.pattern_count = patterns.count;
    request.format = csv ? SHOW_CSV : json ? SHOW_JSON : SHOW_SUMMARY;
    return show_file(&request);
}

const struct command show_command = {
    .name = "show",
    .summary = "summarize a problem or result file, or export it as JSON or CSV",
    .usage = "quintet show FILE [--json | --csv] [flags]",
    .about = "Summarizes a problem file or a result file by job, with the causes of failed\n"
             "problems and the results of small jobs. The run may still be going.",
    .flags = flags,
    .exits = {{EXIT_ANSWERED, "the file is shown, whatever its statuses"},
              {EXIT_INCOMPLETE, "the output could not be written"},
              {EXIT_REFUSED, "bad usage, or a file that cannot be read"}},
    .run = show};
