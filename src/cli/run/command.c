#include "cli/run/run.h"

#include "cli/commands.h"
#include "cli/quantities.h"

static const char help[] =
    "usage: [mpirun -n N | srun] quintet run IN -o OUT [flags]\n"
    "\n"
    "Solves every job in the HDF5 file IN, and writes the results to OUT.\n"
    "\n"
    "  -o, --output OUT    the result file\n"
    "  --force             replace OUT, and the trace, if they exist\n"
    "  --resume            continue OUT if it exists, which needs IN's content unchanged\n"
    "  --time-limit TIME   stop after 90s, 30m, 2h or H:MM:SS, as on USR1, USR2, TERM or INT\n"
    "  --memory-limit SIZE for each rank's data, on the host and on its GPU, as 512M\n"
    "  --shard I/N         only the I-th of N parts of equal cost, from 0; see quintet merge\n"
    "  --only GLOB         only the jobs whose paths match; may be given more than once\n"
    "  --device WHICH      auto (default): GPUs if every rank has one, else CPUs\n"
    "                      gpu, cpu: that one, or an error\n"
    "  --distribute WHEN   auto (default): deal a matrix's rows over all ranks if that\n"
    "                      is estimated to be faster, or it does not fit one rank\n"
    "                      always: row blocks over all ranks; never: whole problems\n"
    "  --transport WHICH   what carries the rows of a matrix that spans ranks\n"
    "                      auto (default): NCCL if each rank has its own GPU, else MPI\n"
    "                      nccl, mpi: that one, or an error\n"
    "  --verify            afterwards check the answers, as quintet verify does\n"
    "  --trace FILE        write each rank's timeline there, for Perfetto\n"
    "  --quiet             print only warnings and errors\n"
    "\n"
    "exit codes:\n"
    "  0  every problem has an answer\n"
    "  1  some problem is invalid, too_large or failed, --verify found a wrong\n"
    "     result, or the run itself failed\n"
    "  2  bad usage or a malformed file; nothing was written\n"
    " 75  stopped by a signal or --time-limit; --resume continues\n";

enum {
    FLAG_FORCE = 256,
    FLAG_RESUME,
    FLAG_TIME_LIMIT,
    FLAG_MEMORY_LIMIT,
    FLAG_SHARD,
    FLAG_ONLY,
    FLAG_VERIFY,
    FLAG_TRACE,
    FLAG_DEVICE,
    FLAG_DISTRIBUTE,
    FLAG_TRANSPORT,
    FLAG_QUIET
};

static bool apply_flag(int flag, struct run_settings *settings, bool *quiet) {
    int choice = 0;
    switch (flag) {
    case 'o':
        settings->result_path = optarg;
        break;
    case FLAG_FORCE:
        settings->force = true;
        break;
    case FLAG_RESUME:
        settings->resume = true;
        break;
    case FLAG_TIME_LIMIT:
        return parse_duration("--time-limit", optarg, &settings->time_limit);
    case FLAG_MEMORY_LIMIT:
        return parse_bytes("--memory-limit", optarg, &settings->memory_limit);
    case FLAG_SHARD:
        return parse_shard("--shard", optarg, &settings->shard);
    case FLAG_ONLY:
        settings->patterns[settings->pattern_count++] = optarg;
        break;
    case FLAG_VERIFY:
        settings->verifies = true;
        break;
    case FLAG_TRACE:
        settings->trace_path = optarg;
        break;
    case FLAG_QUIET:
        *quiet = true;
        break;
    case FLAG_DEVICE:
        choice = flag_choice("--device", optarg, device_choices);
        settings->device = (enum device_choice)choice;
        break;
    case FLAG_DISTRIBUTE:
        choice = flag_choice("--distribute", optarg, distribution_choices);
        settings->distribution = (enum distribution)choice;
        break;
    case FLAG_TRANSPORT:
        choice = flag_choice("--transport", optarg, transport_choices);
        settings->transport = (enum transport)choice;
        break;
    default:
        return false;
    }
    return choice >= 0;
}

static enum exit_code run(const struct invocation *invocation) {
    static const struct option flags[] = {{"output", required_argument, NULL, 'o'},
                                          {"force", no_argument, NULL, FLAG_FORCE},
                                          {"resume", no_argument, NULL, FLAG_RESUME},
                                          {"time-limit", required_argument, NULL, FLAG_TIME_LIMIT},
                                          {"memory-limit", required_argument, NULL, FLAG_MEMORY_LIMIT},
                                          {"shard", required_argument, NULL, FLAG_SHARD},
                                          {"only", required_argument, NULL, FLAG_ONLY},
                                          {"verify", no_argument, NULL, FLAG_VERIFY},
                                          {"trace", required_argument, NULL, FLAG_TRACE},
                                          {"device", required_argument, NULL, FLAG_DEVICE},
                                          {"distribute", required_argument, NULL, FLAG_DISTRIBUTE},
                                          {"transport", required_argument, NULL, FLAG_TRANSPORT},
                                          {"quiet", no_argument, NULL, FLAG_QUIET},
                                          {0}};
    const char *patterns[invocation->argc];
    struct run_settings settings = {
        .patterns = patterns, .start = invocation->start, .command_line = invocation->command_line};
    bool quiet = false;
    for (int flag; (flag = next_flag(invocation, "o:", flags)) != -1;)
        if (!apply_flag(flag, &settings, &quiet))
            return EXIT_REFUSED;
    if (invocation->argc - optind != 1)
        return refuse_usage(invocation, "run takes exactly one problem file");
    if (!settings.result_path || !settings.result_path[0])
        return refuse_usage(invocation, "run needs a result file, as -o OUT");
    settings.problem_path = invocation->argv[optind];
    if (quiet && invocation->world->rank == 0)
        report_set_verbosity(VERBOSITY_QUIET);
    return run_file(invocation->world, &settings);
}

const struct command_entry run_command = {
    "run", "solve every job in a problem file", help, run, .is_collective = true, .stops_on_signals = true};
