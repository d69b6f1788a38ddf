#include "cli/run/run.h"

#include "cli/commands.h"

static struct run_settings settings;
static struct texts patterns;

static const struct flag flags[] = {
    OUTPUT_FLAG("OUT", "the result file", &settings.result_path),
    {"--force", NULL, "replace OUT, and the trace, if they exist", flag_switch, &settings.force},
    {"--resume", NULL, "continue OUT if it exists, which needs IN's content unchanged", flag_switch,
     &settings.resume},
    {"--time-limit", "TIME", "stop after 90s, 30m, 2h or H:MM:SS, as on USR1, USR2, TERM or INT",
     flag_duration, &settings.time_limit},
    {"--memory-limit", "SIZE", "for each rank's data, on the host and on its GPU, as 512M", flag_bytes,
     &settings.memory_limit},
    {"--shard", "I/N", "only the I-th of N parts of equal cost, from 0; see quintet merge", flag_shard,
     &settings.shard},
    {"--only", "GLOB", "only the jobs whose paths match; may be given more than once", flag_texts, &patterns},
    {"--device", "WHICH",
     "auto (default): GPUs if every rank has one, else CPUs\n"
     "gpu, cpu: that one, or an error",
     flag_choice, &settings.device, device_choices},
    {"--distribute", "WHEN",
     "auto (default): deal a matrix's rows over all ranks if that is estimated to be faster, or it does "
     "not fit one rank\n"
     "always: row blocks over all ranks; never: whole problems",
     flag_choice, &settings.distribution, distribution_choices},
    {"--transport", "WHICH",
     "what carries the rows of a matrix that spans ranks\n"
     "auto (default): NCCL if each rank has its own GPU, else MPI\n"
     "nccl, mpi: that one, or an error",
     flag_choice, &settings.transport, transport_choices},
    {"--verify", NULL, "afterwards check the answers, as quintet verify does", flag_switch,
     &settings.verifies},
    {"--trace", "FILE", "write each rank's timeline there, for Perfetto", flag_text, &settings.trace_path},
    QUIET_FLAG,
    {""}};

static enum exit_code run(const struct invocation *invocation) {
    if (invocation->operand_count != 1)
        return refuse_usage(invocation, "run takes exactly one problem file");
    if (!settings.result_path || !settings.result_path[0])
        return refuse_usage(invocation, "run needs a result file, as -o OUT");
    settings.problem_path = invocation->operands[0];
    settings.patterns = patterns.items;
    settings.pattern_count = patterns.count;
    settings.start = invocation->start;
    settings.command_line = invocation->command_line;
    return run_file(invocation->world, &settings);
}

const struct command run_command = {
    .name = "run",
    .summary = "solve every job in a problem file",
    .usage = "[mpirun -n N | srun] quintet run IN -o OUT [flags]",
    .about = "Solves every job in the HDF5 file IN, and writes the results to OUT.",
    .flags = flags,
    .exits = {{EXIT_ANSWERED, "every problem has an answer"},
              {EXIT_INCOMPLETE,
               "some problem is invalid, too_large or failed, --verify found a wrong result, "
               "or the run itself failed"},
              {EXIT_REFUSED, "bad usage or a malformed file; nothing was written"},
              {EXIT_STOPPED, "stopped by a signal or --time-limit; --resume continues"}},
    .run = run,
    .is_collective = true,
    .stops_on_signals = true};
