// The columns of a CSV: the union of what its jobs have.
#pragma once

#include "util/report.h"

// In the order in which they are printed.
enum column_group {
    COLUMN_FIXED,
    COLUMN_OPTION,
    COLUMN_ATTRIBUTE,
    COLUMN_PARAMETER,
    COLUMN_SIZE,
    COLUMN_OUTPUT
};

struct csv_column {
    char *name;
    enum column_group group;
    int64_t position;
    char *heading; // once they are arranged: the name, unless it clashes
};

struct csv_columns {
    struct csv_column **list;
    int64_t count;
    void *by_name; // a tree
};

// These return false for lack of memory. A column that is there already is left as it is.
bool columns_add(struct csv_columns *columns, enum column_group group, const char *name);
bool columns_arrange(struct csv_columns *columns);

// Or NULL.
const struct csv_column *columns_find(const struct csv_columns *columns, enum column_group group,
                                      const char *name);

void columns_free(struct csv_columns *columns);
