#include "cli/bench/bench.h"

#include "cli/commands.h"
#include "jobs/common/tools/tools.h"

#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: [mpirun -n N | srun] quintet bench [KIND...] [flags]\n"
    "\n"
    "Times problems that are already in the device's memory, verifies their results,\n"
    "and compares their speed with the best that this hardware does on plain copies\n"
    "and matrix products. GPUs and CPUs have different rows.\n"
    "\n"
    "  --device WHICH   auto (default), gpu or cpu, as for quintet run\n"
    "  --transport WHAT auto (default), nccl or mpi, likewise\n"
    "  --only GLOB      only the rows whose names match; may be given more than once\n"
    "  --repeats N      timed runs per row; the default is 1 to 25, by the row's speed\n"
    "  --huge           the rows that fill an 80 GB GPU instead, without a warm-up\n"
    "  --shrink N       divide the sizes by up to N, for a quick check\n"
    "  --json           print JSON instead of a table\n"
    "\n"
    "exit codes:\n"
    "  0  every row was verified, or skipped for lack of memory\n"
    "  1  some row failed\n"
    "  2  bad usage\n";

enum { FLAG_DEVICE = 256, FLAG_TRANSPORT, FLAG_ONLY, FLAG_REPEATS, FLAG_HUGE, FLAG_SHRINK, FLAG_JSON };
enum { MAX_SHRINK = 1000000 };

// A whole number from 1 to `most`, or -1 after reporting it.
static int flag_count(const char *flag, const char *text, int most) {
    char *end = NULL;
    long count = strtol(text, &end, 10);
    if (*end == '\0' && count >= 1 && count <= most)
        return (int)count;
    report_error("%s is \"%s\"; it must be a whole number from 1 to %d", flag, text, most);
    return -1;
}

static bool apply_flag(int flag, struct bench_settings *settings) {
    int value = 0;
    switch (flag) {
    case FLAG_DEVICE:
        value = flag_choice("--device", optarg, device_choices);
        settings->device = (enum device_choice)value;
        break;
    case FLAG_TRANSPORT:
        value = flag_choice("--transport", optarg, transport_choices);
        settings->transport = (enum transport)value;
        break;
    case FLAG_ONLY:
        settings->globs[settings->glob_count++] = optarg;
        break;
    case FLAG_REPEATS:
        settings->repeats = value = flag_count("--repeats", optarg, MAX_BENCH_REPEATS);
        break;
    case FLAG_SHRINK:
        settings->shrink = value = flag_count("--shrink", optarg, MAX_SHRINK);
        break;
    case FLAG_HUGE:
        settings->huge = true;
        break;
    case FLAG_JSON:
        settings->json = true;
        break;
    default:
        return false;
    }
    return value >= 0;
}

static bool choose_kind(const char *name, struct bench_settings *settings) {
    struct strbuf others = {""};
    for (int kind = 0; kinds[kind]; kind++) {
        if (strcmp(kinds[kind]->schema.kind, name) == 0) {
            settings->kinds |= (uint64_t)1 << kind;
            return true;
        }
        strbuf_append(&others, "%s%s", kind ? ", " : "", kinds[kind]->schema.kind);
    }
    return report_error("\"%s\" is not a kind; the kinds are %s", name, others.text);
}

static bool parse(const struct invocation *invocation, struct bench_settings *settings) {
    static const struct option flags[] = {{"device", required_argument, NULL, FLAG_DEVICE},
                                          {"transport", required_argument, NULL, FLAG_TRANSPORT},
                                          {"only", required_argument, NULL, FLAG_ONLY},
                                          {"repeats", required_argument, NULL, FLAG_REPEATS},
                                          {"huge", no_argument, NULL, FLAG_HUGE},
                                          {"shrink", required_argument, NULL, FLAG_SHRINK},
                                          {"json", no_argument, NULL, FLAG_JSON},
                                          {0}};
    for (int flag; (flag = next_flag(invocation, "", flags)) != -1;)
        if (!apply_flag(flag, settings))
            return false;
    settings->kinds = optind < invocation->argc ? 0 : UINT64_MAX;
    for (int i = optind; i < invocation->argc; i++)
        if (!choose_kind(invocation->argv[i], settings))
            return false;
    return true;
}

static enum exit_code bench(const struct invocation *invocation) {
    const char *globs[invocation->argc];
    struct bench_settings settings = {.globs = globs, .shrink = 1};
    return parse(invocation, &settings) ? run_bench(invocation->world, &settings) : EXIT_REFUSED;
}

const struct command_entry bench_command = {"bench", "measure the speed on this hardware", help, bench,
                                            .is_collective = true};
