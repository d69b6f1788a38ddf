// A table's first and last rows and columns may be numbers and yet no data. Each way of leaving such edges
// out is a reading. One that alone fits the kind is taken; if two are likely, the table is refused.
#include "io/text/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const part_choices[] = {"header", "index", "total", "comments", "blanks", NULL};

// How much an edge looks like no data. A faint sign counts only if the table does not fit the kind otherwise.
enum sign { SIGN_NONE = -1000, SIGN_FAINT = -1, SIGN_CLEAR, SIGN_SURE };

enum { SLIGHT_ODDS = 10, FAIR_ODDS = 30, STRONG_ODDS = 10000 }; // against a sign being chance
enum edge { TOP, LEFT, BOTTOM, RIGHT, EDGES }; // a reading has a bit for each that it leaves out

static const enum table_part part_of[EDGES] = {PART_HEADER, PART_INDEX, PART_TOTAL, PART_TOTAL};

static bool leaves_out(unsigned reading, enum edge edge) {
    return reading >> edge & 1;
}

static double at(const struct table *table, int64_t row, int64_t col) {
    return parsed_matrix_real(table->matrix, row * table->matrix->cols + col);
}

// A line is a column if it runs down, and otherwise a row.
static double along(const struct table *table, bool is_down, int64_t line, int64_t i) {
    return is_down ? at(table, i, line) : at(table, line, i);
}

static int64_t length_of(const struct table *table, bool is_down) {
    return is_down ? table->matrix->rows : table->matrix->cols;
}

// Whether a line goes up by 1 from its entry `start` on, which is `first`.
static bool counts(const struct table *table, bool is_down, int64_t line, int64_t start, double first) {
    for (int64_t i = start; i < length_of(table, is_down); i++)
        if (along(table, is_down, line, i) != first + (double)(i - start))
            return false;
    return first == floor(first);
}

// The mean step of a first line that lists years in order; or 0.
static double step_of_years(const struct table *table, bool is_down) {
    int64_t last = length_of(table, is_down) - 1;
    double first = at(table, 0, 0), span = along(table, is_down, 0, last) - first;
    for (int64_t i = 1; i <= last; i++) {
        double year = along(table, is_down, 0, i);
        if (!is_year(year) || year != floor(year) || (year - along(table, is_down, 0, i - 1)) * span < 0)
            return 0;
    }
    return span != 0 && is_year(first) ? fmax(1, fabs(span) / (double)last) : 0;
}

// The odds against whole numbers from `least` to `most` in a first line, for each, if it is like the rest.
static double odds_against(const struct table *table, bool is_down, double least, double most) {
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = !is_down; i < table->matrix->rows; i++) {
        for (int64_t j = is_down; j < table->matrix->cols; j++) {
            double entry = at(table, i, j);
            if (entry != floor(entry))
                return INFINITY;
            low = fmin(low, entry);
            high = fmax(high, entry);
        }
    }
    bool are_bits = fmin(low, least) >= 0 && fmax(high, most) <= 1;
    return are_bits ? 1 : least < low || most > high ? INFINITY : high - low + 1;
}

// Whether a first line counts because the matrix is arange's, Hankel, Toeplitz or Vandermonde.
static bool is_structured(const struct table *table, bool is_down) {
    int64_t length = length_of(table, is_down);
    double first = at(table, 0, 0), last = along(table, is_down, 0, length - 1);
    if (length > 2 && !is_down && counts(table, false, 1, 0, last + 1))
        return true;
    if ((table->matrix->rows == table->matrix->cols ||
         (!table->request.may_be_vector && length_of(table, !is_down) > 2)) &&
        (counts(table, !is_down, 0, 0, first) || (length > 2 && counts(table, is_down, 1, 1, first))))
        return true;
    return !table->request.may_be_vector && length > 2 && along(table, is_down, 1, length - 1) == last * last;
}

static bool rises_evenly(const struct table *table, int64_t row) {
    double step = at(table, row, 1) - at(table, row, 0);
    for (int64_t j = 2; j < table->matrix->cols; j++)
        if (!(fabs(at(table, row, j) - at(table, row, j - 1) - step) <= 1e-9 * step))
            return false;
    return step > 0;
}

// As in "Depth,10,20,30" over labelled rows: even steps, or rising whole numbers over fractions.
static bool heads_with_scale(const struct table *table) {
    int64_t cols = table->matrix->cols;
    if (!table->has_labels || cols < 2)
        return false;
    bool rises = table->starts_with_digits, has_fraction = false;
    for (int64_t j = 0; j < cols; j++) {
        rises &= j == 0 || at(table, 0, j) > at(table, 0, j - 1);
        has_fraction |= at(table, 1, j) > floor(at(table, 1, j));
    }
    return (rises && has_fraction) || (cols > 2 && rises_evenly(table, 0) && !rises_evenly(table, 1));
}

