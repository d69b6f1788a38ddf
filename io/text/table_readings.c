// A table's first row, first column and last row may be numbers and yet no data. Each way of leaving such
// parts out is a reading. One that alone fits the kind is taken; if two are likely, the table is refused.
#include "io/text/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const part_choices[] = {"header", "index", "total", "comments", "blanks", NULL};

// How much a part looks like no data. A faint sign counts only if the table does not fit the kind otherwise.
enum sign { SIGN_NONE, SIGN_FAINT, SIGN_CLEAR };

enum { SLIGHT_ODDS = 30, STRONG_ODDS = 10000 }; // against a sign being chance
enum { EDGES = PART_TOTAL + 1 };                // the parts that are found by their numbers

static double at(const struct table *table, int64_t row, int64_t col) {
    return parsed_matrix_real(table->matrix, row * table->matrix->cols + col);
}

// Whether a row or column goes up by 1.
static bool counts(const struct table *table, int64_t row, int64_t col, bool is_down) {
    int64_t length = is_down ? table->matrix->rows - row : table->matrix->cols - col;
    for (int64_t i = 1; i < length; i++)
        if (at(table, row + i * is_down, col + i * !is_down) != at(table, row, col) + (double)i)
            return false;
    return at(table, row, col) == floor(at(table, row, col));
}

// Whether the second row goes on where the first ends, as arange does.
static bool counts_on(const struct table *table) {
    int64_t cols = table->matrix->cols;
    return cols > 2 && at(table, 1, 0) == at(table, 0, cols - 1) + 1 && counts(table, 1, 0, false);
}

// Against random entries like the rest, the odds of `length` given whole numbers from `least` to `most`.
static double odds_against(const struct table *table, int64_t row, int64_t col, double least, double most,
                           int64_t length) {
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = row; i < table->matrix->rows; i++) {
        for (int64_t j = col; j < table->matrix->cols; j++) {
            double entry = at(table, i, j);
            if (entry != floor(entry))
                return INFINITY;
            low = fmin(low, entry);
            high = fmax(high, entry);
        }
    }
    bool are_bits = fmin(low, least) >= 0 && fmax(high, most) <= 1;
    return are_bits ? 1 : least < low || most > high ? INFINITY : pow(high - low + 1, (double)length);
}

// pandas numbers rows and columns from 0 by default, so in a CSV file slight odds will do.
static enum sign sign_of_count(const struct table *table, bool is_down) {
    const struct parsed_matrix *matrix = table->matrix;
    int64_t length = is_down ? matrix->rows : matrix->cols;
    double first = at(table, 0, 0);
    bool is_csv =
        table->delimiter != DELIMITER_SPACE || (table->width == 1 && strcasestr(table->text->path, ".csv"));
    if (is_year(first) && length > 1)
        return odds_against(table, !is_down, is_down, first, first, length) >= STRONG_ODDS ? SIGN_CLEAR
                                                                                           : SIGN_FAINT;
    if (first != 0 || (length == 1 && !is_csv))
        return SIGN_NONE;
    // Hankel and Toeplitz matrices count both ways, and a circulant one again in its second row.
    bool counts_again =
        counts(table, 0, 0, !is_down) ||
        (length > 2 && matrix->rows == matrix->cols && at(table, 1, 1) == 0 && counts(table, 1, 1, is_down));
    bool is_pattern = (matrix->rows == matrix->cols && counts_again) || (!is_down && counts_on(table));
    double odds = odds_against(table, !is_down, is_down, 0, (double)length - 1, length > 1 ? length : 2);
    bool is_long = length > 2 || (is_csv && !is_down);
    return !is_pattern && is_long && odds >= (is_csv ? SLIGHT_ODDS : STRONG_ODDS) ? SIGN_CLEAR : SIGN_FAINT;
}

// Whether the first row could give the number of rows after it: with the columns' or a capacity, or alone.
static bool counts_rows(const struct table *table) {
    const struct parsed_matrix *matrix = table->matrix;
    return at(table, 0, 0) == (double)(matrix->rows - 1) && table->width == matrix->cols &&
           (matrix->cols == 1 || (matrix->cols == 2 && (table->request.is_items || at(table, 0, 1) == 2)));
}

// ",1,2" starts with a missing value, or with the empty corner between a header and labels.
static bool may_have_corner(const struct table *table) {
    return !table->header_line && table->matrix->cols > 2 && isnan(at(table, 0, 0)) && at(table, 0, 1) == 1 &&
           counts(table, 0, 1, false);
}

