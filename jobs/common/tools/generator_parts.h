// What the kinds' generators share.
#pragma once

#include "jobs/common/tools/generator.h"
#include "util/draws.h"

#define LENGTH_PARAMETER(flag, text, ...)                                                                    \
    { flag, text, .most = INT64_MAX, __VA_ARGS__ }
#define RANGE_OF_ENTRIES                                                                                     \
    { "range", "entries are at least 0 and below this (default 2^64)", .least = 1, .most = UINT64_MAX }

#define BITS_OF_ENTRIES                                                                                      \
    { "bits", "in place of --range: signed entries of so many bits, as text", .least = 1, .most = 1 << 20 }

static inline int64_t spec_size(const struct gen_spec *spec, int parameter) {
    return (int64_t)spec->values[parameter];
}

static inline void spec_default(struct gen_spec *spec, int parameter, uint64_t value) {
    if (!spec->has[parameter])
        spec->values[parameter] = value;
    spec->has[parameter] = true;
}

// Lets the parameter `both` stand for the two after it. False if one of them is left without a value.
bool spec_default_pair(struct gen_spec *spec, int both);

// An input's own stream has its number. The values of `gen` depend on this one, so it does not grow with
// MAX_INPUTS: a spec must not have both a later input and the spare stream of that number.
enum { FIRST_SPARE_STREAM = 3 };

static inline uint64_t instance_seed(const struct gen_instance *instance, int stream) {
    return draw_word(instance->seed, stream);
}

// In [-1, 1), as are both parts of a complex number.
void fill_uniform_reals(const struct gen_instance *instance, int64_t first, int64_t count, void *values);

// In [0, range); or any 64 bits, if the spec lacks that parameter. The parameter after it is BITS_OF_ENTRIES.
struct array_spec uniform_integers(const struct gen_spec *spec, int range_parameter, struct extents extents);

// Reports a spec that has both.
bool spec_has_one_size(const struct gen_spec *spec, int range_parameter);

// Makes the input `b` like the input `a`, but with that many columns, and sets the option `rhs` to match.
bool spec_add_sides(struct gen_spec *spec, int a, int b, int64_t sides);
