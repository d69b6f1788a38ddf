#include "cli/check/check.h"

#include "cli/commands.h"

static struct check_settings settings = {.ranks = 1};

static const struct flag flags[] = {
    {"--skip-values", NULL, "check only names, types and shapes, which is quick at any size", flag_switch,
     &settings.skips_values},
    {"--all", NULL, "list every job, and not just the first 40", flag_switch, &settings.lists_all},
    QUIET_FLAG,
    {.help = "what to assume of the run:"},
    {"--ranks", "N", "so many ranks, each with its own device; the default is 1", flag_count, &settings.ranks,
     .most = MOST_CHECKED_RANKS},
    {"--threads", "N", "for each rank; the default is its share of this machine's CPUs", flag_count,
     &settings.threads, .most = MOST_CHECKED_RANKS},
    {"--device", "WHICH", "auto (default): gpu if this machine has one, else cpu; gpu; cpu", flag_choice,
     &settings.device, device_choices},
    {"--memory-limit", "SIZE", "for each rank's data, as 512M; the default is enough for any job", flag_bytes,
     &settings.memory_limit},
    {"--distribute", "WHEN", "auto (default), always or never, as for quintet run", flag_choice,
     &settings.distribution, distribution_choices},
    {""}};

static enum exit_code check(const struct invocation *invocation) {
    if (invocation->operand_count != 1)
        return refuse_usage(invocation, "check takes exactly one problem file");
    settings.problem_path = invocation->operands[0];
    return check_file(&settings);
}

const struct command check_command = {
    .name = "check",
    .summary = "find a problem file's faults, and what a run would need",
    .usage = "quintet check IN [flags]",
    .about = "Reports every fault of the problem file IN, and lists its jobs with the size of their\n"
             "results and the memory that a rank would need. It needs no GPU, and writes nothing.",
    .flags = flags,
    .exits = {{EXIT_ANSWERED, "no faults, though there may be warnings"},
              {EXIT_INCOMPLETE, "a run would start, but some problems would be invalid or could not be read"},
              {EXIT_REFUSED, "bad usage, or a malformed file, which a run would refuse"}},
    .run = check};
