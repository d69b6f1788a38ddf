#include "cli/show/show.h"

#include "cli/commands.h"

static const char help[] = "usage: quintet show FILE [--json | --csv] [flags]\n"
                           "\n"
                           "Summarizes a problem file or a result file by job, with the causes of failed\n"
                           "problems and the results of small jobs. The run may still be going.\n"
                           "\n"
                           "  --json              print the same as JSON, for every job\n"
                           "  --csv               print one row per problem, with its parameters and scalar\n"
                           "                      results\n"
                           "  --only GLOB         only the jobs whose paths match; may be repeated\n"
                           "  --all               list every job and every failed problem\n"
                           "  --full              print results of any size; not with --csv\n"
                           "\n"
                           "exit codes:\n"
                           "  0  the file is shown, whatever its statuses\n"
                           "  1  the output could not be written\n"
                           "  2  bad usage, or a file that cannot be read\n";

enum { FLAG_JSON = 256, FLAG_CSV, FLAG_ONLY, FLAG_ALL, FLAG_FULL };

static enum exit_code show(const struct invocation *invocation) {
    static const struct option flags[] = {
        {"json", no_argument, NULL, FLAG_JSON},       {"csv", no_argument, NULL, FLAG_CSV},
        {"only", required_argument, NULL, FLAG_ONLY}, {"all", no_argument, NULL, FLAG_ALL},
        {"full", no_argument, NULL, FLAG_FULL},       {0}};
    const char *patterns[invocation->argc];
    struct show_request request = {.patterns = patterns};
    bool json = false;
    bool csv = false;
    for (int flag; (flag = next_flag(invocation, "", flags)) != -1;) {
        if (flag == '?')
            return EXIT_REFUSED;
        if (flag == FLAG_ONLY)
            patterns[request.pattern_count++] = optarg;
        json |= flag == FLAG_JSON;
        csv |= flag == FLAG_CSV;
        request.all |= flag == FLAG_ALL;
        request.full |= flag == FLAG_FULL;
    }
    if (invocation->argc - optind != 1)
        return refuse_usage(invocation, "show takes exactly one problem or result file");
    if (csv && json)
        return refuse_usage(invocation, "give --json or --csv, not both");
    if (csv && request.full)
        return refuse_usage(invocation, "a CSV holds no arrays; use --full alone, or with --json");
    request.path = invocation->argv[optind];
    request.format = csv ? SHOW_CSV : json ? SHOW_JSON : SHOW_SUMMARY;
    return show_file(&request);
}

const struct command_entry show_command = {
    "show", "summarize a problem or result file, or export it as JSON or CSV", help, show};
