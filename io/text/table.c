#include "io/text/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// A mistyped or missing number is no name, or the first row would be lost as a header.
static bool is_name(struct slice cell) {
    if (slice_is_among(cell, "nan +nan -nan inf +inf -inf infinity +infinity -infinity na n/a #n/a null none "
                             "true false - ?") ||
        (slice_length(cell) > 1 && *cell.start == '#'))
        return false;
    const char *at = cell.start;
    while (at < cell.end && !is_digit(*at) && !isalpha((unsigned char)*at))
        at++;
    return at == cell.end || !is_digit(*at);
}

// pandas and R leave the cell above the rows' labels empty.
static bool has_row_labels(const struct cells *header) {
    return header->filled > 1 && slice_length(header->slices[0]) == 0;
}

// Whether the cells count up from 0, as pandas names columns.
static bool is_numbering(const struct cells *cells, int64_t first) {
    for (int64_t i = first; i < cells->filled; i++)
        if (!slice_equals(cells->slices[i], slice_of(phrase_format("%" PRId64, i - first).text)))
            return false;
    return true;
}

static bool is_header(const struct cells *cells) {
    for (int64_t i = 0; i < cells->filled; i++)
        if (!is_name(cells->slices[i]))
            return has_row_labels(cells) && is_numbering(cells, 1);
    return true;
}

static enum row_outcome take_row(struct table *table) {
    for (struct slice line; text_next_line(table->text, &line);) {
        if (!cells_split(&table->row, table->text, line, table->delimiter))
            return ROW_FAULTY;
        if (table->row.filled > 0)
            return ROW_READ;
    }
    return ROW_NONE;
}

// Names may hold any delimiter, so the second line decides, if there is one.
static enum delimiter find_delimiter(struct text text, const struct text_settings *settings) {
    struct slice line = slice_of("");
    struct slice next;
    for (int i = 0; i < 2 && text_next_line(&text, &next); i++)
        line = next;
    return settings->delimiter ? settings->delimiter : delimiter_of(line, settings->has_decimal_commas);
}

static bool want_column(struct table *table, int64_t column) {
    if (!text_reserve(table->text, &table->columns, &table->column_room, table->column_count + 1,
                      sizeof column))
        return false;
    table->columns[table->column_count++] = column;
    return true;
}

