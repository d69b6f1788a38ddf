// A sparse matrix as a table whose three columns are the row, the column and the value.
#include "io/text/table.h"

#include "util/sizes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// The rest of the first comment above the body that starts so, as Octave's "# rows: 4"; or empty.
static struct slice commented(struct text text, const char *key) {
    for (struct slice line; text_next_raw_line(&text, &line) && slice_is_comment(line);) {
        line.start = slice_trim(line).start + 1;
        if (slice_is_among(slice_take_word(&line), key))
            return slice_trim(line);
    }
    return slice_of("");
}

static bool is_named_sparse(const struct table *table) {
    return slice_length(commented(table->top, "nnz:")) > 0 ||
           (slice_is_among(table_name(table, table->columns[0]), "row rows i r") &&
            slice_is_among(table_name(table, table->columns[1]), "col cols column columns j c"));
}

// The places are small and vary, no value is 0, and either they are in order or the values are unlike them.
static bool looks_sparse(const struct parsed_matrix *matrix) {
    double least[2] = {INFINITY, INFINITY}, most[2] = {0}, previous[2] = {-1, -1}, largest_value = 0;
    bool is_sorted[2] = {true, true}, are_natural = true;
    for (int64_t i = 0; i < matrix->rows; i++) {
        double place[2] = {parsed_matrix_real(matrix, 3 * i), parsed_matrix_real(matrix, 3 * i + 1)};
        double value = parsed_matrix_real(matrix, 3 * i + 2);
        for (int axis = 0; axis < 2; axis++) {
            if (place[axis] < 0 || place[axis] != floor(place[axis]) || value == 0)
                return false;
            is_sorted[axis] &= place[axis] > previous[axis] ||
                               (place[axis] == previous[axis] && place[!axis] > previous[!axis]);
            least[axis] = fmin(least[axis], place[axis]);
            most[axis] = fmax(most[axis], place[axis]);
        }
        memcpy(previous, place, sizeof place);
        are_natural &= value > 0 && value == floor(value);
        largest_value = fmax(largest_value, value);
    }
    double size = fmax(most[0], most[1]), count = (double)matrix->rows;
    if (count < 4 || size < 2 || least[0] == most[0] || least[1] == most[1])
        return false;
    if (is_sorted[0] || is_sorted[1]) // the more of them, the less that can be chance
        return size <= count || (count >= 6 && fmax(least[0], least[1]) <= 1 && size <= 3 * count);
    return count >= 6 && size <= count && (!are_natural || largest_value > 2 * size + 10);
}

bool table_hides_no_triplets(const struct table *table) {
    const struct text top = table_place(table, table->first_line);
    const char *flag = format_flag(table->settings);
    if (table->matrix->cols != 3 || table->settings->format != FORMAT_AUTO || table->settings->columns ||
        table->request.is_items)
        return true;
    bool is_series = table->request.may_be_vector && table->header_line; // such as month, day and rain
    return !(is_named_sparse(table) || (!is_series && looks_sparse(table->matrix))) ||
           text_error(
               &top,
               "these could be the rows of a dense matrix, or triplets (row, column, value) of a sparse "
               "one; give %s table for the first reading, or %s triplets for the second",
               flag, flag);
}

// Places count from 1, unless one is 0. The matrix ends at the last entry, unless comments give its size.
static bool place_entries(struct text top, struct parsed_matrix *matrix) {
    int64_t base = 1, most[2] = {0};
    for (int64_t i = 0; i < 2 * matrix->entry_count; i++) {
        const struct entry *entry = &matrix->entries[i / 2];
        double place = parsed_matrix_real(matrix, entry->index - 2 + i % 2);
        if (!(place >= 0 && place < 0x1p53 && place == floor(place)))
            return text_error(&(struct text){top.path, .line = entry->line},
                              "%g is no row or column; they must be whole numbers from 0 or 1 on", place);
        base = min_size(base, (int64_t)place);
        most[i % 2] = max_size(most[i % 2], (int64_t)place);
    }
    struct strbuf least[2];
    struct slice sizes[2] = {commented(top, "rows:"), commented(top, "columns:")};
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = most[axis] + 1 - base;
        least[axis] = strbuf_format("%" PRId64, size);
        if (slice_length(sizes[axis]) == 0)
            sizes[axis] = slice_of(least[axis].text);
        else if (!read_bounded(&top, sizes[axis], "the size in the comments", size, INT64_MAX, &size))
            return false;
    }
    if (!parsed_matrix_read_size(matrix, &top, sizes))
        return false;
    for (struct entry *entry = matrix->entries; entry < matrix->entries + matrix->entry_count; entry++)
        entry->position = ((int64_t)parsed_matrix_real(matrix, entry->index - 2) - base) * matrix->cols +
                          (int64_t)parsed_matrix_real(matrix, entry->index - 1) - base;
    return true;
}

bool read_triplets(struct text *text, const struct text_settings *settings, enum number_need need,
                   struct parsed_matrix *matrix) {
    const struct text top = *text;
    if (!read_table(text, settings, (struct matrix_request){need, .is_triplets = true}, matrix))
        return false;
    matrix->has_header = false;
    return (matrix->cols == 3 || text_error(&top, "has %s, but triplets need three, which --columns can pick",
                                            strbuf_count(matrix->cols, "column").text)) &&
           place_entries(top, matrix) && parsed_matrix_settle(matrix, text, settings->sums_duplicates);
}
