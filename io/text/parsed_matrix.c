#include "io/text/parsed_matrix.h"

#include "util/sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void sheet_free(struct sheet *sheet) {
    free(sheet->store.numbers);
    free(sheet->entries);
    *sheet = (struct sheet){0};
}

bool sheet_read_size(struct sheet *sheet, const struct text *text, const struct slice words[2]) {
    if (!read_bounded(text, words[0], "the number of rows", 0, INT64_MAX, &sheet->rows) ||
        !read_bounded(text, words[1], "the number of columns", 0, INT64_MAX, &sheet->cols))
        return false;
    int64_t elements = size_mul(max_size(sheet->rows, 1), max_size(sheet->cols, 1));
    return size_mul(elements, sizeof(union number)) != SIZE_OVERFLOW ||
           text_error(text, "a matrix of %" PRId64 " x %" PRId64 " is too large; quintet stores every zero",
                      sheet->rows, sheet->cols);
}

bool sheet_read_place(const struct sheet *sheet, const struct text *text, const struct slice words[2],
                      int64_t *row, int64_t *col) {
    if (!read_bounded(text, words[0], "the row", 1, sheet->rows, row) ||
        !read_bounded(text, words[1], "the column", 1, sheet->cols, col))
        return false;
    --*row;
    --*col;
    return true;
}

bool sheet_place(struct sheet *sheet, const struct text *text, int64_t row, int64_t col, bool is_mirrored) {
    if (!text_reserve(text, &sheet->entries, &sheet->entry_room, sheet->entry_count + 1,
                      sizeof(struct entry)))
        return false;
    sheet->entries[sheet->entry_count++] =
        (struct entry){row * sheet->cols + col, sheet->store.count - 1, text->line, is_mirrored};
    return true;
}

// Ties keep the file's order, which fixes the rounding of sums.
static int compare_entries(const void *left, const void *right) {
    const struct entry *a = left;
    const struct entry *b = right;
    int64_t difference = a->position != b->position ? a->position - b->position : a->index - b->index;
    return (difference > 0) - (difference < 0);
}

static bool join_entries(struct sheet *sheet, const char *path, const struct entry *first,
                         const struct entry *again, bool sums_duplicates) {
    bool are_opposite = first->is_mirrored != again->is_mirrored;
    if (!are_opposite && sums_duplicates && number_store_sum(&sheet->store, first->index, again->index))
        return true;
    const struct text at = {.path = path, .line = again->line};
    int64_t place[] = {again->position / sheet->cols + 1, again->position % sheet->cols + 1};
    struct phrase name = phrase_format("entry (%" PRId64 ", %" PRId64 ")", place[again->is_mirrored],
                                       place[!again->is_mirrored]);
    if (are_opposite)
        return text_error(&at,
                          "%s mirrors that of line %" PRId64 "; give one side of the diagonal, or make the "
                          "first line say general",
                          name.text, first->line);
    if (sums_duplicates)
        return text_error(&at, "the sum for %s does not fit 64 bits", name.text);
    return text_error(&at, "%s was given on line %" PRId64 " too; remove one, or give --sum-duplicates",
                      name.text, first->line);
}

bool sheet_settle(struct sheet *sheet, const struct text *text, bool sums_duplicates) {
    sheet->is_sparse = true;
    if (sheet->entry_count == 0)
        return true;
    qsort(sheet->entries, (size_t)sheet->entry_count, sizeof *sheet->entries, compare_entries);
    struct entry *kept = sheet->entries;
    for (const struct entry *next = kept + 1; next < sheet->entries + sheet->entry_count; next++) {
        if (next->position != kept->position)
            *++kept = *next;
        else if (!join_entries(sheet, text->path, kept, next, sums_duplicates))
            return false;
    }
    sheet->entry_count = kept + 1 - sheet->entries;
    return true;
}

static int64_t first_entry_from(const struct sheet *sheet, int64_t position) {
    int64_t low = 0;
    for (int64_t high = sheet->entry_count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (sheet->entries[middle].position < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t sheet_skip_zeros(const struct sheet *sheet, int64_t position) {
    if (!sheet->is_sparse)
        return position;
    int64_t next = first_entry_from(sheet, position);
    return next < sheet->entry_count ? sheet->entries[next].position : sheet->rows * sheet->cols;
}

void sheet_fill(const struct sheet *sheet, int64_t first, int64_t count, union number *numbers) {
    if (count == 0)
        return;
    if (!sheet->is_sparse) {
        memcpy(numbers, sheet->store.numbers + first, (size_t)count * sizeof *numbers);
        return;
    }
    memset(numbers, 0, (size_t)count * sizeof *numbers);
    int64_t end = first_entry_from(sheet, first + count);
    for (int64_t i = first_entry_from(sheet, first); i < end; i++)
        numbers[sheet->entries[i].position - first] = sheet->store.numbers[sheet->entries[i].index];
}
