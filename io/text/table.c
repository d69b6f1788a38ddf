// The rows of a table's body, and their numbers.
#include "io/text/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Whether no later line has a number.
static bool is_at_end(struct table *table) {
    if (table->is_past_numbers)
        return true;
    struct text below = *table->text;
    for (struct slice line; table->next_number_line <= table->text->line && text_next_line(&below, &line);)
        if (!cells_split(&table->ahead, &below, line, table->delimiter) ||
            cells_have(&table->ahead, CELL_NUMBER))
            table->next_number_line = below.line;
    table->is_past_numbers = table->next_number_line <= table->text->line;
    return table->is_past_numbers;
}

// Any row may be labelled "Total", and the last one "Grand total" or "Total weight".
static bool is_labelled_total(struct table *table) {
    for (int64_t i = 0; table->row.count > 1 && i < table->row.filled; i++) {
        struct slice cell = table->row.slices[i];
        if (slice_length(cell) > 2 && !is_digit(*cell.start) && *cell.start != '-' && names_total(cell) &&
            (!slice_has(cell, ' ') || is_at_end(table)))
            return true;
    }
    return false;
}

// Without a gap above it, only a colon tells "Source: a book" from the label of a row with no values.
static bool is_footer(struct table *table) {
    struct slice first = table->row.slices[0];
    bool is_note = memmem(first.start, (size_t)slice_length(first), ": ", 2) ||
                   (slice_length(first) > 0 && first.end[-1] == ':');
    return (table->follows_gap || is_note) && table->row_count > 0 && cell_class(first) == CELL_TEXT &&
           !cells_have(&table->row, CELL_NUMBER) && is_at_end(table);
}

// Spreadsheets write a missing value in a single column as an empty line, and pandas a row of them as commas.
static bool blank_could_be_row(struct table *table, struct slice line) {
    bool has_cells = slice_length(line) > 0 && table->row.count > 1;
    bool could_be = has_cells ? table_takes_missing(table) && (table->row_count > 0 || table->header_line)
                              : table->model.count == 1 && table->row_count > 0;
    return could_be && !is_at_end(table);
}

// Why the line is no row, or OMISSIONS if it is. `doubt` is set if it could be one all the same.
static enum omission line_role(struct table *table, struct slice line, enum table_part *doubt) {
    if (slice_length(slice_trim(line)) == 0 || (table->row.filled == 0 && table->row.count > 1)) {
        *doubt = blank_could_be_row(table, line) ? PART_BLANKS : PARTS;
        return OMIT_BLANK;
    }
    if (slice_is_comment(line)) {
        *doubt = table_comment_could_be_row(table) ? PART_COMMENTS : PARTS;
        return OMIT_COMMENT;
    }
    if (is_footer(table))
        return OMIT_FOOTER;
    *doubt = is_labelled_total(table) ? PART_TOTAL : PARTS;
    return *doubt == PART_TOTAL ? OMIT_TOTAL : OMISSIONS;
}

enum row_outcome table_next_row(struct table *table) {
    for (struct slice line; text_next_raw_line(table->text, &line);) {
        if (!cells_split(&table->row, table->text, line, table->delimiter))
            return ROW_FAULTY;
        enum table_part doubt = PARTS;
        enum omission role = line_role(table, line, &doubt);
        if (role == OMISSIONS || (doubt != PARTS && table_keeps(table, doubt))) {
            table->first_line = table->row_count++ ? table->first_line : table->text->line;
            table->last_line = table->text->line;
            table->follows_gap = false;
            return table_quotes_close(table) ? ROW_READ : ROW_FAULTY;
        }
        table_omit(table, role, table->text->line);
        table->follows_gap |= role == OMIT_BLANK;
        if (doubt != PARTS)
            tally_add(&table->doubted[doubt], table->text->line);
    }
    return ROW_NONE;
}

// What the numbers so far say of their points and commas.
struct marks {
    char decimal; // or 0
    bool is_sure; // since a flag says so, or some number's mark cannot be grouping thousands
    struct slice first;
    int64_t first_line;
    bool could_be_one_column; // with commas inside its numbers
};

static bool takes_fractions(const struct table *table) {
    return table->request.need == NEED_FINITE || table->request.need == NEED_ANY;
}

