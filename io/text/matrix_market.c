// NIST's Matrix Market exchange format.
#include "io/text/formats.h"
#include "util/sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct banner {
    bool is_vector; // with one index in place of two
    bool is_array, is_pattern, is_real, is_integer, is_complex;
    bool is_mirrored, is_skew, is_hermitian;
};

enum { BANNER_WORDS = 5 };
static const char symmetries[] = "general symmetric skew-symmetric hermitian";

// A damaged or misplaced banner is a mistake to report, and no comment above a table.
bool is_matrix_market(struct text text) {
    struct text ahead = text;
    struct slice first_data;
    text_next_line(&ahead, &first_data);
    struct slice above = {text.rest.start, ahead.rest.start};
    for (struct slice word = slice_of("%MatrixMarket"); slice_length(above) >= slice_length(word);
         above.start++)
        if (slice_equals((struct slice){above.start, above.start + slice_length(word)}, word))
            return true;
    return false;
}

// What the lines under a missing banner show of it. They must be as many as the first announces, and in
// range.
static bool infer_banner(struct text text, struct banner *banner) {
    struct slice line, words[3];
    struct numeral sizes[3], numeral;
    int64_t size_count = text_next_line(&text, &line) ? slice_split(line, words, 3) : 0;
    if (size_count != 2 && size_count != 3)
        return false;
    for (int i = 0; i < size_count; i++)
        if (!slice_is_digits(words[i]) || !numeral_scan(words[i], '.', &sizes[i]) || sizes[i].is_wide ||
            sizes[i].magnitude > INT64_MAX)
            return false;
    *banner = (struct banner){.is_array = size_count == 2};
    uint64_t count = 0;
    for (int64_t width = 0; text_next_line(&text, &line); count++) {
        int64_t found = slice_split(line, words, 2);
        if (found != (width ? width : found) || (banner->is_array ? found != 1 : found < 2 || found > 3))
            return false;
        width = found;
        banner->is_pattern = width == 2;
        for (int i = 0; !banner->is_array && i < 2; i++)
            if (!slice_is_digits(words[i]) || !numeral_scan(words[i], '.', &numeral) || numeral.is_zero ||
                numeral.magnitude > sizes[i].magnitude)
                return false;
    }
    return count > 0 &&
           count == (banner->is_array ? (int128)sizes[0].magnitude * sizes[1].magnitude : sizes[2].magnitude);
}

bool is_matrix_market_body(struct text text) {
    struct banner banner;
    return infer_banner(text, &banner);
}

// An array of one column has the same numbers if it is a table under its size.
static bool may_lack_banner(const struct text *text, const struct text_settings *settings,
                            const struct banner *banner) {
    struct text top = *text;
    struct slice line, sizes[2];
    text_next_line(&top, &line);
    slice_split(line, sizes, 2);
    return settings->format == FORMAT_MATRIX_MARKET || (banner->is_array && slice_is_among(sizes[1], "1")) ||
           text_error(
               &top,
               "%s could be a row of a table, or the size of %s Matrix Market matrix that lacks its "
               "banner; give %s table, or %s mtx if the matrix is general (a symmetric one needs its banner)",
               slice_quote(line).text, banner->is_array ? "a dense" : "a sparse", format_flag(settings),
               format_flag(settings));
}

static bool check_word(const struct text *text, struct slice word, const char *list, const char *needed) {
    return slice_is_among(word, list) ||
           text_error(text, "the banner says %s; quintet needs %s", slice_quote(word).text, needed);
}

static bool read_banner(struct text *text, struct banner *banner) {
    struct slice words[BANNER_WORDS + 1] = {[BANNER_WORDS] = slice_of("")}; // any others are a remark
    struct slice line = slice_of("");
    while (slice_length(slice_trim(line)) == 0 && text_next_raw_line(text, &line))
        ;
    if (slice_split(line, words, BANNER_WORDS + 1) < BANNER_WORDS ||
        !slice_is_among(words[0], "%%MatrixMarket %MatrixMarket"))
        return text_refuse_line(text, line, "%%MatrixMarket matrix layout field symmetry");
    *banner = (struct banner){.is_vector = slice_is_among(words[1], "vector"),
                              .is_array = slice_is_among(words[2], "array"),
                              .is_pattern = slice_is_among(words[3], "pattern"),
                              .is_real = slice_is_among(words[3], "real double complex"),
                              .is_integer = !slice_is_among(words[3], "real double complex"),
                              .is_complex = slice_is_among(words[3], "complex"),
                              .is_mirrored = !slice_is_among(words[4], "general"),
                              .is_skew = slice_is_among(words[4], "skew-symmetric"),
                              .is_hermitian = slice_is_among(words[4], "hermitian")};
    if (banner->is_pattern && (banner->is_array || banner->is_skew))
        return text_error(text,
                          "the banner says pattern, which must be coordinate, and general or symmetric");
    if (slice_is_among(words[BANNER_WORDS], symmetries))
        return text_error(text, "the banner names two symmetries; remove one");
    return check_word(text, words[1], "matrix vector", "matrix or vector") &&
           check_word(text, words[2], "coordinate array", "coordinate or array") &&
           check_word(text, words[3], "real double complex integer unsigned-integer pattern",
                      "real, complex, integer or pattern") &&
           check_word(text, words[4], symmetries, "general, symmetric, skew-symmetric or hermitian");
}