// The one column with that name, or with any of a list; or -1.
static int64_t find_column(const struct cells *header, struct slice name, const char *list) {
    int64_t found = -1;
    for (int64_t i = 0; i < header->filled; i++) {
        if (list ? !slice_is_among(header->slices[i], list) : !slice_equals(header->slices[i], name))
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

static bool want_listed_columns(struct table *table, const struct text *top) {
    for (const char *at = table->settings->columns;; at++) {
        struct slice word = slice_trim((struct slice){at, at + strcspn(at, ",")});
        int64_t number = find_column(&table->header, word, NULL) + 1;
        if (slice_is_digits(word) &&
            !read_bounded(top, word, "a column of --columns", 1, table->width, &number))
            return false;
        if (number == 0)
            return text_error(top,
                              "--columns has %s, but no single column has that name; use its number, from 1",
                              slice_quote(word).text);
        at += strcspn(at, ",");
        if (!want_column(table, number - 1))
            return false;
        if (!*at)
            return true;
    }
}

static bool want_columns(struct table *table, const char *const *usual_names) {
    const struct text top = {.path = table->text->path, .line = table->width_line};
    if (table->settings->columns)
        return want_listed_columns(table, &top);
    for (int i = 0; table->header_line && usual_names && usual_names[i]; i++) {
        struct slice names = slice_of(usual_names[i]);
        int64_t column = find_column(&table->header, names, usual_names[i]);
        if (column < 0)
            return text_error(&top, "no single column is named %s; say which to take with --columns",
                              slice_quote(slice_take_word(&names)).text);
        if (!want_column(table, column))
            return false;
    }
    bool wants_all = table->column_count == 0;
    for (int64_t i = has_row_labels(&table->header); wants_all && i < table->width; i++)
        if (!want_column(table, i))
            return false;
    return true;
}

// NumPy writes a header as a comment. It counts if it has a name for each column, and a usual one among them.
static bool take_commented_header(struct table *table, struct text above, const char *const *usual_names) {
    struct slice comment = slice_of("");
    for (struct slice line; above.line + 1 < table->text->line && text_next_raw_line(&above, &line);)
        if (slice_length(slice_trim(line)) > 1 && !slice_has(line, '"'))
            comment = (struct slice){slice_trim(line).start + 1, line.end};
    if (!cells_split(&table->header, &above, comment, delimiter_of(comment, false)))
        return false;
    bool is_named = table->settings->columns;
    for (int i = 0; usual_names && usual_names[i]; i++)
        is_named |= find_column(&table->header, comment, usual_names[i]) >= 0;
    if (is_named && table->header.filled == table->row.filled)
        table->header_line = above.line;
    else
        table->header.filled = 0;
    return true;
}

bool table_open(struct table *table, struct text *text, const struct text_settings *settings,
                const char *const *usual_names) {
    struct slice line;
    while (text->line < settings->skipped_lines && text_next_raw_line(text, &line))
        ;
    *table = (struct table){text, settings, find_delimiter(*text, settings)};
    struct text above = *text;
    enum row_outcome outcome = take_row(table);
    table->width = table->row.filled;
    table->width_line = text->line;
    if (outcome == ROW_READ && is_header(&table->row)) {
        table->header = table->row;
        table->header_line = text->line;
        table->row = (struct cells){0};
        outcome = take_row(table);
    } else if (outcome == ROW_READ && !take_commented_header(table, above, usual_names)) {
        return false;
    }
    if (outcome != ROW_READ)
        return outcome == ROW_NONE && text_error(text, "the file ends without a row of numbers");
    if (table->header_line && is_header(&table->row))
        return text_error(text,
                          "%s is not a number; if the lines above this one are a title, give --skip-lines "
                          "%" PRId64,
                          slice_quote(table->row.slices[0]).text, text->line - 1);
    struct text below = *text;
    if (!table->header_line && !settings->skips_lines && table->width > 1 && is_numbering(&table->row, 0) &&
        text_next_line(&below, &line))
        report_warning("%s:%" PRId64
                       ": this row counts up from 0, and is read as data; give --skip-lines %" PRId64
                       " if it names the columns, or --skip-lines 0 if not",
                       text->path, text->line, text->line);
    table->is_first_row_waiting = true;
    return want_columns(table, usual_names);
}

void table_close(struct table *table) {
    free(table->row.slices);
    free(table->header.slices);
    free(table->columns);
}

enum row_outcome table_next_row(struct table *table) {
    enum row_outcome outcome = table->is_first_row_waiting ? ROW_READ : take_row(table);
    const struct cells *row = &table->row;
    bool is_first = table->is_first_row_waiting;
    table->is_first_row_waiting = false;
    if (outcome != ROW_READ || (row->filled <= table->width && row->count >= table->width))
        return outcome;
    bool may_be_title = is_first && table->header_line;
    text_error(
        table->text, "this row has %s, but line %" PRId64 " has %" PRId64 "; %s%s",
        phrase_count(row->filled, "cell").text, table->width_line, table->width,
        may_be_title ? phrase_format("if that is a title, give --skip-lines %" PRId64, table->width_line).text
                     : "all rows must have as many",
        table->delimiter == DELIMITER_COMMA ? " (commas part the cells here: decimal ones need --decimal "
                                              "comma, and those that group thousands must go)"
                                            : "");
    return ROW_FAULTY;
}

bool table_read_cell(const struct table *table, int64_t wanted, struct number_store *store) {
    int64_t column = table->columns[wanted];
    struct slice cell = table->row.slices[column];
    if (slice_length(cell) == 0)
        return text_error(table->text, "column %" PRId64 " is empty; a number is needed%s", column + 1,
                          table->delimiter == DELIMITER_TAB ? " (if tabs only align, give --delimiter space)"
                                                            : "");
    bool may_be_group = table->delimiter == DELIMITER_COMMA && !table->settings->delimiter &&
                        !table->header_line && column > 0 && slice_length(cell) == 3 && *cell.start == '0';
    if (may_be_group && slice_is_digits(cell))
        return text_error(
            table->text,
            "%s looks like part of a number with a comma in it; give --delimiter comma if it is a "
            "cell, or --decimal comma, or remove the commas that group thousands",
            slice_quote(cell).text);
    struct numeral numeral;
    if (numeral_scan(cell, decimal_mark(table->settings), &numeral))
        return number_store_add(store, table->text, &numeral);
    if (is_name(cell))
        return text_error(table->text,
                          "%s in column %" PRId64
                          " is not a number; --columns leaves out columns of text, and "
                          "--skip-lines a title",
                          slice_quote(cell).text, column + 1);
    return numeral_read(table->text, cell, decimal_mark(table->settings), &numeral);
}