// A table has one decimal mark: the first that it shows.
static void note_mark(const struct table *table, struct marks *marks, struct slice cell) {
    if (!marks->decimal && (slice_has(cell, '.') || slice_has(cell, ','))) {
        bool is_lone = table->width == 1 && table->delimiter == DELIMITER_SPACE; // a comma may part two cells
        marks->decimal = slice_has(cell, '.') || is_lone ? '.' : ',';
        marks->first = cell;
        marks->first_line = table->text->line;
    }
    // Semicolons come from the countries that write a half as 0,5 and a thousand as 1.000.
    bool is_usual = table->delimiter != DELIMITER_SEMICOLON ? marks->decimal == '.'
                                                            : marks->decimal == ',' && takes_fractions(table);
    marks->is_sure =
        marks->decimal && slice_has(cell, marks->decimal) && (is_usual || !is_grouped(cell, marks->decimal));
}

static bool refuse_mark(const struct table *table, const struct marks *marks) {
    const struct text place = table_place(table, marks->first_line);
    const char *name = marks->decimal == ',' ? "comma" : "point";
    return text_error(
        &place, "the %s of %s could be a decimal mark, or group thousands; give --decimal %s, or remove it",
        name, slice_quote(marks->first).text, name);
}

static bool refuse_cell(const struct table *table, const struct marks *marks, int64_t column) {
    struct slice cell = cell_at(&table->row, column);
    enum cell_class class = cell_class(cell);
    if (class == CELL_EMPTY)
        return text_error(table->text, "column %" PRId64 " is empty; a number is needed%s", column + 1,
                          table->delimiter == DELIMITER_TAB ? " (if tabs only align, give --delimiter space)"
                                                            : "");
    if (class == CELL_NUMBER && marks->first_line && marks->first.start != cell.start)
        return text_error(table->text,
                          "%s and %s of line %" PRId64
                          " differ in their decimal marks; if one of those groups "
                          "thousands, remove it",
                          slice_quote(cell).text, slice_quote(marks->first).text, marks->first_line);
    if (class == CELL_TEXT || (class == CELL_BROKEN && table->row_count == 1 && !is_digit(cell.end[-1])))
        return text_error(table->text,
                          "%s is not a number; if column %" PRId64
                          " has labels, name the others as --columns, "
                          "and if the line is a title or a header, give --skip-lines %" PRId64,
                          slice_quote(cell).text, column + 1, table->text->line);
    return numeral_read(table->text, cell, marks->decimal == ',' ? ',' : '.', &(struct numeral){0});
}

static bool read_cell(struct table *table, struct marks *marks, int64_t column) {
    struct slice cell = cell_at(&table->row, column);
    bool may_be_group = table->delimiter == DELIMITER_COMMA && !table->settings->delimiter &&
                        (!table->header_line || table->header_shift) && column > 0 &&
                        slice_length(cell) == 3 && *cell.start == '0';
    if (may_be_group && slice_is_digits(cell))
        return text_error(
            table->text,
            "%s looks like part of a number with a comma in it; give --delimiter comma if it is a "
            "cell, or --decimal comma, or remove the commas that group thousands",
            slice_quote(cell).text);
    if (!marks->is_sure)
        note_mark(table, marks, cell);
    struct numeral numeral;
    if (!numeral_scan(cell, marks->decimal == ',' ? ',' : '.', &numeral)) {
        const char *meaning = slice_is_among(cell, "true")                                     ? "1"
                              : slice_is_among(cell, "false")                                  ? "0"
                              : table_takes_missing(table) && cell_class(cell) <= CELL_MISSING ? "NaN"
                                                                                               : NULL;
        if (!meaning)
            return refuse_cell(table, marks, column);
        numeral_scan(slice_of(meaning), '.', &numeral);
    }
    if (!numeral.is_whole && !takes_fractions(table) && !marks->is_sure && marks->decimal)
        return refuse_mark(table, marks);
    return number_store_add(&table->matrix->store, table->text, &numeral);
}

