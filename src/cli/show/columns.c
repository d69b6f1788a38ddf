#include "cli/show/columns.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The user's names are apart from quintet's.
static int by_name(const void *left, const void *right) {
    const struct csv_column *a = left;
    const struct csv_column *b = right;
    int apart = (a->group == COLUMN_ATTRIBUTE) - (b->group == COLUMN_ATTRIBUTE);
    return apart ? apart : strcmp(a->name, b->name);
}

const struct csv_column *columns_find(const struct csv_columns *columns, enum column_group group,
                                      const char *name) {
    struct csv_column **found = tfind(&(struct csv_column){(char *)name, group}, &columns->by_name, by_name);
    return found ? *found : NULL;
}

static void free_column(void *column) {
    free(((struct csv_column *)column)->name);
    free(((struct csv_column *)column)->heading);
    free(column);
}

// It is in the tree, but not yet in the list.
static struct csv_column *plant(struct csv_columns *columns, enum column_group group, const char *name) {
    struct csv_column *column = malloc(sizeof *column);
    if (!column)
        return NULL;
    *column = (struct csv_column){strdup(name), group, columns->count};
    if (column->name && tsearch(column, &columns->by_name, by_name))
        return column;
    free_column(column);
    return NULL;
}

bool columns_add(struct csv_columns *columns, enum column_group group, const char *name) {
    if (columns_find(columns, group, name))
        return true;
    struct csv_column **list =
        realloc(columns->list, (size_t)(columns->count + 1) * sizeof(struct csv_column *));
    if (!list)
        return false;
    columns->list = list;
    list[columns->count] = plant(columns, group, name);
    return list[columns->count++] != NULL;
}

static int in_printed_order(const void *left, const void *right) {
    const struct csv_column *a = *(struct csv_column *const *)left;
    const struct csv_column *b = *(struct csv_column *const *)right;
    return a->group != b->group ? (int)a->group - (int)b->group
                                : (a->position > b->position) - (a->position < b->position);
}

// quintet's own names never start with user_, so two attributes cannot end up with the same heading.
static char *choose_heading(const struct csv_columns *columns, const struct csv_column *column) {
    char *heading = strdup(column->name);
    bool clashes = column->group == COLUMN_ATTRIBUTE && columns_find(columns, COLUMN_FIXED, column->name);
    while (heading && clashes) {
        char *taken = heading;
        if (asprintf(&heading, "user_%s", taken) < 0)
            heading = NULL;
        free(taken);
        clashes = heading && columns_find(columns, COLUMN_ATTRIBUTE, heading);
    }
    return heading;
}

bool columns_arrange(struct csv_columns *columns) {
    qsort(columns->list, (size_t)columns->count, sizeof(struct csv_column *), in_printed_order);
    for (int64_t i = 0; i < columns->count; i++) {
        columns->list[i]->position = i;
        columns->list[i]->heading = choose_heading(columns, columns->list[i]);
        if (!columns->list[i]->heading)
            return false;
    }
    return true;
}

void columns_free(struct csv_columns *columns) {
    tdestroy(columns->by_name, free_column);
    free(columns->list);
}
