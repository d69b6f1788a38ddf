// The rows of a delimited table, and which of its columns are wanted.
#pragma once

#include "io/text/formats.h"

struct table {
    struct text *text;
    const struct text_settings *settings;
    enum delimiter delimiter;
    struct cells row, header;
    int64_t header_line; // or 0
    int64_t width, width_line;
    int64_t *columns; // those wanted
    int64_t column_count, column_room;
    bool is_first_row_waiting, has_warned_of_gaps;
    // The first cell such as 1.234, which could have its thousands grouped; and whether any other has a
    // point.
    struct slice grouped_cell;
    int64_t grouped_line;
    bool has_sure_point;
};

// Reads up to the first row of numbers. Unless the settings list the columns, all are wanted, or with
// `usual_names` one for each of those lists of names, which end at NULL. Close it whatever this returns.
bool table_open(struct table *table, struct text *text, const struct text_settings *settings,
                const char *const *usual_names);
void table_close(struct table *table);

enum row_outcome { ROW_READ, ROW_NONE, ROW_FAULTY };

// The second also checks the row against those before it, and at the end the whole table.
enum row_outcome table_take_row(struct table *table);
enum row_outcome table_next_row(struct table *table);

// Adds the row's number in one of the wanted columns to the store.
bool table_read_cell(struct table *table, int64_t wanted, struct number_store *store);
