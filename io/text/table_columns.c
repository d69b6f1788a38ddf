// Which columns of a table are taken: those that --columns lists, those of items, or all that hold numbers.
#include "io/text/table.h"

#include "util/sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { NO_COLUMN = -1, SEVERAL_COLUMNS = -2 };
enum { VALUE, WEIGHT, ITEM_COLUMNS };

// A usual name wins over the others, and over a longer heading.
static const struct {
    const char *usual, *others;
} item_names[ITEM_COLUMNS] = {
    {"value values v profit profits p", "val vals price prices benefit utility worth"},
    {"weight weights w size sizes", "wt wts wgt mass"}};

static bool is_item_word(struct slice word, int role) {
    return slice_is_among(word, item_names[role].usual) || slice_is_among(word, item_names[role].others);
}

// As "Weight (kg)" and "item_weight" do, but not the ratio "value per kg".
static bool mentions(struct slice name, int role) {
    struct slice rest = {name.start, name.start};
    while (rest.end < name.end && !strchr("([", *rest.end))
        rest.end++;
    bool is_mentioned = false, is_ratio = slice_has(rest, '/');
    for (struct slice word; slice_length(word = take_letters(&rest)) > 0;) {
        is_mentioned |= is_item_word(word, role) && (slice_length(word) > 1 || word.start == name.start);
        is_ratio |= slice_is_among(word, "per ratio");
    }
    return is_mentioned && !is_ratio;
}

bool has_weight_before_value(struct slice line) {
    int role = WEIGHT;
    for (struct slice word; role >= VALUE && slice_length(word = take_letters(&line)) > 0;)
        role -= is_item_word(word, role);
    return role < VALUE;
}

bool names_total(struct slice name) {
    struct slice first = take_letters(&name), second = take_letters(&name);
    return (slice_is_among(first, "total totals subtotal sum mean average") &&
            (first.end == name.end || !is_digit(*first.end))) ||
           slice_is_among(second, "total totals");
}

bool table_has_serial_names(const struct table *table) {
    struct slice last = cell_at(&table->header, table->header.filled - 1);
    struct slice before = cell_at(&table->header, table->header.filled - 2);
    return slice_length(before) > 0 && is_digit(before.end[-1]) && is_digit(last.end[-1]) &&
           slice_equals(take_letters(&before), take_letters(&last));
}

static int64_t add_match(int64_t found, bool matches, int64_t column) {
    return !matches ? found : found == NO_COLUMN ? column : SEVERAL_COLUMNS;
}

static int64_t find_item_column(const struct cells *header, int role) {
    int64_t usual = NO_COLUMN, other = NO_COLUMN;
    for (int64_t i = 0; i < header->filled; i++) {
        usual = add_match(usual, slice_is_among(header->slices[i], item_names[role].usual), i);
        other = add_match(other, mentions(header->slices[i], role) && !mentions(header->slices[i], !role), i);
    }
    return usual != NO_COLUMN ? usual : other;
}

static int64_t find_column(const struct cells *header, struct slice name) {
    int64_t found = NO_COLUMN;
    for (int64_t i = 0; i < header->filled; i++)
        found = add_match(found, slice_equals(header->slices[i], name), i);
    return found;
}

// `*list` becomes NULL after the last.
static struct slice take_listed(const char **list) {
    struct slice word = {*list, *list + strcspn(*list, ",")};
    *list = *word.end ? word.end + 1 : NULL;
    return slice_trim(word);
}

bool table_wants_names(const struct table *table, const struct cells *header) {
    for (const char *list = table->settings->columns; list;) {
        struct slice word = take_listed(&list);
        if (!slice_is_digits(word) && find_column(header, word) != NO_COLUMN)
            return true;
    }
    return table->request.is_items &&
           (find_item_column(header, VALUE) != NO_COLUMN || find_item_column(header, WEIGHT) != NO_COLUMN);
}

static bool take_column(struct table *table, int64_t column) {
    if (!text_reserve(table->text, &table->columns, &table->column_room, table->column_count + 1,
                      sizeof column))
        return false;
    table->columns[table->column_count++] = column;
    return true;
}

static bool take_listed_columns(struct table *table, const struct text *top) {
    for (const char *list = table->settings->columns; list;) {
        struct slice word = take_listed(&list);
        int64_t column = find_column(&table->header, word), number = column + table->header_shift + 1;
        if (!slice_is_digits(word) && column < 0)
            return text_error(top,
                              "--columns has %s, but no single column has that name; use its number, from 1",
                              slice_quote(word).text);
        if ((slice_is_digits(word) &&
             !read_bounded(top, word, "a column of --columns", 1, table->width, &number)) ||
            !take_column(table, number - 1))
            return false;
    }
    return true;
}

