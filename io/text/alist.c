// MacKay's format for parity-check matrices: "columns rows", the greatest weights, the weight of each column
// and of each row, and then a line for each column and for each row that lists where its ones are.
#include "io/text/formats.h"
#include "util/sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool take_pair(struct text *text, struct numeral pair[2]) {
    struct slice line, words[2];
    return text_next_line(text, &line) && slice_split(line, words, 2) == 2 && slice_is_digits(words[0]) &&
           slice_is_digits(words[1]) && numeral_scan(words[0], '.', &pair[0]) &&
           numeral_scan(words[1], '.', &pair[1]);
}

bool is_alist(struct text text) {
    struct numeral sizes[2], weights[2];
    if (!take_pair(&text, sizes) || !take_pair(&text, weights))
        return false;
    const char *extension = strrchr(text.path, '.');
    if (extension && slice_is_among(slice_of(extension), ".alist"))
        return true;
    struct slice line;
    for (int i = 0; i < 2; i++)
        if (!text_next_line(&text, &line) || (uint64_t)slice_split(line, NULL, 0) != sizes[i].magnitude)
            return false;
    return sizes[0].magnitude > 2 || sizes[1].magnitude > 2; // or else they are just more pairs
}

// The matrix as its columns give it, or as its rows do.
struct side {
    const char *name, *other_name;
    int64_t count, length; // of the columns, or rows
    int64_t stride, other_stride;
    int64_t *weights, room;
    struct parsed_matrix *matrix;
};

static bool read_weights(struct text *text, struct side *side) {
    struct strbuf what = strbuf_format("a %s's weight", side->name);
    struct slice line = slice_of("");
    for (int64_t i = 0; i < side->count; i++)
        if ((slice_length(slice_trim(line)) == 0 && !text_need_line(text, "weight weight ...", &line)) ||
            !text_reserve(text, &side->weights, &side->room, i + 1, sizeof *side->weights) ||
            !read_bounded(text, slice_take_word(&line), what.text, 0, side->length, &side->weights[i]))
            return false;
    return slice_length(slice_trim(line)) == 0 ||
           text_error(text, "there are more weights than the %s", strbuf_count(side->count, side->name).text);
}

// Zeros pad a list, so that one of weight 0 is a line of them, or is empty.
static bool next_list(struct text *text, struct slice *line) {
    while (text_next_line(text, line))
        for (const char *at = line->start; at < line->end; at++)
            if (*at != '0' && !is_blank(*at))
                return true;
    return false;
}

static bool read_list(struct text *text, struct side *side, int64_t which) {
    struct slice line;
    if (!next_list(text, &line))
        return text_error(text, "the file ends before the list of %s %" PRId64 "; it may be cut short",
                          side->name, which + 1);
    int64_t found = 0;
    for (struct slice word; slice_length(word = slice_take_word(&line)) > 0;) {
        int64_t index;
        if (!read_bounded(text, word, side->other_name, 0, side->length, &index))
            return false;
        found += index > 0;
        int64_t position = which * side->stride + (index - 1) * side->other_stride;
        if (index > 0 && !parsed_matrix_place(side->matrix, text, 0, position, false))
            return false;
    }
    return found == side->weights[which] ||
           text_error(text, "%s %" PRId64 " lists %s, but its weight is %" PRId64 "; lists count from 1",
                      side->name, which + 1, strbuf_count(found, "one").text, side->weights[which]);
}

static bool read_lists(struct text *text, struct side *side) {
    for (int64_t i = 0; i < side->count; i++)
        if (side->weights[i] > 0 && !read_list(text, side, i))
            return false;
    parsed_matrix_sort(side->matrix);
    return true;
}

static int64_t position_at(const struct side *side, int64_t i) {
    return i < side->matrix->entry_count ? side->matrix->entries[i].position : INT64_MAX;
}

static bool sides_agree(const char *path, const struct side sides[2]) {
    for (int64_t i = 0; i < max_size(sides[0].matrix->entry_count, sides[1].matrix->entry_count); i++) {
        const struct side *side = &sides[position_at(&sides[1], i) < position_at(&sides[0], i)];
        int64_t position = position_at(side, i);
        bool is_repeated = i > 0 && position == position_at(side, i - 1);
        if (is_repeated || position_at(&sides[0], i) != position_at(&sides[1], i))
            return text_error(&(struct text){.path = path, .line = side->matrix->entries[i].line},
                              "entry (%" PRId64 ", %" PRId64 ") is in the list of its %s %s",
                              position / sides[0].count + 1, position % sides[0].count + 1, side->name,
                              is_repeated ? "twice" : "alone; the columns' and the rows' lists must agree");
    }
    return true;
}

bool read_alist(struct text *text, enum number_need need, struct parsed_matrix *matrix) {
    struct slice line, words[2];
    matrix->store = number_store_start(need, false);
    matrix->is_sparse = true;
    if (!text_next_words(text, "columns rows", words) ||
        !parsed_matrix_read_size(matrix, text, (struct slice[]){words[1], words[0]}) ||
        !text_next_words(text, "greatest_column_weight greatest_row_weight", words) ||
        !number_store_read(&matrix->store, text, slice_of("1"), '.')) // which all entries share
        return false;
    struct parsed_matrix by_rows = {0};
    struct side sides[] = {
        {"column", "a row", matrix->cols, matrix->rows, 1, matrix->cols, .matrix = matrix},
        {"row", "a column", matrix->rows, matrix->cols, matrix->cols, 1, .matrix = &by_rows}};
    bool is_read = read_weights(text, &sides[0]) && read_weights(text, &sides[1]) &&
                   read_lists(text, &sides[0]) && read_lists(text, &sides[1]) &&
                   sides_agree(text->path, sides) &&
                   (!next_list(text, &line) ||
                    text_error(text, "%s follows the last row's list, where the file should end",
                               slice_quote(line).text));
    free(sides[0].weights);
    free(sides[1].weights);
    parsed_matrix_free(&by_rows);
    return is_read;
}
