// The flags of `import` that belong to some kinds and not to others: options, parameters and --b.
#pragma once

#include "cli/import/import.h"
#include "cli/number_list.h"
#include "cli/option_flags.h"

// A parameter's flag has this code plus its place in the table.
enum { FIRST_PARAMETER_FLAG = 1024, MOST_KINDS = 32 };

struct import_flags {
    struct option_flags options;
    struct number_list lists[MOST_FLAGS]; // by their flags' places
    bool has_second_files;
    struct import_setup setups[MOST_KINDS]; // each has its schema once it has been tried
    bool is_sound[MOST_KINDS];
};

// `own` ends with {0}.
void import_flags_start(struct import_flags *flags, const struct option *own);
void import_flags_free(struct import_flags *flags);

// For the parameter's flag that next_flag has just returned.
bool import_flags_take_parameter(struct import_flags *flags, int flag);

// As struct import_request needs them.
bool import_flags_fit(void *flags, const struct kind *kind);
const struct import_setup *import_flags_set_up(void *context, const struct kind *kind);
