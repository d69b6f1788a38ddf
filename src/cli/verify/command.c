#include "cli/verify/verify.h"

#include "cli/commands.h"
#include "cli/quantities.h"
#include "runtime/catalogue.h"
#include "runtime/selection.h"

static const char help[] =
    "usage: quintet verify IN OUT [flags]\n"
    "\n"
    "Checks the answers in the result file OUT against the problem file IN, by other\n"
    "means than those that made them, and says what it proved and what it did not.\n"
    "It needs no GPU, and changes neither file.\n"
    "\n"
    "  --recompute WHEN    for outputs with no cheap test, such as determinants\n"
    "                      auto (default): work out as many again as is cheap\n"
    "                      always: all, however long that takes; never: none\n"
    "                      The others count as unchecked; under always they fail.\n"
    "  --only GLOB         only the jobs whose paths match; may be given more than once\n"
    "  --memory-limit SIZE for the data, as 512M\n"
    "  --quiet             print only warnings and errors\n"
    "\n"
    "exit codes:\n"
    "  0  every problem has an answer, and no flaw was found\n"
    "  1  some result is wrong or could not be checked, some problem has no answer,\n"
    "     or OUT was made from another input\n"
    "  2  bad usage or a malformed file, or OUT lacks the jobs or options of IN\n";

enum { FLAG_RECOMPUTE = 256, FLAG_ONLY, FLAG_MEMORY_LIMIT, FLAG_QUIET };

struct settings {
    int recomputing;
    const char **patterns;
    int pattern_count;
    int64_t memory_limit;
};

static bool apply_flag(int flag, struct settings *settings, bool is_root) {
    static const char *const choices[] = {
        [RECOMPUTE_AUTO] = "auto", [RECOMPUTE_ALWAYS] = "always", [RECOMPUTE_NEVER] = "never", NULL};
    if (flag == FLAG_RECOMPUTE)
        settings->recomputing = flag_choice("--recompute", optarg, choices);
    if (flag == FLAG_ONLY)
        settings->patterns[settings->pattern_count++] = optarg;
    if (flag == FLAG_QUIET && is_root)
        report_set_verbosity(VERBOSITY_QUIET);
    if (flag == FLAG_MEMORY_LIMIT)
        return parse_bytes("--memory-limit", optarg, &settings->memory_limit);
    return flag != '?' && settings->recomputing >= 0;
}

static enum exit_code verify_files(char *const *paths, const struct settings *settings,
                                   struct rank_resources info) {
    struct problem_file problems;
    info.memory_limit = settings->memory_limit;
    enum exit_code code = EXIT_REFUSED;
    if (problem_file_open(&problems, paths[0], &kind_catalogue, &(struct guard){0}) &&
        select_by_patterns(&problems, settings->patterns, settings->pattern_count))
        code = verify_results(&(struct verify_request){
            &problems, paths[1], (enum recomputing)settings->recomputing, &info, .compares_digests = true});
    problem_file_close(&problems);
    return code;
}

static enum exit_code verify(const struct invocation *invocation) {
    static const struct option flags[] = {{"recompute", required_argument, NULL, FLAG_RECOMPUTE},
                                          {"only", required_argument, NULL, FLAG_ONLY},
                                          {"memory-limit", required_argument, NULL, FLAG_MEMORY_LIMIT},
                                          {"quiet", no_argument, NULL, FLAG_QUIET},
                                          {0}};
    const char *patterns[invocation->argc];
    struct settings settings = {.patterns = patterns};
    bool is_root = invocation->world->rank == 0;
    for (int flag; (flag = next_flag(invocation, "", flags)) != -1;)
        if (!apply_flag(flag, &settings, is_root))
            return EXIT_REFUSED;
    if (invocation->argc - optind != 2)
        return refuse_usage(invocation, "verify takes a problem file and its result file");
    struct devices devices; // which know rank 0's share of the node
    if (!devices_open(&devices, invocation->world, DEVICE_CPU))
        return EXIT_REFUSED;
    int code = is_root ? (int)verify_files(invocation->argv + optind, &settings, devices.resources[0]) : 0;
    devices_close(&devices);
    return (enum exit_code)comm_hear_from_root(invocation->world, code);
}

const struct command_entry verify_command = {
    "verify", "check results by other means than those that made them", help, verify, .is_collective = true};
