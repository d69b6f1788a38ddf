#include "io/text/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

bool table_open(struct table *table, struct text *text, const struct text_settings *settings,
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

void table_close(struct table *table) {
    free(table->row.slices);
    free(table->header.slices);
    free(table->columns);
}
