// One row per problem. A first pass over the jobs finds the columns, and a second prints the rows.
#include "cli/show/show.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The columns of a CSV: the union of what its jobs have.

// In the order in which they are printed.
enum column_group {
    COLUMN_FIXED,
    COLUMN_OPTION,
    COLUMN_ATTRIBUTE,
    COLUMN_PARAMETER,
    COLUMN_SIZE,
    COLUMN_OUTPUT
};

struct csv_column {
    char *name;
    enum column_group group;
    int64_t position;
    char *heading; // once they are arranged: the name, unless it clashes
};

struct csv_columns {
    struct csv_column **list;
    int64_t count;
    void *by_name; // a tree
};

// The user's names are apart from quintet's.
static int by_name(const void *left, const void *right) {
    const struct csv_column *a = left;
    const struct csv_column *b = right;
    int apart = (a->group == COLUMN_ATTRIBUTE) - (b->group == COLUMN_ATTRIBUTE);
    return apart ? apart : strcmp(a->name, b->name);
}

// Or NULL.
static const struct csv_column *columns_find(const struct csv_columns *columns, enum column_group group,
                                             const char *name) {
    struct csv_column **found = tfind(&(struct csv_column){(char *)name, group}, &columns->by_name, by_name);
    return found ? *found : NULL;
}

static void free_column(void *column) {
    free(((struct csv_column *)column)->name);
    free(((struct csv_column *)column)->heading);
    free(column);
}

// It is in the tree, but not yet in the list.
static struct csv_column *plant(struct csv_columns *columns, enum column_group group, const char *name) {
    struct csv_column *column = malloc(sizeof *column);
    if (!column)
        return NULL;
    *column = (struct csv_column){strdup(name), group, columns->count};
    if (column->name && tsearch(column, &columns->by_name, by_name))
        return column;
    free_column(column);
    return NULL;
}

// False for lack of memory. A column that is there already is left as it is.
static bool columns_add(struct csv_columns *columns, enum column_group group, const char *name) {
    if (columns_find(columns, group, name))
        return true;
    struct csv_column **list =
        realloc(columns->list, (size_t)(columns->count + 1) * sizeof(struct csv_column *));
    if (!list)
        return false;
    columns->list = list;
    list[columns->count] = plant(columns, group, name);
    return list[columns->count++] != NULL;
}

static int in_printed_order(const void *left, const void *right) {
    const struct csv_column *a = *(struct csv_column *const *)left;
    const struct csv_column *b = *(struct csv_column *const *)right;
    return a->group != b->group ? (int)a->group - (int)b->group
                                : (a->position > b->position) - (a->position < b->position);
}

// quintet's own names never start with user_, so two attributes cannot end up with the same heading.
static char *choose_heading(const struct csv_columns *columns, const struct csv_column *column) {
    char *heading = strdup(column->name);
    bool clashes = column->group == COLUMN_ATTRIBUTE && columns_find(columns, COLUMN_FIXED, column->name);
    while (heading && clashes) {
        char *taken = heading;
        if (asprintf(&heading, "user_%s", taken) < 0)
            heading = NULL;
        free(taken);
        clashes = heading && columns_find(columns, COLUMN_ATTRIBUTE, heading);
    }
    return heading;
}

static bool columns_arrange(struct csv_columns *columns) {
    qsort(columns->list, (size_t)columns->count, sizeof(struct csv_column *), in_printed_order);
    for (int64_t i = 0; i < columns->count; i++) {
        columns->list[i]->position = i;
        columns->list[i]->heading = choose_heading(columns, columns->list[i]);
        if (!columns->list[i]->heading)
            return false;
    }
    return true;
}

static void columns_free(struct csv_columns *columns) {
    tdestroy(columns->by_name, free_column);
    free(columns->list);
}

enum source_of_cell { CELL_CONSTANT, CELL_INDEX, CELL_STATUS, CELL_CAUSE, CELL_SCALAR };

// What a column holds for the open job.
struct cell {
    enum source_of_cell source;
    int field;
    char *constant;    // ready to print; NULL is empty
    bool is_imaginary; // which part of a complex scalar
};

struct table {
    struct csv_columns columns;
    struct cell *cells; // NULL during the first pass
};

// A spreadsheet would run such a text as a formula, and shows it as text after an apostrophe.
static bool looks_like_formula(const char *text) {
    char first = text[strspn(text, " \t\r\n")];
    return (first && strchr("=+-@", first)) || text[0] == '\t' || text[0] == '\r';
}

static void print_cell_text(FILE *out, const char *text, bool is_always_quoted) {
    const char *quote = is_always_quoted || strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
    fputs(quote, out);
    fputs(looks_like_formula(text) ? "'" : "", out);
    print_escaped(out, text, "\t\r\n", true);
    fputs(quote, out);
}

static void print_note(FILE *out, const struct note *note) {
    if (!note->is_list && note->values[0].type == VALUE_TEXT) {
        print_cell_text(out, note->values[0].text, !note->is_option);
        return;
    }
    fputs(note->is_list ? "\"[" : "", out);
    for (int i = 0; i < note->count; i++) {
        struct value value = note->values[i];
        fputs(i > 0 ? ", " : "", out);
        print_escaped(out, value.type == VALUE_TEXT ? value.text : numeral_exact(value).text, "\t\r\n", true);
    }
    fputs(note->is_list ? "]\"" : "", out);
}

// In the first pass it only adds the column. It takes over the cell's constant.
static bool place(struct table *table, enum column_group group, const char *name, struct cell cell) {
    const struct csv_column *column = table->cells ? columns_find(&table->columns, group, name) : NULL;
    if (column) {
        free(table->cells[column->position].constant);
        table->cells[column->position] = cell;
        return true;
    }
    free(cell.constant);
    return table->cells || columns_add(&table->columns, group, name);
}

