#include "cli/verify/verify.h"

#include "cli/commands.h"
#include "runtime/selection.h"

static enum recomputing recomputing;
static struct texts patterns;
static int64_t memory_limit;

static const char *const recompute_choices[] = {
    [RECOMPUTE_AUTO] = "auto", [RECOMPUTE_ALWAYS] = "always", [RECOMPUTE_NEVER] = "never", NULL};

static const struct flag flags[] = {
    {"--recompute", "WHEN",
     "for outputs with no cheap test, such as determinants\n"
     "auto (default): work out as many again as is cheap\n"
     "always: all, however long that takes; never: none\n"
     "The others count as unchecked; under always they fail.",
     flag_choice, &recomputing, recompute_choices},
    {"--only", "GLOB", "only the jobs whose paths match; may be given more than once", flag_texts, &patterns},
    {"--memory-limit", "SIZE", "for the data, as 512M", flag_bytes, &memory_limit},
    QUIET_FLAG,
    {""}};

static enum exit_code verify_files(char *const *paths, struct rank_resources info) {
    struct problem_file problems;
    info.memory_limit = memory_limit;
    enum exit_code code = EXIT_REFUSED;
    if (problem_file_open(&problems, paths[0], &kind_catalogue, &(struct guard){0}) &&
        select_by_patterns(&problems, patterns.items, patterns.count))
        code = verify_results(
            &(struct verify_request){&problems, paths[1], recomputing, &info, .compares_digests = true});
    problem_file_close(&problems);
    return code;
}

static enum exit_code verify(const struct invocation *invocation) {
    if (invocation->operand_count != 2)
        return refuse_usage(invocation, "verify takes a problem file and its result file");
    struct devices devices; // which know rank 0's share of the node
    if (!devices_open(&devices, invocation->world, DEVICE_CPU))
        return EXIT_REFUSED;
    bool is_root = invocation->world->rank == 0;
    int code = is_root ? (int)verify_files(invocation->operands, devices.resources[0]) : 0;
    devices_close(&devices);
    return (enum exit_code)comm_hear_from_root(invocation->world, code);
}

const struct command verify_command = {
    .name = "verify",
    .summary = "check results by other means than those that made them",
    .usage = "quintet verify IN OUT [flags]",
    .about = "Checks the answers in the result file OUT against the problem file IN, by other\n"
             "means than those that made them, and says what it proved and what it did not.\n"
             "It needs no GPU, and changes neither file.",
    .flags = flags,
    .exits = {{EXIT_ANSWERED, "every problem has an answer, and no flaw was found"},
              {EXIT_INCOMPLETE, "some result is wrong or could not be checked, some problem has no answer, "
                                "or OUT was made from another input"},
              {EXIT_REFUSED, "bad usage or a malformed file, or OUT lacks the jobs or options of IN"}},
    .run = verify,
    .is_collective = true};
