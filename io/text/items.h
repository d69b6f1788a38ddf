// Lists of items, each with a value and a weight.
#pragma once

#include "io/text/number_store.h"

struct instance {
    int64_t first, count; // of its items
    int64_t capacity;
    struct slice name; // in the text; for named instances only, as is the optimum
    int64_t optimum;
};

struct items {
    struct number_store values, weights;
    struct instance *instances;
    int64_t count, room;
    bool has_capacities, is_named;
};

struct items items_start(void);
void items_free(struct items *items);

// Makes an instance of the items since the last one.
bool items_close_instance(struct items *items, const struct text *text, struct instance instance);

enum item_layout {
    LAYOUT_NONE,
    LAYOUT_PAIRS,    // "n capacity", and "value weight" lines
    LAYOUT_NUMBERED, // "n", "id value weight" lines, and "capacity"
    LAYOUT_NAMED     // many instances, each with a name and an optimum
};

// By the first two lines.
enum item_layout item_layout_of(struct text text);
