#include "io/text/parsed_matrix.h"

#include "util/sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void parsed_matrix_free(struct parsed_matrix *matrix) {
    number_store_free(&matrix->store);
    free(matrix->entries);
    *matrix = (struct parsed_matrix){0};
}

bool parsed_matrix_read_size(struct parsed_matrix *matrix, const struct text *text,
                             const struct slice words[2]) {
    if (!read_bounded(text, words[0], "the number of rows", 0, INT64_MAX, &matrix->rows) ||
        !read_bounded(text, words[1], "the number of columns", 0, INT64_MAX, &matrix->cols))
        return false;
    int64_t elements = size_mul(max_size(matrix->rows, 1), max_size(matrix->cols, 1));
    return size_mul(elements, parsed_matrix_parts(matrix) * (int64_t)sizeof(union number)) != SIZE_OVERFLOW ||
           text_error(text, "a matrix of %" PRId64 " x %" PRId64 " is too large; quintet stores every zero",
                      matrix->rows, matrix->cols);
}

bool parsed_matrix_read_place(const struct parsed_matrix *matrix, const struct text *text,
                              const struct slice words[2], int64_t *row, int64_t *col) {
    if (!read_bounded(text, words[0], "the row", 1, matrix->rows, row) ||
        !read_bounded(text, words[1], "the column", 1, matrix->cols, col))
        return false;
    --*row;
    --*col;
    return true;
}

bool parsed_matrix_place(struct parsed_matrix *matrix, const struct text *text, int64_t row, int64_t col,
                         bool is_mirrored) {
    if (!text_reserve(text, &matrix->entries, &matrix->entry_room, matrix->entry_count + 1,
                      sizeof(struct entry)))
        return false;
    matrix->entries[matrix->entry_count++] = (struct entry){
        row * matrix->cols + col, matrix->store.count - parsed_matrix_parts(matrix), text->line, is_mirrored};
    return true;
}

// Ties keep the file's order, which fixes the rounding of sums.
static int compare_entries(const void *left, const void *right) {
    const struct entry *a = left;
    const struct entry *b = right;
    int64_t difference = a->position != b->position ? a->position - b->position : a->index - b->index;
    return (difference > 0) - (difference < 0);
}

void parsed_matrix_sort(struct parsed_matrix *matrix) {
    if (matrix->entry_count > 0)
        qsort(matrix->entries, (size_t)matrix->entry_count, sizeof *matrix->entries, compare_entries);
}

static bool join_entries(struct parsed_matrix *matrix, const char *path, const struct entry *first,
                         const struct entry *again, bool sums_duplicates) {
    bool are_opposite = first->is_mirrored != again->is_mirrored;
    // After a zero it is all the same whether the entry adds to it or replaces it.
    int64_t last_part = parsed_matrix_parts(matrix) - 1;
    sums_duplicates |= parsed_matrix_real(matrix, first->index) == 0 &&
                       parsed_matrix_real(matrix, first->index + last_part) == 0;
    bool is_summed = !are_opposite && sums_duplicates;
    for (int part = 0; is_summed && part <= last_part; part++)
        is_summed = number_store_sum(&matrix->store, first->index + part, again->index + part);
    if (is_summed)
        return true;
    const struct text at = {.path = path, .line = again->line};
    int64_t place[] = {again->position / matrix->cols + 1, again->position % matrix->cols + 1};
    struct strbuf name = strbuf_format("entry (%" PRId64 ", %" PRId64 ")", place[again->is_mirrored],
                                       place[!again->is_mirrored]);
    if (are_opposite)
        return text_error(&at,
                          "%s mirrors that of line %" PRId64 "; give one side of the diagonal, or make the "
                          "first line say general",
                          name.text, first->line);
    if (sums_duplicates)
        return text_error(&at, "the sum for %s does not fit 64 bits", name.text);
    return text_error(&at,
                      "%s was given on line %" PRId64
                      " too; remove one, or give --sum-duplicates to add them, as SciPy does",
                      name.text, first->line);
}

bool parsed_matrix_settle(struct parsed_matrix *matrix, const struct text *text, bool sums_duplicates) {
    matrix->is_sparse = true;
    if (matrix->entry_count == 0)
        return true;
    parsed_matrix_sort(matrix);
    struct entry *kept = matrix->entries;
    for (const struct entry *next = kept + 1; next < matrix->entries + matrix->entry_count; next++) {
        if (next->position != kept->position)
            *++kept = *next;
        else if (!join_entries(matrix, text->path, kept, next, sums_duplicates))
            return false;
    }
    matrix->entry_count = kept + 1 - matrix->entries;
    return true;
}

static int64_t first_entry_from(const struct parsed_matrix *matrix, int64_t position) {
    int64_t low = 0;
    for (int64_t high = matrix->entry_count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (matrix->entries[middle].position < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t parsed_matrix_skip_zeros(const struct parsed_matrix *matrix, int64_t position) {
    if (!matrix->is_sparse)
        return position;
    int64_t next = first_entry_from(matrix, position);
    return next < matrix->entry_count ? matrix->entries[next].position : matrix->rows * matrix->cols;
}

void parsed_matrix_fill(const struct parsed_matrix *matrix, int64_t first, int64_t count,
                        union number *numbers) {
    if (count == 0)
        return;
    int parts = parsed_matrix_parts(matrix);
    size_t size = (size_t)parts * sizeof *numbers;
    if (!matrix->is_sparse) {
        memcpy(numbers, matrix->store.numbers + first * parts, (size_t)count * size);
        return;
    }
    memset(numbers, 0, (size_t)count * size);
    int64_t end = first_entry_from(matrix, first + count);
    for (int64_t i = first_entry_from(matrix, first); i < end; i++)
        memcpy(numbers + (matrix->entries[i].position - first) * parts,
               matrix->store.numbers + matrix->entries[i].index, size);
}