// pandas numbers rows and columns from 0 by default, so in a CSV file fair odds will do.
static enum sign sign_of_count(const struct table *table, bool is_down) {
    double length = (double)length_of(table, is_down), first = at(table, 0, 0),
           step = step_of_years(table, is_down);
    if (step > 0)
        return pow(odds_against(table, is_down, first, first) / step, length) >= STRONG_ODDS ? SIGN_CLEAR
                                                                                             : SIGN_FAINT;
    bool is_csv = table->delimiter != DELIMITER_SPACE || table->has_labels ||
                  (table->width == 1 && strcasestr(table->text->path, ".csv"));
    bool may_count = is_down      ? length > 1 + (first != 0) + (first > 1)
                     : first == 0 ? table->starts_with_digits && (length > 1 || is_csv)
                                  : first == 1 && length > 1 && table->has_labels;
    if (!may_count || !counts(table, is_down, 0, 0, first))
        return SIGN_NONE;
    if (first == 0 && table->has_labels && !is_down)
        return SIGN_CLEAR;
    // The small square matrices of textbooks often start so.
    bool is_long = table->matrix->rows == table->matrix->cols
                       ? length > 2 + (first != 0 && !table->request.may_be_vector)
                       : first == 0 || length > 2;
    double odds = pow(odds_against(table, is_down, first, first + length - 1), fmax(length, 2));
    return is_long && !is_structured(table, is_down) &&
                   odds >= (is_csv && first == 0 && (length > 2 || !is_down) ? FAIR_ODDS : STRONG_ODDS)
               ? SIGN_CLEAR
               : SIGN_FAINT;
}

// Whether the first row could give the number of rows after it: with the columns' or a capacity, or alone.
static bool counts_rows(const struct table *table) {
    const struct parsed_matrix *matrix = table->matrix;
    return at(table, 0, 0) == (double)(matrix->rows - 1) && table->width == matrix->cols &&
           (matrix->cols == 1 || (matrix->cols == 2 && (table->request.is_items || at(table, 0, 1) == 2)));
}

// ",1,2" starts with a missing value, or with the empty corner between a header and labels.
static bool may_have_corner(const struct table *table) {
    return !table->header_line && table->matrix->cols > 2 && isnan(at(table, 0, 0)) &&
           counts(table, false, 0, 1, 1);
}

static enum sign sign_of_header(const struct table *table) {
    const struct parsed_matrix *matrix = table->matrix;
    if (table->is_header_sure || table->settings->skips_lines || matrix->rows < 2)
        return SIGN_NONE;
    if (table->settings->columns && table->width > 1)
        return table->starts_with_numbering && table->delimiter != DELIMITER_SPACE ? SIGN_CLEAR : SIGN_NONE;
    double first = at(table, 0, 0);
    if (counts_rows(table) && !table->request.is_items) {
        // One number alone must lie far from the rest.
        bool is_unlikely = matrix->cols == 1 ? isinf(odds_against(table, false, 2 * first, first / 2))
                                             : pow(odds_against(table, false, 2, first), 2) >= FAIR_ODDS;
        return matrix->rows > 3 && is_unlikely ? SIGN_CLEAR : SIGN_FAINT;
    }
    return table->lacks_first_label || may_have_corner(table) || heads_with_scale(table)
               ? SIGN_CLEAR
               : sign_of_count(table, false);
}

static bool names_index(struct slice name) {
    struct slice rest = name, word = take_letters(&rest), second = take_letters(&rest);
    return slice_is_among(name, "# row") || slice_is_among(word, "unnamed") ||
           (slice_length(name) > 0 && !is_digit(name.end[-1]) &&
            slice_is_among(slice_length(second) > 0 ? second : word, "id index idx no nr year years date"));
}

static enum sign sign_of_index(const struct table *table) {
    if (table->settings->columns || table->matrix->cols < 2 || table->matrix->rows < 2)
        return SIGN_NONE;
    double first = at(table, 0, 0);
    bool is_count = counts(table, true, 0, 0, first), is_serial = table_has_serial_names(table);
    if (is_count && first == 1 && table->quotes_first_alone && table->columns[0] == 0)
        return SIGN_SURE;
    if (table->header_shift && table->columns[0] == 0 &&
        table->header.filled + table->is_header_indented > 1) {
        // R's header is one name short, but between spaces so may the words of a title be.
        bool has_names = is_serial || table->delimiter != DELIMITER_SPACE;
        if (has_names || is_count || table->is_header_indented)
            return has_names && is_count && first <= 1 ? SIGN_SURE : SIGN_CLEAR;
    }
    struct slice name = table_name(table, table->columns[0]), next = table_name(table, table->columns[1]);
    if (may_have_corner(table) || names_index(name))
        return SIGN_CLEAR;
    if (is_serial && slice_length(name) > 0 && is_digit(name.end[-1]) &&
        slice_equals(take_letters(&name), take_letters(&next)))
        return SIGN_NONE;
    if (is_count && table->header_line && (table->header.filled > 1 || first <= 1))
        return table->matrix->rows > 2 || first == 0 || is_year(first) || table->header_shift ? SIGN_CLEAR
                                                                                              : SIGN_NONE;
    return sign_of_count(table, true);
}