static enum sign sign_of_header(const struct table *table) {
    const struct parsed_matrix *matrix = table->matrix;
    if (table->is_header_sure || table->settings->skips_lines || matrix->rows < 2)
        return SIGN_NONE;
    if (table->settings->columns && table->width > 1)
        return table->starts_with_numbering && table->delimiter != DELIMITER_SPACE ? SIGN_CLEAR : SIGN_NONE;
    double first = at(table, 0, 0), width = (double)matrix->cols;
    if (counts_rows(table) && !table->request.is_items) {
        // One number alone must lie far from the rest.
        bool is_unlikely = matrix->cols == 1
                               ? odds_against(table, 1, 0, 2 * first, first / 2, 1) >= STRONG_ODDS
                               : odds_against(table, 1, 0, 2, first, 2) >= SLIGHT_ODDS;
        return matrix->rows > 3 && is_unlikely ? SIGN_CLEAR : SIGN_FAINT;
    }
    if (table->lacks_first_label || may_have_corner(table))
        return SIGN_CLEAR;
    if (!counts(table, 0, 0, false))
        return SIGN_NONE;
    if (first != 1 || !table->has_labels || matrix->cols < 2)
        return sign_of_count(table, false);
    return matrix->cols > 2 && !counts_on(table) &&
                   odds_against(table, 1, 0, width, width, matrix->cols) >= STRONG_ODDS
               ? SIGN_CLEAR
               : SIGN_FAINT;
}

// As V1 and V2, or 0 and 1.
static bool are_of_a_series(struct slice name, struct slice next) {
    return slice_length(name) > 0 && slice_length(name) == slice_length(next) && is_digit(name.end[-1]) &&
           memcmp(name.start, next.start, (size_t)slice_length(name) - 1) == 0;
}

static bool is_in_order(const struct table *table, int64_t col) {
    bool rises = true, falls = true;
    for (int64_t i = 1; i < table->matrix->rows; i++) {
        rises &= at(table, i, col) >= at(table, i - 1, col);
        falls &= at(table, i, col) <= at(table, i - 1, col);
    }
    return rises || falls;
}

static enum sign sign_of_index(const struct table *table) {
    const struct parsed_matrix *matrix = table->matrix;
    if (table->settings->columns || matrix->cols < 2 || matrix->rows < 2)
        return SIGN_NONE;
    struct slice name = table_name(table, table->columns[0]);
    if (may_have_corner(table) || slice_is_among(name, "id index idx row no no. nr # year years") ||
        slice_equals(name, slice_of("Unnamed: 0")))
        return SIGN_CLEAR;
    if (!counts(table, 0, 0, true) || are_of_a_series(name, table_name(table, table->columns[1])))
        return table->header_shift && !table->is_header_sure && table->delimiter != DELIMITER_SPACE &&
                       table->header.filled > 1
                   ? SIGN_CLEAR
                   : SIGN_NONE;
    double first = at(table, 0, 0);
    if (table->header_line && (table->header.filled > 1 || first <= 1))
        return matrix->rows > 2 || first == 0 || is_year(first) || table->header_shift ? SIGN_CLEAR
                                                                                       : SIGN_NONE;
    if (first != 1)
        return sign_of_count(table, true);
    // Vandermonde matrices and multiplication tables are square, or their next column is in order too.
    bool is_pattern = matrix->rows == matrix->cols || is_in_order(table, 1);
    bool is_unlikely = odds_against(table, 0, 1, 1, 1, matrix->rows) >= STRONG_ODDS;
    return matrix->rows < 3                                 ? SIGN_NONE
           : matrix->rows > 3 && !is_pattern && is_unlikely ? SIGN_CLEAR
                                                            : SIGN_FAINT;
}

