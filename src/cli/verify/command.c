#include "cli/verify/verify.h"

#include "cli/commands.h"
#include "runtime/selection.h"

static enum recomputing recomputing;
static enum device_choice device;
static struct texts patterns;
static int64_t memory_limit;

static const char *const recompute_choices[] = {
    [RECOMPUTE_AUTO] = "auto", [RECOMPUTE_ALWAYS] = "always", [RECOMPUTE_NEVER] = "never", NULL};

static const struct flag flags[] = {
    {"--recompute", "WHEN",
     "for ranks, determinants and optima\n"
     "auto (default): test factors, and search briefly\n"
     "always: invert and search in full, however long that takes\n"
     "never: leave them unchecked, which under always is a failure",
     flag_choice, &recomputing, recompute_choices},
    {"--device", "WHICH", "for those factors; auto (default): a GPU where that is faster; gpu; cpu",
     flag_choice, &device, device_choices},
    {"--only", "GLOB", "only the jobs whose paths match; may be given more than once", flag_texts, &patterns},
    {"--memory-limit", "SIZE", "for the data, as 512M", flag_bytes, &memory_limit},
    QUIET_FLAG,
    {""}};

// Starting a GPU takes about a second.
static enum exit_code verify_with_helper(struct verify_request request) {
    const struct rank_resources *info = request.info;
    int threads = info->asked_threads ? info->threads : info->usable_cores;
    double flops = recomputing == RECOMPUTE_NEVER ? 0 : verify_helper_flops(request.problems);
    bool is_brief = flops < CPU_THREAD_FLOPS * threads / 4;
    struct comm alone = comm_alone();
    struct devices devices;
    if (!devices_open(&devices, &alone, device == DEVICE_AUTO && is_brief ? DEVICE_CPU : device))
        return EXIT_REFUSED;
    if (flops > 0)
        report_info("factors come from the %s", rank_device_name(&devices, 0));
    request.helper = &devices.backend;
    request.helper->threads = threads;
    request.helper->host_memory_limit = rank_host_limit(info);
    request.helper->memory_limit =
        devices.backend.is_gpu ? devices.backend.memory_limit : rank_host_limit(info);
    enum exit_code code = verify_results(&request);
    devices_close(&devices);
    return code;
}

static enum exit_code verify_files(char *const *paths, struct rank_resources info) {
    struct problem_file problems;
    info.memory_limit = memory_limit;
    enum exit_code code = EXIT_REFUSED;
    if (problem_file_open(&problems, paths[0], &kind_catalogue, &(struct guard){0}) &&
        select_by_patterns(&problems, patterns.items, patterns.count))
        code = verify_with_helper(
            (struct verify_request){&problems, paths[1], recomputing, &info, .compares_digests = true});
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
             "It needs no GPU, though one is faster for large matrices. It changes neither file.",
    .flags = flags,
    .exits = {{EXIT_ANSWERED, "every problem has an answer, and no flaw was found"},
              {EXIT_INCOMPLETE, "some result is wrong or could not be checked, some problem has no answer, "
                                "or OUT was made from another input"},
              {EXIT_REFUSED, "bad usage or a malformed file, or OUT lacks the jobs or options of IN"}},
    .run = verify,
    .is_collective = true};
