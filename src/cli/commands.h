// The commands, and what their parsers share.
#pragma once

#include "comm/mpi/world.h"
#include "core/status.h"
#include "runtime/devices.h"

#include <getopt.h>

struct invocation {
    struct comm *world;
    int argc; // from the command's name on
    char **argv;
    const char *command_line; // all of it, quoted for a shell
    double start;             // of the process, by clock_seconds
};

struct command_entry {
    const char *name, *summary, *help;
    enum exit_code (*run)(const struct invocation *invocation);
    bool is_collective; // every rank runs it, with the same arguments; otherwise the others wait for rank 0
    bool stops_on_signals;         // in its own time, instead of dying
    void (*print_more_help)(void); // optional
};

extern const struct command_entry import_command, gen_command, check_command, run_command, verify_command,
    show_command, merge_command, bench_command, devices_command;

// getopt_long, which reports a bad flag itself and then returns '?'.
int next_flag(const struct invocation *invocation, const char *short_flags, const struct option *flags);

// The index of `text` among the NULL-ended choices, or -1 after reporting it.
int flag_choice(const char *flag, const char *text, const char *const *choices);

extern const char *const device_choices[], *const transport_choices[];

// Reports the mistake, and where to find help.
enum exit_code refuse_usage(const struct invocation *invocation, const char *mistake);

// The caller frees it.
char *quote_command_line(int argc, char **argv);