// A last row of sums. Small numbers add up by chance, and a bare matrix may be meant to be singular.
static enum sign sign_of_total(const struct table *table, int64_t first_row, int64_t first_col) {
    const struct parsed_matrix *matrix = table->matrix;
    int64_t last = matrix->rows - 1;
    double largest_total = 0, largest_entry = 0;
    for (int64_t j = first_col; j < matrix->cols; j++) {
        double sum = 0, total = at(table, last, j);
        for (int64_t i = first_row; i < last; i++) {
            sum += isnan(at(table, i, j)) ? 0 : at(table, i, j);
            largest_entry = fmax(largest_entry, fabs(at(table, i, j)));
        }
        if (!(fabs(sum - total) <= 1e-12 * fabs(sum)) || isinf(sum))
            return SIGN_NONE;
        largest_total = fmax(largest_total, fabs(total));
    }
    bool is_dressed = table->header_line || table->has_labels;
    int64_t terms = (last - first_row) * (matrix->cols - first_col);
    if (last - first_row < 2 || largest_total <= largest_entry || terms < (is_dressed ? 3 : 4) ||
        (largest_total < 10 && !is_dressed && matrix->store.type != DTYPE_F64))
        return SIGN_NONE;
    return table->request.is_items || table_takes_missing(table) ||
                   (is_dressed && matrix->rows != matrix->cols)
               ? SIGN_CLEAR
           : is_dressed ? SIGN_FAINT
                        : SIGN_NONE;
}

// A reading has a bit for each part that it leaves out.
static bool leaves_out(unsigned reading, enum table_part part) {
    return reading >> part & 1;
}

static bool fits_kind(const struct table *table, int64_t rows, int64_t cols) {
    const struct matrix_request *request = &table->request;
    if (request->is_items || request->is_square)
        return cols == (request->is_items ? 2 : rows);
    return !request->rows || rows == request->rows || (rows == 1 && cols == request->rows);
}

static bool refuse_part(const struct table *table, enum table_part part, int64_t line) {
    static const char *const doubts[PARTS] = {
        "this row could be data, or a header of numbers or a size line, which --skip-lines also passes over",
        "the first column of numbers could be data, or labels (--columns also leaves those out)",
        "this row could be data, or a row of totals",
        "this line could be a row whose label starts with # or %, or a comment",
        "this empty line could be a missing value, which a scan takes as NaN, or only a gap"};
    const struct text place = table_place(table, line);
    return text_error(&place, "%s; give --keep %s for the first reading, or --drop %s for the second",
                      doubts[part], part_choices[part], part_choices[part]);
}

// Of the readings that fit, the best leaves out what --drop names, and nothing for a faint sign.
static bool choose_reading(const struct table *table, unsigned *best) {
    enum sign signs[EDGES] = {sign_of_header(table), sign_of_index(table)};
    int best_score = INT32_MIN;
    unsigned rival = *best = 0;
    for (unsigned reading = 0; reading < 1 << EDGES; reading++) {
        int64_t top = leaves_out(reading, PART_HEADER), left = leaves_out(reading, PART_INDEX);
        int64_t bottom = leaves_out(reading, PART_TOTAL);
        if ((top && !signs[PART_HEADER]) || (left && !signs[PART_INDEX]) ||
            !fits_kind(table, table->matrix->rows - top - bottom, table->matrix->cols - left))
            continue;
        signs[PART_TOTAL] =
            bottom && !table->doubted[PART_TOTAL].count ? sign_of_total(table, top, left) : SIGN_NONE;
        int score = 0;
        for (enum table_part part = 0; part < (int)EDGES; part++)
            if (leaves_out(reading, part))
                score += !signs[part] || table_keeps(table, part)          ? -1000
                         : table->settings->verdicts[part] == VERDICT_DROP ? EDGES
                                                                           : -(signs[part] == SIGN_FAINT);
        if (score < -(int)EDGES || score < best_score || (score == best_score && rival != *best))
            continue;
        *best = score > best_score ? reading : *best;
        rival = reading;
        best_score = score;
    }
    for (enum table_part part = 0; part < (int)EDGES; part++)
        if (leaves_out(*best ^ rival, part))
            return refuse_part(table, part, part == PART_TOTAL ? table->last_line : table->first_line);
    return true;
}

static void take_reading(struct table *table, unsigned reading) {
    struct parsed_matrix *matrix = table->matrix;
    int64_t top = leaves_out(reading, PART_HEADER), left = leaves_out(reading, PART_INDEX);
    bool is_size = top && counts_rows(table) && !table->request.is_items;
    if (top)
        table_omit(table, is_size ? OMIT_SIZE : OMIT_HEADER, table->first_line);
    if (left)
        table_omit(table, OMIT_LABELS, table->columns[0] + 1);
    if (leaves_out(reading, PART_TOTAL))
        table_omit(table, OMIT_TOTAL, table->last_line);
    // A line that is one name short is a header only if the first column is left out.
    bool is_header = table->header_line && (!table->header_shift || table->columns[0] > 0 || left);
    if (table->header_line)
        table_omit(table, is_header ? OMIT_HEADER : OMIT_TITLE, table->header_line);
    matrix->has_header |= is_header || (top && !is_size);
    matrix->rows -= top + leaves_out(reading, PART_TOTAL);
    matrix->cols -= left;
    for (int64_t i = 0; (top || left) && i < matrix->rows; i++)
        memmove(matrix->store.numbers + i * matrix->cols,
                matrix->store.numbers + (i + top) * (matrix->cols + left) + left,
                (size_t)matrix->cols * sizeof *matrix->store.numbers);
    matrix->store.count = matrix->rows * matrix->cols;
}

