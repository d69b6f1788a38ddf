#include "cli/check/check.h"

#include "cli/commands.h"
#include "cli/quantities.h"

#include <stdlib.h>

static const char help[] =
    "usage: quintet check IN [flags]\n"
    "\n"
    "Reports every fault of the problem file IN, and lists its jobs with the size of their\n"
    "results and the memory that a rank would need. It needs no GPU, and writes nothing.\n"
    "\n"
    "  --skip-values       check only names, types and shapes, which is quick at any size\n"
    "  --all               list every job, and not just the first 40\n"
    "  --quiet             print only warnings and errors\n"
    "\n"
    "what to assume of the run:\n"
    "  --ranks N           so many ranks, each with its own device; the default is 1\n"
    "  --threads N         for each rank; the default is its share of this machine's CPUs\n"
    "  --device WHICH      auto (default): gpu if this machine has one, else cpu; gpu; cpu\n"
    "  --memory-limit SIZE for each rank's data, as 512M; the default is enough for any job\n"
    "  --distribute WHEN   auto (default), always or never, as for quintet run\n"
    "\n"
    "exit codes:\n"
    "  0  no faults, though there may be warnings\n"
    "  1  a run would start, but some problems would be invalid or could not be read\n"
    "  2  bad usage, or a malformed file, which a run would refuse\n";

enum {
    FLAG_SKIP_VALUES = 256,
    FLAG_ALL,
    FLAG_QUIET,
    FLAG_RANKS,
    FLAG_THREADS,
    FLAG_DEVICE,
    FLAG_MEMORY_LIMIT,
    FLAG_DISTRIBUTE
};

static bool parse_count(const char *flag, const char *text, int *count) {
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > MOST_CHECKED_RANKS)
        return report_error("%s is \"%s\"; it must be a whole number from 1 to %d", flag, text,
                            MOST_CHECKED_RANKS);
    *count = (int)number;
    return true;
}

static bool apply_flag(int flag, struct check_settings *settings) {
    int choice = 0;
    switch (flag) {
    case FLAG_SKIP_VALUES:
        settings->skips_values = true;
        break;
    case FLAG_ALL:
        settings->lists_all = true;
        break;
    case FLAG_QUIET:
        report_set_verbosity(VERBOSITY_QUIET);
        break;
    case FLAG_RANKS:
        return parse_count("--ranks", optarg, &settings->ranks);
    case FLAG_THREADS:
        return parse_count("--threads", optarg, &settings->threads);
    case FLAG_MEMORY_LIMIT:
        return parse_bytes("--memory-limit", optarg, &settings->memory_limit);
    case FLAG_DEVICE:
        choice = flag_choice("--device", optarg, device_choices);
        settings->device = (enum device_choice)choice;
        break;
    case FLAG_DISTRIBUTE:
        choice = flag_choice("--distribute", optarg, distribution_choices);
        settings->distribution = (enum distribution)choice;
        break;
    default:
        return false;
    }
    return choice >= 0;
}

static enum exit_code check(const struct invocation *invocation) {
    static const struct option flags[] = {{"skip-values", no_argument, NULL, FLAG_SKIP_VALUES},
                                          {"all", no_argument, NULL, FLAG_ALL},
                                          {"quiet", no_argument, NULL, FLAG_QUIET},
                                          {"ranks", required_argument, NULL, FLAG_RANKS},
                                          {"threads", required_argument, NULL, FLAG_THREADS},
                                          {"device", required_argument, NULL, FLAG_DEVICE},
                                          {"memory-limit", required_argument, NULL, FLAG_MEMORY_LIMIT},
                                          {"distribute", required_argument, NULL, FLAG_DISTRIBUTE},
                                          {0}};
    struct check_settings settings = {.ranks = 1};
    for (int flag; (flag = next_flag(invocation, "", flags)) != -1;)
        if (!apply_flag(flag, &settings))
            return EXIT_REFUSED;
    if (invocation->argc - optind != 1)
        return refuse_usage(invocation, "check takes exactly one problem file");
    settings.problem_path = invocation->argv[optind];
    return check_file(&settings);
}

const struct command_entry check_command = {
    "check", "find a problem file's faults, and what a run would need", help, check};
