// The cells of one line of a table.
#pragma once

#include "io/text/text.h"

// A space stands for any run of spaces and tabs.
enum delimiter { DELIMITER_AUTO, DELIMITER_COMMA, DELIMITER_SEMICOLON, DELIMITER_TAB, DELIMITER_SPACE };

struct cells {
    struct slice *slices; // without blanks and quotes around them; the caller frees it
    int64_t count, room;
    int64_t filled; // the count without the empty ones at the end
    bool has_open_quote;
};

enum delimiter delimiter_of(struct slice line, char decimal_mark);

// It fails only for lack of memory.
bool cells_split(struct cells *cells, const struct text *text, struct slice line, enum delimiter delimiter);

// Empty past the end of the line.
static inline struct slice cell_at(const struct cells *cells, int64_t column) {
    return column >= 0 && column < cells->count ? cells->slices[column] : slice_of("");
}

enum cell_class {
    CELL_EMPTY,
    CELL_MISSING, // NA and the like
    CELL_NUMBER,  // with either decimal mark; also True and False
    CELL_TEXT,    // a name, a date or a time
    CELL_BROKEN,  // perhaps a number gone wrong, such as 1O, $5 or #DIV/0!, so never left out as text
    CELL_CLASSES
};

enum cell_class cell_class(struct slice cell);

// As a unit or an interval is, but not an accountant's negative number.
bool is_bracketed(struct slice cell);

bool cells_have(const struct cells *cells, enum cell_class class);

// Takes the next run of ASCII letters off `rest`; it is empty if there is none.
struct slice take_letters(struct slice *rest);

// Whether this is a number with its thousands in groups, as 1,234 is with a comma for `mark`.
bool is_grouped(struct slice word, char mark);
