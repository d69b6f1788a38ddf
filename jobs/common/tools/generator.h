// How `quintet gen` makes a kind's problems. Users publish seeds, so the values must never change: they come
// from src/util/draws.h, integers and IEEE's basic operations in a fixed order.
#pragma once

#include "core/job.h"

enum { MAX_PARAMETERS = 9 };
enum { FRACTION_DIGITS = 9, FRACTION_ONE = 1000000000 };

enum parameter_type {
    PARAMETER_COUNT,
    PARAMETER_PRIME,
    PARAMETER_MAGNITUDE, // a count that reads best as 1e12
    PARAMETER_FRACTION,  // in units of 1 / FRACTION_ONE
    PARAMETER_CHOICE,
    PARAMETER_SHAPE // at most one per kind
};

// What another value does to the problems.
enum parameter_effect {
    DRAWS_AFRESH,
    KEEPS_DRAWS,
    KEEPS_ARRAYS // so that jobs can share them; these come last in a table
};

// A flag that takes a list. One that is named like the kind's parameter becomes that input; any other becomes
// an attribute.
struct parameter {
    const char *name, *help;
    enum parameter_type type;
    enum parameter_effect effect;
    uint64_t least, most; // of choices, `most` is the last that "all" stands for, if it is not 0
    const char *const *choices;
    const char *fallback; // the flag's value if it is not given; or NULL
    bool is_required;
    const char *attribute; // if `name` would be mistaken for an input or output
};

struct extents {
    int axes;
    int64_t shape[MAX_AXES];
};

struct gen_spec;

enum { NO_PROBLEM = -1 };

// One problem, as one thread makes it.
struct gen_instance {
    const struct gen_spec *spec;
    int input;
    int64_t problem; // NO_PROBLEM at first
    uint64_t seed;   // the same for all its inputs
    void *scratch;
};

// One problem's share of an input.
struct array_spec {
    // Elements [first, first + count), in row-major order. NULL if the input is absent.
    void (*fill)(const struct gen_instance *instance, int64_t first, int64_t count, void *values);
    enum dtype type;
    struct extents extents;
    uint64_t range;      // of uniform integers; 0 stands for 2^64. Of text, their bits.
    int64_t extra_draws; // that each element takes, if they are many
    bool is_unshared;    // it depends on a parameter that keeps the other arrays

    // Optional: sets the scratch up for a problem. `fill` then gets whole rows.
    void (*prepare)(const struct gen_instance *instance);
    int64_t scratch_bytes;
};

// One point of a sweep, which becomes one job.
struct gen_spec {
    bool has[MAX_PARAMETERS];
    uint64_t values[MAX_PARAMETERS];
    struct extents extents; // of the shape parameter
    struct job_record record;
    struct array_spec arrays[MAX_INPUTS];
    bool is_shared[MAX_INPUTS]; // by all problems, which get the first one's
    double derived;
    const char *caveat; // for a warning, if the problems will not be quite what was asked for
};

struct generator {
    const char *summary;
    struct parameter parameters[MAX_PARAMETERS + 1]; // ended by one without a name
    bool is_unbatched;                               // a job holds one problem

    // Fills in the arrays, and the parameters and options that follow from others. Reports values that do not
    // go together.
    bool (*plan)(struct gen_spec *spec);
};

struct gen_setting {
    const char *parameter;
    uint64_t value;
};

// Plans the spec of its record's kind with just these values, which end at one without a name.
bool gen_plan(struct gen_spec *spec, const struct gen_setting *settings);

// The dataset of `count` problems; with 0, of one, without a batch axis.
struct source gen_source(const struct array_spec *array, int64_t count);

// Elements of an array, counting on through problems of `each` elements, whose draws follow from `key`.
void gen_fill(struct gen_instance *instance, const struct array_spec *array, uint64_t key, int64_t each,
              struct range elements, void *values);
