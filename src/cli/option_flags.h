// --outputs, and a flag for each option of any kind, for the commands that write problem files:
//
//     option_flags_start(&options, own_flags);
//     for (int flag; (flag = next_flag(invocation, "o:", options.table)) != -1;)
//         if (!option_flags_take(&options, flag)) ...one of the command's own, or '?'...
//     option_flags_apply(&options, &record);
#pragma once

#include "core/job.h"

#include <getopt.h>

enum { MOST_FLAGS = 96, FIRST_OPTION_FLAG = 4096 };

struct option_flags {
    struct option table[MOST_FLAGS + 1]; // the command's own, and then these
    char names[MOST_FLAGS][32];
    const char *texts[MOST_FLAGS]; // as given, or NULL
    int count;
};

// `own` ends with {0}, and its codes are below FIRST_OPTION_FLAG. An option named like one of them gets no
// flag.
void option_flags_start(struct option_flags *flags, const struct option *own);

// Keeps the flag that next_flag has just returned, if it is one of these.
bool option_flags_take(struct option_flags *flags, int flag);

// Sets the options and outputs of a record that has its schema. Reports flags and values that do not fit it.
bool option_flags_apply(const struct option_flags *flags, struct job_record *record);

// For a command that reads an option's flag itself: its text, which option_flags_apply then passes over; or
// NULL.
const char *option_flags_withdraw(struct option_flags *flags, const struct option_field *option);

// Reports a text that is no value of the option.
bool option_flag_value(const struct option_field *option, const char *text, int64_t *value);

// "max-nullity" for the option max_nullity.
struct strbuf option_flag_name(const char *option);

// Prints the kind's lines for --help.
void option_flags_print(const struct schema *schema);

// Prints one flag for --help, on as many lines as its text needs.
void print_flag_help(const char *flag, const char *text);
