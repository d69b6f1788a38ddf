// The cells of one line of a table.
#pragma once

#include "io/text/text.h"

// A space stands for any run of spaces and tabs.
enum delimiter { DELIMITER_AUTO, DELIMITER_COMMA, DELIMITER_SEMICOLON, DELIMITER_TAB, DELIMITER_SPACE };

struct cells {
    struct slice *slices; // without blanks and quotes around them; the caller frees it
    int64_t count, room;
    int64_t filled; // the count without the empty ones at the end
};

// The delimiter that the line uses. A semicolon or a tab counts only if the table's first line has one too.
enum delimiter delimiter_of(struct slice line, struct slice first_line, char decimal_mark);

bool cells_split(struct cells *cells, const struct text *text, struct slice line, enum delimiter delimiter);

// Whether it could head a column.
bool cell_is_name(struct slice cell);

// Whether a line with commas could as well be one number, with thousands in groups or a decimal comma.
bool could_be_grouped(const struct cells *cells);
bool could_be_decimal(const struct cells *cells);
