#include "cli/commands.h"
#include "io/result/file.h"
#include "util/clock.h"
#include "util/spelling.h"
#include "util/stop.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool asks_for_help(int argc, char **argv) {
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return true;
    return false;
}

// The caller frees it.
static char *quote_command_line(int argc, char **argv) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=:,+";
    char *line = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&line, &length);
    for (int i = 0; i < argc && stream; i++) {
        const char *quote = argv[i][0] && !argv[i][strspn(argv[i], plain)] ? "" : "'";
        fprintf(stream, "%s%s", i ? " " : "", quote);
        for (const char *letter = argv[i]; *letter; letter++)
            fputs(*letter == '\'' ? "'\\''" : (char[]){*letter, '\0'}, stream);
        fputs(quote, stream);
    }
    if (stream)
        fclose(stream);
    return line;
}

static void refuse_command(const char *name) {
    struct guess guess = {name};
    for (int i = 0; commands[i]; i++)
        guess_offer_loosely(&guess, commands[i]->name, NULL);
    report_error("unknown command \"%s\"; see quintet --help%s", name, guess_hint(&guess).text);
}

static enum exit_code run_under_mpi(const struct command *command, int argc, char **argv) {
    double start = clock_seconds();
    if (command && command->stops_on_signals)
        stop_on_signals();
    struct comm world = comm_start();
    report_set_verbosity(world.rank == 0 ? VERBOSITY_NORMAL : VERBOSITY_SILENT);
    // A closed pipe or a file size limit should fail one write, not end the run without a word.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    char *command_line = quote_command_line(argc, argv);
    struct invocation invocation = {&world, command, argv + 2, argc - 2, command_line ? command_line : "",
                                    start};
    enum exit_code code = EXIT_REFUSED;
    if (!command)
        refuse_command(argv[1]);
    else if ((world.rank == 0 || command->is_collective) && parse_flags(&invocation))
        code = command->run(&invocation);
    if (command && !command->is_collective)
        code = (enum exit_code)comm_hear_from_root(&world, (int)code);
    free(command_line);
    comm_stop();
    return code;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr, NULL);
        return EXIT_REFUSED;
    }
    // These two serve the packaging and the manual, and so are not in the help.
    if (argc > 2 && strcmp(argv[1], "--complete") == 0)
        return print_completions(argv + 2, argc - 2) ? EXIT_ANSWERED : EXIT_INCOMPLETE;
    if (argc == 3 && strcmp(argv[1], "--reference") == 0 && print_reference(argv[2]))
        return fflush(stdout) == 0 ? EXIT_ANSWERED : EXIT_INCOMPLETE;
    const struct command *command = command_named(argv[1]);
    if (strcmp(argv[1], "--version") == 0)
        printf("quintet %s (file format %d, %s)\n", QUINTET_VERSION, FORMAT_VERSION, gpu_toolkit());
    else if (!asks_for_help(argc, argv))
        return (int)run_under_mpi(command, argc, argv);
    else
        print_help(stdout, command);
    return EXIT_ANSWERED;
}