static bool place_note(struct table *table, enum column_group group, const struct note *note) {
    struct cell cell = {CELL_CONSTANT};
    size_t length;
    FILE *stream = table->cells ? open_memstream(&cell.constant, &length) : NULL;
    if (stream)
        print_note(stream, note);
    bool is_printed = stream ? fclose(stream) == 0 : !table->cells;
    return place(table, group, note->name, cell) && is_printed;
}

static bool place_value(struct table *table, enum column_group group, const char *name, struct value value) {
    return place_note(table, group,
                      &(struct note){(char *)name, .is_option = true, .count = 1, .values = &value});
}

static bool place_size(struct table *table, const struct view_field *field, const char *measure,
                       struct value value) {
    return place_value(table, COLUMN_SIZE, strbuf_format("%s_%s", field->name, measure).text, value);
}

static bool place_field(struct table *table, const struct view_field *field, int index) {
    enum column_group group = field->role == FIELD_OUTPUT  ? COLUMN_OUTPUT
                              : field->role == FIELD_LABEL ? COLUMN_ATTRIBUTE
                                                           : COLUMN_PARAMETER;
    if (field->axes == 0 && dtype_is_complex(field->type))
        return place(table, group, strbuf_format("%s_real", field->name).text,
                     (struct cell){CELL_SCALAR, index}) &&
               place(table, group, strbuf_format("%s_imag", field->name).text,
                     (struct cell){CELL_SCALAR, index, .is_imaginary = true});
    if (field->axes == 0)
        return place(table, group, field->name, (struct cell){CELL_SCALAR, index});
    if (field->axes == 1)
        return place_size(table, field, "length", value_of_integer(field->shape[0]));
    if (field->axes == 2)
        return place_size(table, field, "rows", value_of_integer(field->shape[0])) &&
               place_size(table, field, "cols", value_of_integer(field->shape[1]));
    struct strbuf shape = strbuf_shape(field->axes, field->shape);
    return place_size(table, field, "shape", value_of_text(shape.text));
}

static bool place_job(struct showing *showing, void *context) {
    struct table *table = context;
    const struct job_view *job = &showing->view.job;
    // No column has the seconds, but the first pass is to find all damage before a row is printed.
    if (!view_describe_job(&showing->view) || (!table->cells && !view_read_seconds(&showing->view)))
        return false;
    bool is_placed = place_value(table, COLUMN_FIXED, "job", value_of_text(job->path)) &&
                     place_value(table, COLUMN_FIXED, "kind", value_of_text(job->schema->kind)) &&
                     place(table, COLUMN_FIXED, "index", (struct cell){CELL_INDEX});
    if (showing->view.has_results)
        is_placed = is_placed && place(table, COLUMN_FIXED, "status", (struct cell){CELL_STATUS}) &&
                    place(table, COLUMN_FIXED, "cause", (struct cell){CELL_CAUSE});
    for (int i = 0; is_placed && i < job->note_count; i++)
        is_placed =
            place_note(table, job->notes[i].is_option ? COLUMN_OPTION : COLUMN_ATTRIBUTE, &job->notes[i]);
    for (int i = 0; is_placed && i < job->field_count; i++)
        is_placed = place_field(table, &job->fields[i], i);
    return is_placed || report_error("out of memory for the columns");
}

static bool print_row(struct showing *showing, const struct view_block *block, int64_t row, void *context) {
    const struct table *table = context;
    FILE *out = showing->out;
    for (int64_t i = 0; i < table->columns.count; i++) {
        const struct cell *cell = &table->cells[i];
        if (cell->constant)
            fputs(cell->constant, out);
        else if (cell->source == CELL_INDEX)
            fputs(numeral_exact(value_of_integer(block->first + row)).text, out);
        else if (cell->source == CELL_STATUS)
            fputs(status_name(block->status_codes[row]), out);
        else if (cell->source == CELL_CAUSE && block->causes[row])
            print_cell_text(out, block->causes[row], false);
        else if (cell->source == CELL_SCALAR && block->scalars[cell->field][row].type == VALUE_BIG)
            fputs(block->scalars[cell->field][row].text, out);
        else if (cell->source == CELL_SCALAR && block->scalars[cell->field][row].type == VALUE_TEXT)
            print_cell_text(out, block->scalars[cell->field][row].text, true);
        else if (cell->source == CELL_SCALAR)
            fputs(numeral_exact(value_part(block->scalars[cell->field][row], cell->is_imaginary)).text, out);
        putc_unlocked(i + 1 < table->columns.count ? ',' : '\n', out);
    }
    return true;
}

static bool print_job(struct showing *showing, void *context) {
    struct table *table = context;
    bool is_printed = place_job(showing, table) && each_problem(showing, print_row, table);
    for (int64_t i = 0; i < table->columns.count; i++) {
        free(table->cells[i].constant);
        table->cells[i] = (struct cell){CELL_CONSTANT};
    }
    return is_printed;
}

static bool print_header(FILE *out, struct table *table) {
    table->cells = calloc((size_t)table->columns.count + 1, sizeof *table->cells);
    if (!table->cells || !columns_arrange(&table->columns))
        return report_error("out of memory for the columns");
    for (int64_t i = 0; i < table->columns.count; i++) {
        print_cell_text(out, table->columns.list[i]->heading, false);
        fputc(i + 1 < table->columns.count ? ',' : '\n', out);
    }
    return true;
}

bool show_csv(struct showing *showing) {
    struct table table = {0};
    bool is_shown = each_job(showing, place_job, &table) && print_header(showing->out, &table) &&
                    each_job(showing, print_job, &table);
    free(table.cells);
    columns_free(&table.columns);
    return is_shown;
}
