#include "cli/bench/bench.h"

#include "cli/commands.h"

#include <string.h>

enum { MAX_SHRINK = 1000000 };

static struct bench_settings settings;
static struct texts globs;
static int shrink = 1;

static const struct flag flags[] = {
    {"--device", "WHICH", "auto (default), gpu or cpu, as for quintet run", flag_choice, &settings.device,
     device_choices},
    {"--transport", "WHICH", "auto (default), nccl or mpi, likewise", flag_choice, &settings.transport,
     transport_choices},
    {"--only", "GLOB", "only the rows whose names match; may be given more than once", flag_texts, &globs},
    {"--repeats", "N", "timed runs per row; the default is 1 to 25, by the row's speed", flag_count,
     &settings.repeats, .most = MAX_BENCH_REPEATS},
    {"--huge", NULL, "the rows that fill an 80 GB GPU instead, without a warm-up", flag_switch,
     &settings.huge},
    {"--shrink", "N", "divide the sizes by up to N, for a quick check", flag_count, &shrink,
     .most = MAX_SHRINK},
    {"--json", NULL, "print JSON instead of a table", flag_switch, &settings.json},
    {""}};

static bool choose_kind(const char *name) {
    struct strbuf others = {""};
    for (int kind = 0; kinds[kind]; kind++) {
        if (strcmp(kinds[kind]->schema.kind, name) == 0) {
            settings.kinds |= (uint64_t)1 << kind;
            return true;
        }
        strbuf_append(&others, "%s%s", kind ? ", " : "", kinds[kind]->schema.kind);
    }
    return report_error("\"%s\" is not a kind; the kinds are %s", name, others.text);
}

static enum exit_code bench(const struct invocation *invocation) {
    settings.globs = globs.items;
    settings.glob_count = globs.count;
    settings.shrink = shrink;
    settings.kinds = invocation->operand_count > 0 ? 0 : UINT64_MAX;
    for (int i = 0; i < invocation->operand_count; i++)
        if (!choose_kind(invocation->operands[i]))
            return EXIT_REFUSED;
    return run_bench(invocation->world, &settings);
}

const struct command bench_command = {
    .name = "bench",
    .summary = "measure the speed on this hardware",
    .usage = "[mpirun -n N | srun] quintet bench [KIND...] [flags]",
    .about = "Times problems that are already in the device's memory, verifies their results,\n"
             "and compares their speed with the best that this hardware does on plain copies\n"
             "and matrix products. GPUs and CPUs have different rows.",
    .flags = flags,
    .operands = TAKES_KINDS,
    .exits = {{EXIT_ANSWERED, "every row was verified, or skipped for lack of memory"},
              {EXIT_INCOMPLETE, "some row failed"},
              {EXIT_REFUSED, "bad usage"}},
    .run = bench,
    .is_collective = true};