static bool take_item_columns(struct table *table, const struct text *top) {
    for (int role = VALUE; role < ITEM_COLUMNS; role++) {
        int64_t column = find_item_column(&table->header, role);
        if (column < 0)
            return text_error(top,
                              "no single column is named \"%s\"; give the value's and then the weight's as "
                              "--columns, or pass over a title with --skip-lines",
                              role == VALUE ? "value" : "weight");
        if (!take_column(table, column + table->header_shift))
            return false;
    }
    return true;
}

// The classes of cell that each column has, as bits.
struct survey {
    unsigned char *classes;
    int64_t count, room, rows;
};

static bool has_class(const struct survey *survey, int64_t column, enum cell_class class) {
    return survey->classes[column] >> class & 1;
}

// The first row gives the width. It stops once every column has had a number, which is usually at once.
static bool survey_columns(struct table *table, struct survey *survey) {
    enum row_outcome outcome = ROW_READ;
    for (int64_t numeric = -1; numeric < survey->count && (outcome = table_next_row(table)) == ROW_READ;) {
        if (survey->rows++ == 0) {
            survey->count = table->row.count;
            if (!text_reserve(table->text, &survey->classes, &survey->room, survey->count, 1))
                return false;
            memset(survey->classes, 0, (size_t)survey->count);
            numeric = 0;
        }
        for (int64_t i = 0; i < min_size(survey->count, table->row.filled); i++) {
            if (has_class(survey, i, CELL_NUMBER))
                continue;
            survey->classes[i] |= (unsigned char)(1 << cell_class(table->row.slices[i]));
            numeric += has_class(survey, i, CELL_NUMBER);
        }
    }
    return outcome != ROW_FAULTY;
}

// Why a column is no data, or OMISSIONS if it is. Without a header, text amid numbers may be a slip,
// and after a space their unit.
static enum omission column_role(const struct table *table, const struct survey *survey, int64_t column,
                                 struct tally numeric) {
    bool is_inside = column >= numeric.first && column < numeric.last;
    if (survey->classes[column] <= 1 << CELL_EMPTY)
        return is_inside && survey->rows == 1 ? OMISSIONS : OMIT_EMPTY_COLUMN;
    bool may_trail = !is_inside && survey->rows > 1 && table->delimiter != DELIMITER_SPACE;
    if (has_class(survey, column, CELL_TEXT) && !has_class(survey, column, CELL_NUMBER) &&
        (column < numeric.first || may_trail || table->is_header_sure ||
         (table->header_line && !table->header_shift)))
        return OMIT_LABELS;
    return OMISSIONS;
}

static bool choose_columns(struct table *table, const struct survey *survey) {
    struct tally numeric = {0};
    table->width = 1;
    for (int64_t i = 0; i < survey->count; i++) {
        if (has_class(survey, i, CELL_NUMBER))
            tally_add(&numeric, i + 1);
        if (survey->classes[i] > 1 << CELL_EMPTY)
            table->width = i + 1;
    }
    const struct text top = table_place(table, table->header_line ? table->header_line : table->first_line);
    bool is_named = table->settings->columns ||
                    (table->request.is_items && table->header_line && !table_has_serial_names(table));
    if (is_named && !(table->settings->columns ? take_listed_columns : take_item_columns)(table, &top))
        return false;
    if (!is_named && table->request.is_items && table->names_line) {
        const struct text place = table_place(table, table->names_line);
        return text_error(&place, "this line has the weight before the value, but not one name for each "
                                  "column; give their numbers as --columns, the value's first");
    }
    enum { TAKEN = 1 << CELL_CLASSES };
    for (int64_t i = 0; i < table->column_count; i++)
        if (table->columns[i] < survey->count)
            survey->classes[table->columns[i]] |= TAKEN;
    // pandas and R leave the labels without a name.
    bool is_before_names = table->is_header_sure || (table->header_line && !table->header_shift);
    for (int64_t i = 0; i < survey->count; i++) {
        is_before_names &= slice_length(table_name(table, i)) == 0;
        enum omission role = column_role(table, survey, i, numeric);
        role = role == OMISSIONS && is_before_names ? OMIT_LABELS : role;
        if (survey->classes[i] & TAKEN || (i >= table->width && slice_length(table_name(table, i)) == 0))
            continue;
        table->has_labels |= role == OMIT_LABELS && !has_class(survey, i, CELL_NUMBER);
        if (role != OMISSIONS || is_named)
            table_omit(table, role != OMISSIONS ? role : OMIT_UNUSED, i + 1);
        else if (!take_column(table, i))
            return false;
    }
    return table->column_count > 0 || text_error(&top, "the table has no column of numbers");
}

bool table_choose_columns(struct table *table) {
    struct survey survey = {0};
    struct omissions omissions = table->matrix->omissions;
    bool is_chosen = survey_columns(table, &survey);
    table->matrix->omissions = omissions; // the rows will be taken again
    if (is_chosen && !survey.classes)     // its only rows could also be comments or totals
        is_chosen =
            table_settle_lines(table) && text_error(table->text, "the file ends without a row of numbers");
    else if (is_chosen)
        is_chosen = choose_columns(table, &survey);
    free(survey.classes);
    return is_chosen;
}