// The odds against a line's last entry being the sum of those from `start` on, as closely as it is; or 0.
// Each may have been rounded to the last decimal that they show.
static double odds_against_sum(const struct table *table, bool is_down, int64_t line, int64_t start) {
    int64_t last = length_of(table, is_down) - 1;
    double error = 0, size = 0, unit = 1;
    for (int64_t i = start; i <= last; i++) {
        double entry = along(table, is_down, line, i);
        entry = isnan(entry) && i < last ? 0 : entry;
        error += i < last ? entry : -entry;
        size += fabs(entry) / 2;
        while (unit > 1e-12 * size &&
               fabs(entry / unit - rint(entry / unit)) > 1e-3 * fmin(1, fabs(entry / unit)))
            unit /= 10;
    }
    double rounding = fmin(unit * sqrt((double)(last - start + 1)), size / (unit < 1 ? 30 : 300));
    return isfinite(size) && fabs(error) <= rounding + 1e-12 * size ? (size + unit) / (2 * fabs(error) + unit)
                                                                    : 0;
}

// A last row or column of sums. A bare matrix may be meant to be singular, or end in the right-hand side A 1.
static enum sign sign_of_total(const struct table *table, unsigned reading, bool is_down) {
    const struct matrix_request *request = &table->request;
    int64_t start = leaves_out(reading, is_down ? TOP : LEFT),
            first = leaves_out(reading, is_down ? LEFT : TOP);
    int64_t terms = length_of(table, is_down) - start - 1, lines = length_of(table, !is_down) - first;
    bool is_report =
        table->header_line || table->has_labels || request->is_items || table_takes_missing(table);
    if (is_down ? table->doubted[PART_TOTAL].count > 0
                : !is_report || table->settings->columns || request->is_items)
        return SIGN_NONE;
    if (!is_down && terms > 1 && names_total(table_name(table, table->columns[table->column_count - 1])))
        return SIGN_CLEAR;
    if (terms < 2 || terms * lines < (table->header_line || table->has_labels ? 3 : 4) ||
        (!is_report && (terms < 3 || terms + 1 == lines)))
        return SIGN_NONE;
    double odds = 1;
    for (int64_t line = first; odds > 0 && line < first + lines; line++)
        odds = fmin(odds, STRONG_ODDS) * odds_against_sum(table, is_down, line, start);
    return odds >= (is_report ? SLIGHT_ODDS : FAIR_ODDS * FAIR_ODDS) ? SIGN_CLEAR : SIGN_NONE;
}

static bool fits_kind(const struct table *table, int64_t rows, int64_t cols) {
    const struct matrix_request *request = &table->request;
    if (request->is_items || request->is_square)
        return cols == (request->is_items ? 2 : rows);
    return !request->rows || rows == request->rows || (rows == 1 && cols == request->rows);
}

static bool refuse_part(const struct table *table, enum table_part part, int64_t line, bool is_column) {
    static const char *const doubts[PARTS] = {
        "this row could be data, or a header of numbers or a size line, which --skip-lines also passes over",
        "the first column of numbers could be data, or labels (--columns also leaves those out)",
        "this row could be data, or a row of totals",
        "this line could be a row whose label starts with # or %, or a comment",
        "this empty line could be a missing value, which a scan takes as NaN, or only a gap"};
    const struct text place = table_place(table, line);
    return text_error(&place, "%s; give --keep %s for the first reading, or --drop %s for the second",
                      is_column ? "the last column of numbers could be data, or totals" : doubts[part],
                      part_choices[part], part_choices[part]);
}

