#include "cli/commands.h"
#include "io/result/file.h"
#include "util/clock.h"
#include "util/spelling.h"
#include "util/stop.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command_entry *const commands[] = {&import_command, &gen_command,    &check_command,
                                                       &run_command,    &verify_command, &show_command,
                                                       &merge_command,  &bench_command,  &devices_command};

static void print_help(FILE *stream) {
    fputs("usage: [mpirun -n N | srun] quintet COMMAND [arguments]\n"
          "\n"
          "Solves linear systems, eliminations over GF(p), scans, polynomial products and\n"
          "knapsacks from HDF5 files, on GPUs or CPUs.\n"
          "\n",
          stream);
    for (int i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-10s  %s\n", commands[i]->name, commands[i]->summary);
    fputs("  --version   show the version\n"
          "  --help      show this; after a command, show that command's flags\n",
          stream);
}

static bool asks_for_help(int argc, char **argv) {
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return true;
    return false;
}

static const struct command_entry *find_command(const char *name) {
    for (int i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

static void refuse_command(const char *name) {
    struct guess guess = {name};
    for (int i = 0; i < COUNT_OF(commands); i++)
        guess_offer_loosely(&guess, commands[i]->name, NULL);
    report_error("unknown command \"%s\"; see quintet --help%s", name, guess_hint(&guess).text);
}

static enum exit_code run_under_mpi(const struct command_entry *command, int argc, char **argv) {
    double start = clock_seconds();
    if (command && command->stops_on_signals)
        stop_on_signals();
    struct comm world = comm_start();
    report_set_verbosity(world.rank == 0 ? VERBOSITY_NORMAL : VERBOSITY_SILENT);
    // A closed pipe or a file size limit should fail one write, not end the run without a word.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    char *command_line = quote_command_line(argc, argv);
    enum exit_code code = EXIT_REFUSED;
    if (!command)
        refuse_command(argv[1]);
    else if (world.rank == 0 || command->is_collective)
        code = command->run(
            &(struct invocation){&world, argc - 1, argv + 1, command_line ? command_line : "", start});
    if (command && !command->is_collective)
        code = (enum exit_code)comm_hear_from_root(&world, (int)code);
    free(command_line);
    comm_stop();
    return code;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_REFUSED;
    }
    const struct command_entry *command = find_command(argv[1]);
    if (strcmp(argv[1], "--version") == 0)
        printf("quintet %s (file format %d, %s)\n", QUINTET_VERSION, FORMAT_VERSION, gpu_toolkit());
    else if (!asks_for_help(argc, argv))
        return (int)run_under_mpi(command, argc, argv);
    else if (command)
        fputs(command->help, stdout);
    else
        print_help(stdout);
    if (command && command->print_more_help)
        command->print_more_help();
    return EXIT_ANSWERED;
}
