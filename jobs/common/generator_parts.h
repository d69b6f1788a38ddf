// What the kinds' generators share.
#pragma once

#include "jobs/common/generator.h"
#include "util/draws.h"

#define LENGTH_PARAMETER(flag, text, ...)                                                                    \
    { flag, text, .most = INT64_MAX, __VA_ARGS__ }
#define RANGE_OF_ENTRIES                                                                                     \
    { "range", "entries are at least 0 and below this (default 2^64)", .least = 1, .most = UINT64_MAX }

static inline int64_t recipe_size(const struct recipe *recipe, int parameter) {
    return (int64_t)recipe->values[parameter];
}

static inline void recipe_default(struct recipe *recipe, int parameter, uint64_t value) {
    if (!recipe->has[parameter])
        recipe->values[parameter] = value;
    recipe->has[parameter] = true;
}

// Lets the parameter `both` stand for the two after it. False if one of them is left without a value.
bool recipe_default_pair(struct recipe *recipe, int both);

// Streams below MAX_INPUTS are the inputs' own.
static inline uint64_t specimen_stream(const struct specimen *specimen, int stream) {
    return draw_word(specimen->seed, stream);
}

// In [-1, 1).
void fill_uniform_reals(const struct specimen *specimen, int64_t first, int64_t count, void *values);

// In [0, range); or any 64 bits, if the recipe lacks that parameter.
struct array_recipe uniform_integers(const struct recipe *recipe, int range_parameter,
                                     struct extents extents);

// Makes the input `b` like the input `a`, but with that many columns, and sets the option `rhs` to match.
bool recipe_add_sides(struct recipe *recipe, int a, int b, int64_t sides);