// Of an array's column.
static int64_t first_stored_row(const struct banner *banner, int64_t col) {
    return banner->is_mirrored ? col + banner->is_skew : 0;
}

enum { ENTRY_WORDS = 4 };

static void add_column_1(struct slice words[ENTRY_WORDS]) {
    words[3] = words[2];
    words[2] = words[1];
    words[1] = slice_of("1");
}

// Some programs give a vector the two sizes and indices of a matrix.
static bool read_sizes(struct text *text, struct banner *banner, struct parsed_matrix *matrix,
                       int64_t *count) {
    const char *form = banner->is_array ? "rows columns" : "rows columns entries";
    struct slice line, words[ENTRY_WORDS] = {0};
    if (!text_need_line(text, form, &line))
        return false;
    banner->is_vector &= slice_split(line, words, 2) == (banner->is_array ? 1 : 2);
    if (banner->is_vector)
        add_column_1(words);
    if ((!banner->is_vector && !text_split(text, line, form, words)) ||
        !parsed_matrix_read_size(matrix, text, words))
        return false;
    int64_t rows = matrix->rows;
    if (banner->is_mirrored && rows != matrix->cols)
        return text_error(text,
                          "the size is %" PRId64 " x %" PRId64 ", but a symmetric matrix must be square",
                          rows, matrix->cols);
    *count = banner->is_mirrored ? rows * (banner->is_skew ? rows - 1 : rows + 1) / 2 : rows * matrix->cols;
    return banner->is_array || read_bounded(text, words[2], "the number of entries", 0, INT64_MAX, count);
}

// A value has a word for each part.
static bool read_value(const struct text *text, const struct banner *banner, const struct slice *words,
                       char point, struct numeral value[2]) {
    return numeral_read(text, words[0], point, &value[0]) &&
           (!banner->is_complex || numeral_read(text, words[1], point, &value[1])) &&
           (!banner->is_integer || value->is_whole ||
            text_error(text, "%s is not a whole number, but the banner says integer",
                       slice_quote(words[0]).text));
}

static bool mirror_negates(const struct banner *banner, int part) {
    return banner->is_skew || (banner->is_hermitian && part == 1);
}

static bool suits_diagonal(const struct text *text, const struct banner *banner,
                           const struct numeral value[2]) {
    for (int part = 0; part <= banner->is_complex; part++)
        if (mirror_negates(banner, part) && !value[part].is_zero)
            return text_error(text, "%s is on the diagonal, where %s", slice_quote(value[part].word).text,
                              banner->is_skew ? "a skew-symmetric matrix has zeros"
                                              : "a Hermitian matrix has no imaginary parts");
    return true;
}

static bool add_value(const struct text *text, const struct banner *banner, const struct numeral value[2],
                      bool is_mirrored, struct number_store *store) {
    for (int part = 0; part <= banner->is_complex; part++) {
        struct numeral numeral = value[part];
        numeral.is_negative ^= is_mirrored && mirror_negates(banner, part) && !numeral.is_zero;
        if (!number_store_add(store, text, &numeral))
            return false;
    }
    return true;
}

// As in SciPy, a pattern's entries are 1 even if they have values.
static bool split_entry(const struct text *text, const struct banner *banner, struct slice line, char point,
                        struct slice words[ENTRY_WORDS]) {
    static const char *const forms[2][3] = {{"row column", "row column value", "row column real imaginary"},
                                            {"row", "row value", "row real imaginary"}};
    bool has_value = !banner->is_pattern || slice_split(line, NULL, 0) == 3 - banner->is_vector;
    if (!text_split(text, line, forms[banner->is_vector][has_value + banner->is_complex], words))
        return false;
    if (banner->is_vector)
        add_column_1(words);
    if (!banner->is_pattern)
        return true;
    if (has_value && !numeral_read(text, words[2], point, &(struct numeral){0}))
        return false;
    words[2] = slice_of("1");
    return true;
}