// Of the readings that fit, the best leaves out what --drop names, and nothing for a faint sign.
static bool choose_reading(const struct table *table, unsigned *best) {
    enum sign signs[EDGES] = {sign_of_header(table), sign_of_index(table)};
    int best_score = -EDGES - 1;
    unsigned rival = *best = 0;
    for (unsigned reading = 0; reading < 1 << EDGES; reading++) {
        int score =
            fits_kind(table, table->matrix->rows - leaves_out(reading, TOP) - leaves_out(reading, BOTTOM),
                      table->matrix->cols - leaves_out(reading, LEFT) - leaves_out(reading, RIGHT))
                ? 0
                : SIGN_NONE;
        for (enum edge edge = TOP; edge < EDGES && score > -EDGES; edge++) {
            if (!leaves_out(reading, edge))
                continue;
            enum verdict verdict = table->settings->verdicts[part_of[edge]];
            enum sign sign = edge < BOTTOM ? signs[edge] : sign_of_total(table, reading, edge == BOTTOM);
            score += sign == SIGN_NONE || verdict == VERDICT_KEEP ? SIGN_NONE
                     : verdict == VERDICT_DROP                    ? EDGES
                                                                  : sign;
        }
        if (score < best_score || (score == best_score && rival != *best))
            continue;
        *best = score > best_score ? reading : *best;
        rival = reading;
        best_score = score;
    }
    for (enum edge edge = TOP; edge < EDGES; edge++)
        if (leaves_out(*best ^ rival, edge))
            return refuse_part(table, part_of[edge], edge == BOTTOM ? table->last_line : table->first_line,
                               edge == RIGHT);
    return true;
}

static void take_reading(struct table *table, unsigned reading) {
    struct parsed_matrix *matrix = table->matrix;
    int64_t top = leaves_out(reading, TOP), left = leaves_out(reading, LEFT);
    bool is_size = top && counts_rows(table) && !table->request.is_items;
    if (top)
        table_omit(table, is_size ? OMIT_SIZE : OMIT_HEADER, table->first_line);
    if (left)
        table_omit(table, OMIT_LABELS, table->columns[0] + 1);
    if (leaves_out(reading, BOTTOM))
        table_omit(table, OMIT_TOTAL, table->last_line);
    if (leaves_out(reading, RIGHT))
        table_omit(table, OMIT_TOTAL_COLUMN, table->columns[matrix->cols - 1] + 1);
    // A line that is one name short is a header only if the first column is left out.
    bool is_header = table->header_line && (!table->header_shift || table->columns[0] > 0 || left);
    if (table->header_line)
        table_omit(table, is_header ? OMIT_HEADER : OMIT_TITLE, table->header_line);
    matrix->has_header |= is_header || (top && !is_size);
    matrix->rows -= top + leaves_out(reading, BOTTOM);
    matrix->cols -= left + leaves_out(reading, RIGHT);
    for (int64_t i = 0; reading && i < matrix->rows; i++)
        memmove(matrix->store.numbers + i * matrix->cols,
                matrix->store.numbers + (i + top) * table->column_count + left,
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
            return refuse_part(table, part, lines.first, false);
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

// A capacity holds an average item. In a file that is cut short or miscounted, it towers over the weights, or
// the number of items is round, as in the published instances.
static bool may_start_with_capacity(const struct table *table) {
    double count = (double)table->matrix->rows - 1, announced = at(table, 0, 0), capacity = at(table, 0, 1);
    if (!table->request.is_items)
        return table->request.may_be_items && count == 2 && counts_rows(table);
    double weight = 0, heaviest = 0;
    for (int64_t i = 1; i < table->matrix->rows; i++) {
        weight += at(table, i, 1);
        heaviest = fmax(heaviest, at(table, i, 1));
    }
    double margin = announced > 5 * count && fmod(announced, 10) != 0 ? 4 : 1.5; // by how likely that n is
    if (announced > count || (announced > 0 && announced < count && capacity > fmax(2 * heaviest, 9)))
        return table->width == 2 && slice_is_digits(table->model.slices[0]) && !table->header_line &&
               (capacity > fmax(margin * heaviest, 9) || (count >= 10 && capacity * count > weight &&
                                                          (capacity > heaviest || fmod(announced, 50) == 0)));
    if (table->delimiter == DELIMITER_SPACE) // as published; two items may have a line of two flags
        return counts_rows(table) ||
               (count == 3 && announced == 2 && fmax(at(table, 3, 0), at(table, 3, 1)) <= 1);
    return counts_rows(table) && capacity * count > weight;
}

static bool hides_no_capacity(const struct table *table) {
    const struct text top = table_place(table, table->first_line);
    const struct text_settings *settings = table->settings;
    return settings->format == FORMAT_TABLE || settings->skips_lines || settings->columns ||
           table->is_header_sure || table->matrix->cols != 2 || !may_start_with_capacity(table) ||
           text_error(
               &top,
               "this row could be %s, or the number of items and a capacity%s; give --format table for "
               "the first reading, or --format knapsack for the second",
               table->request.is_items ? "an item" : "the size of a matrix",
               at(table, 0, 0) >= (double)table->matrix->rows ? " in a file that is cut short" : "");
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
