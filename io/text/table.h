// A table is read in four steps: its head, its columns, its rows, and then the choice between its readings.
#pragma once

#include "io/text/formats.h"

struct table {
    struct text *text; // at the row last taken
    const struct text_settings *settings;
    struct matrix_request request;
    struct parsed_matrix *matrix;
    enum delimiter delimiter;
    struct cells row, ahead;

    // The head.
    struct text top;
    struct cells model; // a row well inside the body, which tells the lines above from it
    int64_t model_numbers;
    bool quotes_first_alone; // of the model's cells, as R does with a row's name
    int64_t last_text_line;  // above the model, as wide as it and without a number; or 0
    struct cells header;
    int64_t header_line;     // or 0
    int64_t header_shift;    // 1 if the first column has no name, as R writes it
    bool is_header_sure;     // not a comment or the like, whose words may only happen to be as many
    bool is_header_indented; // as pandas' empty corner is between spaces
    bool is_header_wanted;   // for a name that --columns or the kind asks for
    int64_t names_line;      // of a title or comment that has a weight before a value; or 0
    struct text size_place;
    struct slice size_line; // or empty

    // The columns.
    int64_t width;
    int64_t *columns; // those taken
    int64_t column_count, column_room;
    bool has_labels, lacks_first_label;

    // The rows.
    struct text body; // just before the first
    int64_t row_count, first_line, last_line;
    int64_t next_number_line;   // known to hold one, so that no footer starts before it
    bool starts_with_numbering; // in all columns, taken or not
    bool starts_with_digits;    // alone, as a header of numbers does
    bool is_past_numbers, follows_gap;
    struct tally doubted[PARTS]; // lines left out that could be data
};

enum row_outcome { ROW_READ, ROW_NONE, ROW_FAULTY };

static inline bool table_keeps(const struct table *table, enum table_part part) {
    return table->settings->verdicts[part] == VERDICT_KEEP;
}

static inline bool table_takes_missing(const struct table *table) {
    return table->request.need == NEED_ANY;
}

static inline struct text table_place(const struct table *table, int64_t line) {
    return (struct text){.path = table->text->path, .line = line};
}

static inline void table_omit(struct table *table, enum omission why, int64_t place) {
    tally_add(&table->matrix->omissions.of[why], place);
}

static inline struct slice table_name(const struct table *table, int64_t column) {
    return cell_at(&table->header, column - table->header_shift);
}

static inline bool table_quotes_close(const struct table *table) {
    return !table->row.has_open_quote ||
           text_error(table->text, "a quote is not closed at the end of its cell");
}

// table_head.c: finds the delimiter and the header, and leaves the text at the start of the body.
bool table_read_head(struct table *table);
bool is_year(double number);
// Whether the numbers of `table->row` count from 0, or are years.
bool table_row_is_numbering(const struct table *table);
// Whether the comment in `table->row` could as well be a row whose label starts with # or %.
bool table_comment_could_be_row(const struct table *table);

// table_columns.c
bool table_choose_columns(struct table *table);
// Whether the header has a name that --columns or the kind asks for.
bool table_wants_names(const struct table *table, const struct cells *header);
bool has_weight_before_value(struct slice line);
bool names_total(struct slice name);
// Whether the header ends in names that only number their columns, as V1 and V2 or 0 and 1 do.
bool table_has_serial_names(const struct table *table);

// table.c: splits the next row of the body into `table->row`, and accounts for the lines before it.
enum row_outcome table_next_row(struct table *table);

// table_readings.c: leaves out what only looks like data, or refuses the table if it has two readings.
bool table_settle(struct table *table);
bool table_settle_lines(const struct table *table); // only those in `doubted`

// triplets.c: refuses a table that could as well list the entries of a sparse matrix.
bool table_hides_no_triplets(const struct table *table);
