// What `gen` and `import` share: lists of numbers, the flags that come from the kinds' tables, and the
// writing of a problem file.
#pragma once

#include "cli/commands.h"
#include "io/problem/writer.h"
#include "runtime/progress.h"

// number_list.c: numbers from 0 to 2^64-1 in flags, alone or in lists and ranges.

enum { LONGEST_NUMBER_LIST = 1 << 20 };

struct number_list {
    uint64_t *values; // the caller frees them, after a failure too
    int64_t count;
    unsigned decimals; // the values are the numbers times 10^decimals
};

// "1000", "1e6", "2.5e3", "2^20", "2^61-1" or "10^9+7", from `least` to `most`. Reports any other text.
bool parse_number(const char *flag, const char *text, uint64_t least, uint64_t most, uint64_t *value);

// Such numbers and these ranges, separated by commas. It adds them to the list, which starts as all zeros.
//   FIRST:LAST[:STEP]    with LAST, if a step lands on it
//   FIRST:LAST:xFACTOR   likewise
//   primes:FROM:COUNT    the first COUNT primes that are at least FROM
bool parse_number_list(const char *flag, const char *text, uint64_t least, uint64_t most,
                       struct number_list *list);

// The same for numbers from 0 to 1, as "0.5" or "0.1:0.9:0.2". The list gets them times 10^digits.
bool parse_fraction_list(const char *flag, const char *text, unsigned digits, struct number_list *list);

// The same for numbers with any decimals, of which the list gets as few as it needs.
bool parse_decimal_list(const char *flag, const char *text, struct number_list *list);

// authoring.c

// The flags that depend on the kind are kept as text until that is known.
struct kept_flags {
    struct kept_flag {
        struct strbuf name;
        const char *text; // NULL once it is taken
        bool is_parameter;
    } flags[64];
    int count;
};

// A parser for a parameter's list, with a struct kept_flags at the flag's `place`.
bool flag_keep_list(const struct flag *flag, const char *text);

// These write rows of a table of flags, and return their end. The last has the options, and --outputs.
struct flag *add_kind_heading(struct flag *rows, const struct kind *kind, const char *summary);
struct flag *add_named_flag(struct flag *rows, const char *field, struct strbuf help, struct flag flag);
struct flag *add_option_flags(struct flag *rows, const struct kind *kind, struct kept_flags *kept);

// "--max-nullity" for the field max_nullity.
struct strbuf flag_name_of(const char *field);

// Takes out the text that was given for a parameter or an option. NULL if there is none.
const char *kept_flags_take(struct kept_flags *kept, const char *field);

// Whether an option is given, and not yet taken, with which the kind may do without that input.
bool kept_flags_waive(const struct kept_flags *kept, const struct schema *schema, const char *input);

// Sets the options and outputs of a record that has its schema. Reports those that do not fit it.
bool kept_flags_apply(const struct kept_flags *kept, struct job_record *record);

// Reports a text that is no value of the option.
bool parse_option(const struct option_field *option, const char *text, int64_t *value);

// The index of the input with that name, or with NULL of the kind's parameter; -1 if there is none.
int input_named(const struct schema *schema, const char *name);

// A problem file in the making.
struct new_file {
    const char *path;
    bool replace;
    struct problem_writer *writer; // NULL until it is opened
    int64_t jobs, problems, bytes;
    struct reporter reporter;
};

// From here on, progress is shown and a signal stops the command in its own time.
void new_file_start(struct new_file *file);

// Publishes the file if it is whole and no signal has come, and otherwise leaves nothing.
enum exit_code new_file_finish(struct new_file *file, bool is_whole);
