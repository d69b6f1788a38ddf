// The tables in which a kind names its inputs, options and outputs. io/ reads and writes files by them.
#pragma once

#include "util/portable.h"

enum { MAX_INPUTS = 4, MAX_OPTIONS = 6, MAX_OUTPUTS = 15 };

// Lists of names are separated by spaces. In them "mode=same|valid" is a name that counts only with one of
// those values, where true and false are 1 and 0.

struct input_field {
    const char *name;
    const char *mistaken_names; // what else people call it
    bool optional;
    bool finite;              // NaN or Inf makes the problem invalid
    bool parameter;           // one integer per problem; it may be an attribute, and is copied to the results
    uint64_t parameter_limit; // larger values are invalid, and so do not size any output
    bool takes_complex;
    bool may_have_fractions; // the kind must know whether it has any
    bool is_packed;          // rows of bits, as numpy.packbits makes them
    const char *substitute;  // an optional input, with which this one may be left out; or NULL
    const char *waiver;      // likewise an option; the kind then decides
    enum { BIG_NEVER, BIG_ENTRIES, BIG_MINORS } big; // it may be text, and that of it sizes exact outputs
};

// A real option is kept as the bits of a float64, and is 0 unless it is given.
enum option_type { OPTION_INTEGER, OPTION_BOOLEAN, OPTION_CHOICE, OPTION_REAL };

struct option_field {
    const char *name;
    const char *mistaken_names;
    enum option_type type;
    const char *const *choices; // ended by NULL; the value is an index, and the first is the default
    bool may_be_label;          // its name is an everyday word, so in a file any other value makes it a label
    const char *beside;         // or NULL; else it is an option only beside this input, and elsewhere a label
    bool is_exact;              // unless it is 0, the inputs' magnitudes size the outputs
};

struct output_field {
    const char *name;
};

// Each table ends at its first entry without a name.
struct schema {
    const char *kind;
    struct input_field inputs[MAX_INPUTS + 1];
    struct option_field options[MAX_OPTIONS + 1];
    struct output_field outputs[MAX_OUTPUTS + 1];
    // Names with which users of other tools ask for what this kind does not do. A job that has one is
    // refused.
    const char *foreign_keywords;
};

// Which numbers of a text file an input can take.
enum number_need {
    NEED_FINITE,  // as float64
    NEED_INTEGER, // all as int64, all as uint64, or else all as text
    NEED_ANY,     // as integers if all are written so, and otherwise as float64, with NaN and Inf
    NEED_VALUE,   // as int64 if it is whole, and otherwise as float64
    NEED_WEIGHT   // not negative, and exact: as int64 and a number of decimal places
};
