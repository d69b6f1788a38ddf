// The commands. Each has one table of flags, from which come its parsing, its help, its part of the man page
// and of the manual, and its completion.
#pragma once

#include "comm/mpi/world.h"
#include "core/status.h"
#include "jobs/common/kind.h"
#include "runtime/devices.h"

#include <stdio.h>

enum { MOST_KINDS = 32 };

// A row with help but no name is a heading, and one with neither ends the table.
struct flag {
    char name[32];
    // NULL for a switch. Completion offers files for FILE and OUT, kinds for KIND, and otherwise the choices,
    // which in a LIST may follow commas.
    const char *value;
    char help[256]; // it is wrapped as needed, and at each \n
    // Stores the text's value at `place`, or reports what is wrong with it.
    bool (*parse)(const struct flag *flag, const char *text);
    void *place;
    const char *const *choices; // ended by NULL
    int most;                   // for flag_count
    const char *short_name;
};

struct invocation {
    struct comm *world;
    const struct command *command;
    char **operands; // the words that belong to no flag
    int operand_count;
    const char *command_line; // all of it, quoted for a shell
    double start;             // of the process, by clock_seconds
};

enum operands { TAKES_FILES, TAKES_ONE_KIND, TAKES_KINDS, TAKES_NOTHING };

struct command {
    const char *name, *summary, *usage;
    const char *about, *notes; // paragraphs before and after the flags; the second is optional
    const char *examples[4];
    const struct flag *flags;
    // Optional: writes a heading and the kind's own flags at `rows`, and returns their end.
    struct flag *(*add_kind_flags)(const struct kind *kind, struct flag *rows);
    enum operands operands;
    struct {
        enum exit_code code;
        const char *meaning;
    } exits[5];

    enum exit_code (*run)(const struct invocation *invocation); // once the flags are parsed
    bool is_collective; // every rank runs it, with the same arguments; otherwise the others wait for rank 0
    bool stops_on_signals; // in its own time, instead of dying
};

extern const struct command import_command, gen_command, check_command, run_command, verify_command,
    show_command, merge_command, bench_command, devices_command;

// flags.c

extern const struct command *const commands[];         // ended by NULL
const struct command *command_named(const char *name); // or NULL

// The command's table, with the flags of one kind or, given NULL, of all. The next call overwrites it.
const struct flag *flags_of(const struct command *command, const struct kind *only);
const struct flag *flag_named(const struct flag *flags, const char *name); // or NULL

// Parses the flags among the invocation's operands, and leaves the other words. Reports the first mistake.
bool parse_flags(struct invocation *invocation);

// Reports the mistake, and where to find help.
enum exit_code refuse_usage(const struct invocation *invocation, const char *mistake);

// The kinds' names, by their indices and ended by NULL.
const char *const *kind_names(void);

extern const char *const device_choices[], *const transport_choices[];

// flag_values.c: the parsers, each with the type at its flag's `place`.

struct texts {
    const char **items;
    int count;
};

bool flag_switch(const struct flag *flag, const char *text);   // bool
bool flag_text(const struct flag *flag, const char *text);     // const char *
bool flag_texts(const struct flag *flag, const char *text);    // struct texts; it may be repeated
bool flag_choice(const struct flag *flag, const char *text);   // an enum, or an int: the choice's index
bool flag_count(const struct flag *flag, const char *text);    // int, from 1 to `most`
bool flag_duration(const struct flag *flag, const char *text); // double: 90s, 1.5h, H:MM:SS or D-HH:MM:SS
bool flag_bytes(const struct flag *flag, const char *text);    // int64_t: 512M, 2GiB, in powers of 1024
bool flag_shard(const struct flag *flag, const char *text);    // struct shard: I/N

// The index of `text` among the choices, or -1 after reporting it.
int parse_choice(const char *flag, const char *text, const char *const *choices);

extern bool wants_quiet;
#define QUIET_FLAG                                                                                           \
    { "--quiet", NULL, "print only warnings and errors", flag_switch, &wants_quiet }
#define OUTPUT_FLAG(value, help, path)                                                                       \
    { "--output", value, help, flag_text, path, .short_name = "-o" }

// help.c

// For --help. With NULL, it lists the commands.
void print_help(FILE *stream, const struct command *command);

// Prints all commands as "roff", for the man page, or as "markdown", for the manual. False for other formats.
bool print_reference(const char *format);

// Prints what may complete the last word of a command line, which is given without the program. False if that
// is a file's name, which the shell knows better.
bool print_completions(char **words, int count);