static bool has_right_width(const struct table *table) {
    const struct cells *row = &table->row;
    if (row->filled <= table->width && row->count >= table->width)
        return true;
    return text_error(table->text,
                      "this row has %s, but line %" PRId64 " has %" PRId64 "; all rows must have as many%s",
                      strbuf_count(row->filled, "cell").text, table->first_line, table->width,
                      table->delimiter != DELIMITER_COMMA
                          ? ", and --skip-lines passes over a title"
                          : " (commas part the cells here: decimal ones need --decimal comma, and those that "
                            "group thousands must go)");
}

static struct slice whole_row(const struct cells *row) {
    return (struct slice){row->slices[0].start, row->slices[row->count - 1].end};
}

static bool could_be_one_number(const struct table *table) {
    struct slice row = whole_row(&table->row);
    return is_grouped(row, ',') ||
           (table->request.need != NEED_INTEGER && numeral_scan(row, ',', &(struct numeral){0}));
}

static bool has_clear_marks(const struct table *table, const struct marks *marks, struct slice first_row) {
    const struct text top = table_place(table, table->first_line);
    if (marks->could_be_one_column && table->row_count > 1)
        return text_error(&top,
                          "%s, like every row, could be one number or several; give --delimiter comma or "
                          "--decimal comma, or remove the commas that group thousands",
                          slice_quote(first_row).text);
    return !marks->decimal || marks->is_sure || refuse_mark(table, marks);
}

static bool read_rows(struct table *table) {
    const struct text_settings *settings = table->settings;
    struct marks marks = {settings->decimal_mark, settings->decimal_mark != 0};
    marks.could_be_one_column = table->request.may_be_vector && table->delimiter == DELIMITER_COMMA &&
                                !settings->delimiter && table->header.filled < 2 && table->width > 1;
    *table->text = table->body;
    table->row_count = table->next_number_line = 0;
    table->is_past_numbers = false;
    memset(table->doubted, 0, sizeof table->doubted);
    struct slice first_row = slice_of("");
    enum row_outcome outcome;
    while ((outcome = table_next_row(table)) == ROW_READ) {
        if (!has_right_width(table))
            return false;
        if (table->row_count == 1) {
            first_row = whole_row(&table->row);
            table->starts_with_digits = slice_is_digits(cell_at(&table->row, table->columns[0]));
            table->starts_with_numbering = table_row_is_numbering(table);
            struct slice label = cell_at(&table->row, table->matrix->omissions.of[OMIT_LABELS].first - 1);
            table->lacks_first_label = table->has_labels && slice_length(label) == 0;
        }
        marks.could_be_one_column = marks.could_be_one_column && could_be_one_number(table);
        for (int64_t i = 0; i < table->column_count; i++) {
            if (table->request.is_items) // the last column is the weight
                table->matrix->store.need = i + 1 < table->column_count ? NEED_VALUE : NEED_WEIGHT;
            if (!read_cell(table, &marks, table->columns[i]))
                return false;
        }
        if (table->request.is_triplets && !parsed_matrix_place(table->matrix, table->text, 0, 0, false))
            return false;
    }
    table->matrix->rows = table->row_count;
    table->matrix->cols = table->column_count;
    return outcome == ROW_NONE && has_clear_marks(table, &marks, first_row);
}

bool read_table(struct text *text, const struct text_settings *settings, struct matrix_request request,
                struct parsed_matrix *matrix) {
    struct table table = {text, settings, request, matrix, .top = *text};
    matrix->store = number_store_start(request.need, false);
    bool is_read =
        table_read_head(&table) && table_choose_columns(&table) && read_rows(&table) && table_settle(&table);
    free(table.row.slices);
    free(table.ahead.slices);
    free(table.model.slices);
    free(table.header.slices);
    free(table.columns);
    return is_read;
}

bool read_item_table(struct text *text, const struct text_settings *settings, struct items *items) {
    struct parsed_matrix pairs = {0};
    bool is_read = read_table(text, settings, (struct matrix_request){NEED_VALUE, .is_items = true}, &pairs);
    for (int64_t i = 0; is_read && i < 2 * pairs.rows; i++)
        is_read = number_store_copy(i % 2 ? &items->weights : &items->values, text, &pairs.store, i);
    items->omissions = pairs.omissions;
    parsed_matrix_free(&pairs);
    return is_read && items_close_instance(items, text, (struct instance){0});
}