static bool read_entry(const struct text *text, const struct banner *banner, struct slice line, char point,
                       struct parsed_matrix *matrix) {
    struct slice words[ENTRY_WORDS] = {0};
    int64_t row, col;
    struct numeral value[2];
    if (!split_entry(text, banner, line, point, words) ||
        !parsed_matrix_read_place(matrix, text, words, &row, &col) ||
        !read_value(text, banner, words + 2, point, value) ||
        (row == col && !suits_diagonal(text, banner, value)) ||
        !add_value(text, banner, value, false, &matrix->store) ||
        !parsed_matrix_place(matrix, text, row, col, false))
        return false;
    return !banner->is_mirrored || row == col ||
           (add_value(text, banner, value, true, &matrix->store) &&
            parsed_matrix_place(matrix, text, col, row, true));
}

// With symmetry, the store gets each value and then its mirror image.
static bool read_element(const struct text *text, const struct banner *banner, struct slice line, char point,
                         bool is_on_diagonal, struct parsed_matrix *matrix) {
    struct slice words[2];
    struct numeral value[2];
    return text_split(text, line, banner->is_complex ? "real imaginary" : "value", words) &&
           read_value(text, banner, words, point, value) &&
           (!is_on_diagonal || suits_diagonal(text, banner, value)) &&
           add_value(text, banner, value, false, &matrix->store) &&
           (!banner->is_mirrored || add_value(text, banner, value, true, &matrix->store));
}

// An array comes column by column.
static bool arrange_by_rows(const struct text *text, const struct banner *banner,
                            struct parsed_matrix *matrix) {
    struct number_store *store = &matrix->store;
    int parts = parsed_matrix_parts(matrix);
    int64_t count = matrix->rows * matrix->cols * parts;
    union number *arranged = NULL;
    int64_t room = 0;
    if (count == 0)
        return true;
    if (!text_reserve(text, &arranged, &room, count, sizeof *arranged))
        return false;
    memset(arranged, 0, (size_t)count * sizeof *arranged);
    const union number *next = store->numbers;
    for (int64_t col = 0; col < matrix->cols; col++)
        for (int64_t row = first_stored_row(banner, col); row < matrix->rows; row++) {
            for (int part = 0; part < parts; part++)
                arranged[(row * matrix->cols + col) * parts + part] = *next++;
            for (int part = 0; banner->is_mirrored && part < parts; part++)
                arranged[(col * matrix->cols + row) * parts + part] = *next++;
        }
    free(store->numbers);
    store->numbers = arranged;
    store->count = store->room = count;
    return true;
}

bool read_matrix_market(struct text *text, const struct text_settings *settings,
                        struct matrix_request request, struct parsed_matrix *matrix) {
    struct banner banner = {0};
    int64_t count = 0;
    bool is_bare = !is_matrix_market(*text) && infer_banner(*text, &banner);
    if (!(is_bare ? may_lack_banner(text, settings, &banner) : read_banner(text, &banner)))
        return false;
    if (banner.is_complex && !request.may_be_complex)
        return text_error(text,
                          "the banner says \"complex\", but this kind of problem takes no complex numbers");
    matrix->is_complex = banner.is_complex;
    if (!read_sizes(text, &banner, matrix, &count))
        return false;
    matrix->store = number_store_start(request.need, banner.is_real);
    int64_t size_line = text->line;
    struct slice line;
    int64_t diagonal = banner.is_hermitian ? 0 : -1; // the next element of an array that lies on it
    for (int64_t i = 0, col = 0; i < count; i++) {
        if (!text_next_line(text, &line))
            return text_error(text,
                              "the file ends after %" PRId64 " of the %" PRId64 " entries that line %" PRId64
                              " announces; it may be cut short",
                              i, count, size_line);
        if (banner.is_array
                ? !read_element(text, &banner, line, decimal_mark(settings), i == diagonal, matrix)
                : !read_entry(text, &banner, line, decimal_mark(settings), matrix))
            return false;
        if (i == diagonal)
            diagonal += matrix->rows - col++;
    }
    if (text_next_line(text, &line))
        return text_error(text, "%s is one entry more than the %" PRId64 " that line %" PRId64 " announces",
                          slice_quote(line).text, count, size_line);
    return banner.is_array ? arrange_by_rows(text, &banner, matrix)
                           : parsed_matrix_settle(matrix, text, settings->sums_duplicates);
}
