// Delimited tables.
#include "io/text/formats.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// The rows of a delimited table, and which of its columns are wanted.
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

enum row_outcome { ROW_READ, ROW_NONE, ROW_FAULTY };

// Spreadsheets write an empty row as delimiters alone, but so does pandas a row of missing values.
static enum row_outcome table_take_row(struct table *table) {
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

// It also checks the row against those before it, and at the end the whole table.
static enum row_outcome table_next_row(struct table *table) {
    bool is_first = table->is_first_row_waiting;
    table->is_first_row_waiting = false;
    enum row_outcome outcome = is_first ? ROW_READ : table_take_row(table);
    if (outcome == ROW_READ)
        return has_right_width(table, is_first) && is_no_total(table) ? ROW_READ : ROW_FAULTY;
    return outcome == ROW_NONE && has_clear_points(table) ? ROW_NONE : ROW_FAULTY;
}

// Adds the row's number in one of the wanted columns to the store.
static bool table_read_cell(struct table *table, int64_t wanted, struct number_store *store) {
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

// pandas and R leave the cell above the rows' labels empty.
static bool has_row_labels(const struct cells *header) {
    return header->filled > 1 && slice_length(header->slices[0]) == 0;
}

// Whether the cells count up from 0, as pandas names columns.
static bool is_numbering(const struct cells *cells, int64_t first) {
    for (int64_t i = first; i < cells->filled; i++)
        if (!slice_equals(cells->slices[i], slice_of(strbuf_format("%" PRId64, i - first).text)))
            return false;
    return true;
}

static bool is_header(const struct cells *cells) {
    for (int64_t i = 0; i < cells->filled; i++)
        if (!cell_is_name(cells->slices[i]))
            return has_row_labels(cells) && is_numbering(cells, 1);
    return true;
}

// A lone cell in another script may as well be a number in it.
static bool is_doubtful_name(const struct cells *cells) {
    const char *at = cells->slices[0].start;
    while (at < cells->slices[0].end && !isalpha((unsigned char)*at))
        at++;
    return cells->filled == 1 && at == cells->slices[0].end;
}

// Names may hold any delimiter, so the second line decides, if there is one.
static enum delimiter find_delimiter(struct text text, const struct text_settings *settings) {
    struct slice first, second;
    if (settings->delimiter || !text_next_line(&text, &first))
        return settings->delimiter;
    bool has_second = text_next_line(&text, &second);
    return delimiter_of(has_second ? second : first, first, decimal_mark(settings));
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
    if (!cells_split(&table->header, &above, comment, delimiter_of(comment, comment, '.')))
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

// Columns of data often start with 0, so alone it is doubted only in a CSV file.
static bool may_be_numbered_header(const struct table *table) {
    struct text below = *table->text;
    struct slice line;
    return (table->width > 1 || strcasestr(below.path, ".csv")) && is_numbering(&table->row, 0) &&
           text_next_line(&below, &line);
}

// Reads up to the first row of numbers. Unless the settings list the columns, all are wanted, or with
// `usual_names` one for each of those lists of names, which end at NULL. Close it whatever this returns.
static bool table_open(struct table *table, struct text *text, const struct text_settings *settings,
                       const char *const *usual_names) {
    struct slice line;
    while (text->line < settings->skipped_lines && text_next_raw_line(text, &line))
        ;
    *table = (struct table){text, settings, find_delimiter(*text, settings)};
    struct text above = *text;
    enum row_outcome outcome = table_take_row(table);
    table->width = table->row.filled;
    table->width_line = text->line;
    if (outcome == ROW_READ && is_header(&table->row) && !is_doubtful_name(&table->row)) {
        table->header = table->row;
        table->header_line = text->line;
        table->row = (struct cells){0};
        outcome = table_take_row(table);
    } else if (outcome == ROW_READ && !take_commented_header(table, above, usual_names)) {
        return false;
    }
    if (outcome != ROW_READ)
        return outcome == ROW_NONE && text_error(text, "the file ends without a row of numbers");
    if (table->header_line && is_header(&table->row) && !is_doubtful_name(&table->row))
        return text_error(text,
                          "%s is not a number; if the lines above this one are a title, give --skip-lines "
                          "%" PRId64,
                          slice_quote(table->row.slices[0]).text, text->line - 1);
    if (!table->header_line && !settings->skips_lines && may_be_numbered_header(table))
        report_warning(
            "%s:%" PRId64
            ": this row is read as data, but pandas heads columns with 0, 1, ...; give --skip-lines %" PRId64
            " if it names the columns, or --skip-lines 0 if not",
            text->path, text->line, text->line);
    table->is_first_row_waiting = true;
    return want_columns(table, usual_names);
}

static void table_close(struct table *table) {
    free(table->row.slices);
    free(table->header.slices);
    free(table->columns);
}

// A table as a matrix, or as a list of items.

static bool could_be_one_number(const struct table *table, enum number_need need) {
    return could_be_grouped(&table->row) || (need != NEED_INTEGER && could_be_decimal(&table->row));
}

static bool read_rows(struct table *table, struct matrix_request request, struct parsed_matrix *matrix) {
    bool may_be_one_column = request.may_be_vector && table->delimiter == DELIMITER_COMMA &&
                             !table->settings->delimiter && !table->header_line && table->width > 1;
    struct text top = *table->text;
    struct slice first_row = {table->row.slices[0].start, table->row.slices[table->row.filled - 1].end};
    matrix->cols = table->column_count;
    enum row_outcome outcome;
    for (; (outcome = table_next_row(table)) == ROW_READ; matrix->rows++) {
        may_be_one_column = may_be_one_column && could_be_one_number(table, request.need);
        for (int64_t i = 0; i < matrix->cols; i++)
            if (!table_read_cell(table, i, &matrix->store))
                return false;
    }
    if (outcome == ROW_NONE && may_be_one_column && matrix->rows > 1)
        return text_error(&top,
                          "%s, like every row, could be one number or several; give --delimiter comma or "
                          "--decimal comma, or remove the commas that group thousands",
                          slice_quote(first_row).text);
    return outcome == ROW_NONE;
}

bool read_table(struct text *text, const struct text_settings *settings, struct matrix_request request,
                struct parsed_matrix *matrix) {
    struct table table;
    matrix->store = number_store_start(request.need, false);
    bool is_read = table_open(&table, text, settings, NULL) && read_rows(&table, request, matrix);
    table_close(&table);
    return is_read;
}

static bool read_item_rows(struct table *table, struct items *items) {
    if (table->column_count != 2)
        return text_error(table->text,
                          "found %s; items need two, the value and then the weight, which --columns can pick",
                          strbuf_count(table->column_count, "column").text);
    enum row_outcome outcome;
    while ((outcome = table_next_row(table)) == ROW_READ)
        if (!table_read_cell(table, 0, &items->values) || !table_read_cell(table, 1, &items->weights))
            return false;
    return outcome == ROW_NONE && items_close_instance(items, table->text, (struct instance){0});
}

bool read_item_table(struct text *text, const struct text_settings *settings, struct items *items) {
    static const char *const names[] = {"value values v profit profits p", "weight weights w size sizes",
                                        NULL};
    struct table table;
    bool is_read = table_open(&table, text, settings, names) && read_item_rows(&table, items);
    table_close(&table);
    return is_read;
}