// The lines that were left out for their looks stay out if the table fits the kind only without them.
bool table_settle_lines(const struct table *table) {
    const struct parsed_matrix *matrix = table->matrix;
    for (enum table_part part = PART_TOTAL; part < PARTS; part++) {
        struct tally lines = table->doubted[part];
        bool is_spacing = part == PART_BLANKS && matrix->rows > 2 && lines.count % (matrix->rows - 1) == 0 &&
                          lines.first == table->first_line + 1 && lines.last == table->last_line - 1;
        bool is_settled = fits_kind(table, matrix->rows, matrix->cols) &&
                          !fits_kind(table, matrix->rows + lines.count, matrix->cols);
        if (lines.count > 0 && !table->settings->verdicts[part] && !is_spacing && !is_settled)
            return refuse_part(table, part, lines.first);
    }
    return true;
}

static bool has_given_size(struct table *table) {
    if (!table->size_place.line)
        return true;
    const struct parsed_matrix *matrix = table->matrix;
    bool is_right = cells_split(&table->row, &table->size_place, table->size_line, table->delimiter);
    for (int64_t i = 0; is_right && i < table->row.filled; i++) {
        int64_t size = i > 0 || (matrix->rows == 1 && table->row.filled == 1) ? matrix->cols : matrix->rows;
        is_right = slice_equals(table->row.slices[i], slice_of(strbuf_format("%" PRId64, size).text));
    }
    return is_right ||
           text_error(&table->size_place,
                      "%s is too short for a row, and is not the table's size, %" PRId64 " x %" PRId64
                      "; --skip-lines passes over it%s",
                      slice_quote(table->size_line).text, matrix->rows, matrix->cols,
                      table->delimiter == DELIMITER_COMMA
                          ? " (decimal commas need --decimal comma, and those that group thousands must go)"
                          : "");
}

// Published instances have spaces. In other files, a capacity would at least hold an average item.
static bool may_start_with_capacity(const struct table *table) {
    int64_t count = table->matrix->rows - 1;
    if (!table->request.is_items)
        return table->request.may_be_items && count == 2 && counts_rows(table);
    if (table->delimiter == DELIMITER_SPACE) // two items may have a line of two flags
        return counts_rows(table) ||
               (count == 3 && at(table, 0, 0) == 2 && fmax(at(table, 3, 0), at(table, 3, 1)) <= 1);
    double weight = 0;
    for (int64_t i = 1; i <= count; i++)
        weight += at(table, i, 1);
    return counts_rows(table) && at(table, 0, 1) * (double)count > weight;
}

static bool hides_no_capacity(const struct table *table) {
    const struct text top = table_place(table, table->first_line);
    const struct text_settings *settings = table->settings;
    return settings->format == FORMAT_TABLE || settings->skips_lines || settings->columns ||
           table->is_header_sure || table->matrix->rows < 2 || table->matrix->cols != 2 ||
           !may_start_with_capacity(table) ||
           text_error(&top,
                      "this row could be %s, or the number of items and a capacity; give --format table for "
                      "the first reading, or --format knapsack for the second",
                      table->request.is_items ? "an item" : "the size of a matrix");
}

bool table_settle(struct table *table) {
    unsigned reading = 0;
    if (table->matrix->rows > 0 && !table->request.is_triplets &&
        !(hides_no_capacity(table) && table_hides_no_triplets(table) && choose_reading(table, &reading)))
        return false;
    take_reading(table, reading);
    const struct text top = table_place(table, table->first_line);
    return table_settle_lines(table) && has_given_size(table) &&
           (!table->request.is_items || table->matrix->cols == 2 ||
            text_error(&top,
                       "found %s; items need two, the value and then the weight, which --columns can pick",
                       strbuf_count(table->matrix->cols, "column").text));
}
