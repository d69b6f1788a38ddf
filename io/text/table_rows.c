#include "io/text/table.h"

#include <inttypes.h>
#include <string.h>

// Spreadsheets write an empty row as delimiters alone, but so does pandas a row of missing values.
enum row_outcome table_take_row(struct table *table) {
    int64_t empty_line = 0;
    for (struct slice line; text_next_line(table->text, &line);) {
        if (!cells_split(&table->row, table->text, line, table->delimiter))
            return ROW_FAULTY;
        if (table->row.filled == 0 && table->row.count > 1) {
            empty_line = table->text->line;
            continue;
        }
        if (empty_line && table->width > 0 && !table->has_warned_of_gaps)
            report_warning("%s:%" PRId64 ": this row has only empty cells; all such rows are left out",
                           table->text->path, empty_line);
        table->has_warned_of_gaps |= empty_line && table->width > 0;
        table->row.filled += table->row.filled == 0; // "" is a missing value
        return ROW_READ;
    }
    return ROW_NONE;
}

static bool has_right_width(const struct table *table, bool is_first) {
    const struct cells *row = &table->row;
    if (row->filled <= table->width && row->count >= table->width)
        return true;
    struct strbuf advice = {"all rows must have as many"};
    if (is_first && table->header_line)
        advice = strbuf_format("if that is a title, give --skip-lines %" PRId64, table->width_line);
    if (table->delimiter == DELIMITER_COMMA)
        strbuf_append(&advice, " (commas part the cells here: decimal ones need --decimal comma, and those "
                               "that group thousands must go)");
    return text_error(table->text, "this row has %s, but line %" PRId64 " has %" PRId64 "; %s",
                      strbuf_count(row->filled, "cell").text, table->width_line, table->width, advice.text);
}

// Its label would be in a column that is left out.
static bool is_no_total(const struct table *table) {
    for (int64_t i = 0; table->column_count < table->width && i < table->row.filled; i++)
        if (slice_is_among(table->row.slices[i], "total totals total: sum sum: subtotal"))
            return text_error(table->text,
                              "%s marks a row of totals; remove the row, or rename it if it is data",
                              slice_quote(table->row.slices[i]).text);
    return true;
}

// Semicolons come from the countries that write a thousand as 1.000.
static void note_point(struct table *table, struct slice cell) {
    if (table->delimiter != DELIMITER_SEMICOLON || table->settings->decimal_mark || !slice_has(cell, '.'))
        return;
    const char *point = memchr(cell.start, '.', (size_t)slice_length(cell));
    struct slice before = {cell.start + (*cell.start == '-'), point};
    struct slice after = {point + 1, cell.end};
    if (!slice_is_digits(before) || slice_length(before) > 3 || *before.start == '0' ||
        !slice_is_digits(after) || slice_length(after) != 3) {
        table->has_sure_point = true;
    } else if (!table->grouped_line) {
        table->grouped_cell = cell;
        table->grouped_line = table->text->line;
    }
}

static bool has_clear_points(const struct table *table) {
    return !table->grouped_line || table->has_sure_point ||
           text_error(&(struct text){.path = table->text->path, .line = table->grouped_line},
                      "the point of %s could be a decimal mark, or group thousands; give --decimal point, or "
                      "remove it",
                      slice_quote(table->grouped_cell).text);
}

enum row_outcome table_next_row(struct table *table) {
    bool is_first = table->is_first_row_waiting;
    table->is_first_row_waiting = false;
    enum row_outcome outcome = is_first ? ROW_READ : table_take_row(table);
    if (outcome == ROW_READ)
        return has_right_width(table, is_first) && is_no_total(table) ? ROW_READ : ROW_FAULTY;
    return outcome == ROW_NONE && has_clear_points(table) ? ROW_NONE : ROW_FAULTY;
}

bool table_read_cell(struct table *table, int64_t wanted, struct number_store *store) {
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
    note_point(table, cell);
    struct numeral numeral;
    if (numeral_scan(cell, decimal_mark(table->settings), &numeral))
        return number_store_add(store, table->text, &numeral);
    if (cell_is_name(cell))
        return text_error(table->text,
                          "%s in column %" PRId64
                          " is not a number; --columns leaves out columns of text, and "
                          "--skip-lines a title",
                          slice_quote(cell).text, column + 1);
    return numeral_read(table->text, cell, decimal_mark(table->settings), &numeral);
}
