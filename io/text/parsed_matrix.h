// A matrix as a file gave it. A sparse one stays a list of entries, so that the memory it takes follows the
// length of the file, and not the size that the file declares.
#pragma once

#include "io/text/numbers.h"
#include "io/text/omissions.h"

struct entry {
    int64_t position; // row-major
    int64_t index;    // of its first number
    int64_t line;
    bool is_mirrored; // the file gave it on the other side of the diagonal
};

struct parsed_matrix {
    int64_t rows, cols;
    struct number_store store; // row-major, unless it is sparse
    bool is_sparse;
    bool is_complex; // so each element is two numbers
    struct entry *entries;
    int64_t entry_count, entry_room;
    bool has_header; // so its columns are series
    struct omissions omissions;
};

static inline int parsed_matrix_parts(const struct parsed_matrix *matrix) {
    return matrix->is_complex ? 2 : 1;
}

// One of the store's numbers, perhaps rounded.
static inline double parsed_matrix_real(const struct parsed_matrix *matrix, int64_t index) {
    union number number = matrix->store.numbers[index];
    if (matrix->store.type == DTYPE_TEXT) {
        mpz_srcptr big = matrix->store.bigs[number.integer];
        return mpz_sizeinbase(big, 2) > 1000 ? mpz_sgn(big) * 0x1p1000 : mpz_get_d(big);
    }
    return matrix->store.type == DTYPE_F64   ? number.real
           : matrix->store.type == DTYPE_U64 ? (double)number.bits
                                             : (double)number.integer;
}

void parsed_matrix_free(struct parsed_matrix *matrix);

// Reads the numbers of rows and columns.
bool parsed_matrix_read_size(struct parsed_matrix *matrix, const struct text *text,
                             const struct slice words[2]);

// Reads a row and a column that count from 1, and gives them from 0.
bool parsed_matrix_read_place(const struct parsed_matrix *matrix, const struct text *text,
                              const struct slice words[2], int64_t *row, int64_t *col);

// Makes the store's last element an entry.
bool parsed_matrix_place(struct parsed_matrix *matrix, const struct text *text, int64_t row, int64_t col,
                         bool is_mirrored);

void parsed_matrix_sort(struct parsed_matrix *matrix);

// Sorts the entries, and refuses or sums those that share a place.
bool parsed_matrix_settle(struct parsed_matrix *matrix, const struct text *text, bool sums_duplicates);

// The first position from `position` on that may hold anything but 0; or the number of elements.
int64_t parsed_matrix_skip_zeros(const struct parsed_matrix *matrix, int64_t position);

// Elements [first, first + count) of a settled matrix, row-major, each with all its parts.
void parsed_matrix_fill(const struct parsed_matrix *matrix, int64_t first, int64_t count,
                        union number *numbers);
