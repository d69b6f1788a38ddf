// A table as a matrix, or as a list of items.
#include "io/text/table.h"

#include <inttypes.h>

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
