// What stands above a table's body: a title, comments, sep=;, a size line and a header.
#include "io/text/table.h"

#include <ctype.h>
#include <string.h>

enum { SAMPLE_LINES = 100 };

bool is_year(double number) {
    return number >= 1800 && number <= 2100;
}

static bool has_digit(struct slice line) {
    while (line.start < line.end && !is_digit(*line.start))
        line.start++;
    return line.start < line.end;
}

static bool next_line(struct text *text, struct slice *line, bool with_comments) {
    return with_comments ? text_next_raw_line(text, line) : text_next_line(text, line);
}

// Excel's line "sep=;" names it. Otherwise the first lines vote, and those like titles count for less.
static enum delimiter find_delimiter(struct text text, char mark, bool with_comments) {
    int votes[DELIMITER_SPACE + 1] = {0};
    bool are_spaced = false; // any two numbers, so that tabs only align
    struct slice line, words[2];
    for (int i = 0; i < SAMPLE_LINES && next_line(&text, &line, with_comments); i++) {
        enum delimiter delimiter = delimiter_of(line, mark);
        if (slice_length(line) == 5 && strncasecmp(line.start, "sep=", 4) == 0)
            return delimiter;
        bool is_spaced = delimiter == DELIMITER_SPACE;
        votes[delimiter] += has_digit(line) && !(is_spaced && isalpha((unsigned char)*line.start)) ? 3 : 1;
        are_spaced |= is_spaced && slice_split(line, words, 2) > 1 && cell_class(words[0]) == CELL_NUMBER &&
                      cell_class(words[1]) == CELL_NUMBER;
    }
    enum delimiter best = DELIMITER_COMMA;
    for (enum delimiter other = best; other <= DELIMITER_SPACE; other++)
        best = votes[other] > votes[best] ? other : best;
    return best == DELIMITER_TAB && are_spaced ? DELIMITER_SPACE : best;
}

// The last row with a number among the first lines, or else with a broken one. It may stay empty.
static bool find_model(struct table *table, bool with_comments) {
    struct text text = *table->text;
    const struct text_settings *settings = table->settings;
    const struct cells *row = &table->row;
    table->delimiter = settings->delimiter ? settings->delimiter
                                           : find_delimiter(text, decimal_mark(settings), with_comments);
    struct slice line, model = slice_of("");
    bool is_found = false;
    int64_t text_line = 0, text_width = 0;
    for (int64_t i = 0; (i < SAMPLE_LINES || !is_found) && next_line(&text, &line, with_comments); i++) {
        if (!cells_split(&table->row, &text, line, table->delimiter))
            return false;
        if (cells_have(row, CELL_NUMBER)) {
            model = line;
            is_found = true;
            table->last_text_line = text_width == row->filled ? text_line : 0;
        } else if (cells_have(row, CELL_BROKEN)) {
            model = is_found ? model : line;
        } else if (cells_have(row, CELL_TEXT) && !cells_have(row, CELL_MISSING)) {
            text_line = text.line;
            text_width = row->filled;
        }
    }
    return cells_split(&table->model, &text, model, table->delimiter);
}

// A label such as 3M looks like a broken number.
static bool is_label(struct slice cell) {
    return cell_class(cell) >= CELL_TEXT;
}

// "#1,2" is a row put out of use, and between spaces "# run 4" is a remark.
bool table_comment_could_be_row(const struct table *table) {
    const struct cells *row = &table->row, *model = &table->model;
    struct slice label = row->slices[0];
    if (!is_label(cell_at(model, 0)) || row->count < model->filled || row->filled > model->count ||
        (table->delimiter == DELIMITER_SPACE && slice_length(label) == 1))
        return false;
    for (int64_t i = 1; i < model->filled; i++)
        if (cell_class(model->slices[i]) == CELL_NUMBER && cell_class(cell_at(row, i)) == CELL_TEXT)
            return false;
    return cells_have(row, CELL_NUMBER);
}

// A line's cells, compared with the model's.
struct profile {
    int64_t of[CELL_CLASSES];
    int64_t names;     // texts where the model has no label
    bool starts_named; // its first cell is such
    bool counts;       // its numbers go up by 1 from 0 or 1, or are rising years
    double first;      // of them
};

static struct profile profile_of(const struct cells *row, const struct cells *model) {
    struct profile profile = {.counts = true};
    double last = 0;
    for (int64_t i = 0; i < row->filled; i++) {
        enum cell_class class = cell_class(row->slices[i]);
        bool is_name = class == CELL_TEXT && !is_label(cell_at(model, i));
        profile.names += is_name;
        profile.starts_named |= is_name && i == 0;
        struct numeral numeral;
        if (class == CELL_NUMBER) {
            profile.counts &= numeral_scan(row->slices[i], '.', &numeral) && slice_is_digits(row->slices[i]);
            double number = (double)numeral.magnitude;
            if (profile.of[class] == 0)
                profile.first = number;
            else
                profile.counts &= number == last + 1 || (is_year(number) && number > last && is_year(last));
            last = number;
        }
        profile.of[class]++;
    }
    profile.counts &=
        profile.of[CELL_NUMBER] > (profile.first == 1) && (profile.first <= 1 || is_year(profile.first));
    return profile;
}

bool table_row_is_numbering(const struct table *table) {
    struct profile profile = profile_of(&table->row, &table->model);
    return profile.counts && profile.first != 1 && table->row.filled == table->model.filled;
}

// A title may start with a digit, as "3x3 matrix" does.
static bool has_word(struct slice cell) {
    while (cell.start < cell.end)
        if (slice_length(take_letters(&cell)) > 2)
            return true;
    return false;
}

static bool is_quoted(struct slice cell, const struct text *text) {
    return slice_length(cell) > 0 && cell.end < text->rest.end && *cell.end == '"';
}

enum head_line { LINE_OF_BODY, LINE_OF_TEXT, LINE_OF_UNITS, LINE_OF_SIZE };

// Under a full header, a line with a label is a row, however bad its values, unless it shows units.
static enum head_line classify_words(const struct table *table, struct profile profile) {
    const struct cells *row = &table->row, *model = &table->model;
    bool is_under_header =
        table->is_header_sure && table->header.filled + table->header_shift == model->filled;
    int64_t first = 0;
    while (first < model->filled && slice_length(model->slices[first]) == 0)
        first++;
    struct slice label = cell_at(row, first), last = row->slices[row->filled - 1];
    bool lacks_label = slice_length(label) == 0 && slice_length(table_name(table, first)) > 0;
    if (is_under_header && ((lacks_label && (profile.names || slice_is_among(last, "-"))) ||
                            slice_is_among(label, "unit units -") || is_bracketed(last)))
        return LINE_OF_UNITS;
    bool is_header_open =
        !table->is_header_wanted && (!is_under_header || table->delimiter == DELIMITER_SPACE);
    bool may_head = profile.names && (is_header_open || table_wants_names(table, row));
    if (table->is_header_sure && is_label(label) && is_label(cell_at(model, first)) && !may_head)
        return LINE_OF_BODY;
    bool is_lone = row->filled == 1 && model->filled > 1 && has_word(row->slices[0]);
    return profile.names || is_lone || profile.of[CELL_TEXT] + profile.of[CELL_EMPTY] == row->filled
               ? LINE_OF_TEXT
               : LINE_OF_BODY;
}

// A line that counts is a header if it cannot be a row: it is one cell short, or a cell is of another class.
static bool is_header_of_numbers(const struct table *table, struct profile profile) {
    const struct cells *row = &table->row, *model = &table->model;
    struct slice corner = row->slices[0], below = cell_at(model, 0);
    if (!profile.counts || row->filled != model->filled)
        return profile.counts && profile.first == 0 && row->count == model->filled - 1 &&
               profile.of[CELL_NUMBER] == row->count;
    bool may_be_missing = table_takes_missing(table) && profile.first == 1 &&
                          cell_class(below) == CELL_NUMBER && !is_quoted(below, table->text);
    if (slice_length(corner) == 0 && slice_length(below) > 0 && !may_be_missing)
        return true;
    if (profile.names)
        return profile.first != 1 || !has_digit(corner); // not "about 5,1,2"
    return slice_is_among(corner, "0") &&
           (cell_class(below) == CELL_TEXT || slice_is_among(below, "true false"));
}

static enum head_line classify_line(const struct table *table) {
    const struct cells *row = &table->row, *model = &table->model;
    struct profile profile = profile_of(row, model);
    int64_t numbers = profile.of[CELL_NUMBER];
    if (row->filled == 0) // "" is a missing value
        return LINE_OF_BODY;
    if (numbers == 0)
        return classify_words(table, profile);
    bool is_other_width = row->filled != model->filled;
    bool is_unlike = profile.names || (is_other_width && cell_class(row->slices[0]) == CELL_TEXT);
    if (is_unlike && table->text->line < table->last_text_line) // as "Samples,100" above a header
        return LINE_OF_TEXT;
    if (table->is_header_sure)
        return LINE_OF_BODY;
    if (is_header_of_numbers(table, profile) ||
        (profile.names && is_other_width && (profile.starts_named || numbers < table->model_numbers)))
        return LINE_OF_TEXT;
    bool is_short = (table_takes_missing(table) ? row->count : row->filled) < model->filled;
    return is_short && row->filled <= 2 && numbers == row->filled && slice_length(table->size_line) == 0
               ? LINE_OF_SIZE
               : LINE_OF_BODY;
}

// How good a header a line would be. Later lines win ties.
enum { RANK_NONE, RANK_POSSIBLE, RANK_SURE, RANK_WANTED };

static bool consider_header(struct table *table, struct slice line, enum delimiter delimiter, bool is_plain,
                            int *best) {
    struct cells *names = &table->ahead;
    const struct cells *model = &table->model;
    if (!cells_split(names, table->text, line, delimiter))
        return false;
    struct profile profile = profile_of(names, model);
    bool is_full =
        names->filled == model->filled || (delimiter != DELIMITER_SPACE && profile.of[CELL_TEXT] > 1 &&
                                           names->count >= model->filled && names->filled <= model->count);
    bool is_short = !is_full && names->filled == model->filled - 1 && names->count < model->count;
    if (names->filled == 0 || !(is_full || is_short) || (profile.of[CELL_NUMBER] && !profile.counts))
        return true;
    bool has_labels = is_label(model->slices[0]) || is_quoted(model->slices[0], table->text);
    bool is_sure = is_plain && (is_full || has_labels || profile.counts);
    int rank = table_wants_names(table, names) ? RANK_WANTED : is_sure ? RANK_SURE : RANK_POSSIBLE;
    if (rank < *best || (rank == RANK_POSSIBLE && (table->request.is_items || (is_short && !is_plain))))
        return true;
    struct cells former = table->header;
    table->header = *names;
    *names = former;
    table->header_line = table->text->line;
    table->header_shift = is_short;
    table->is_header_sure = is_sure;
    table->is_header_indented = is_blank(*line.start);
    table->is_header_wanted = rank == RANK_WANTED;
    *best = rank;
    return true;
}

// NumPy writes a header as a comment, and with any delimiter.
static bool read_text_line(struct table *table, struct slice line, bool is_comment, int *best) {
    if (!is_comment && !table_quotes_close(table))
        return false;
    if (*best == RANK_POSSIBLE) { // that counts only just above the body
        *best = RANK_NONE;
        table->header_line = table->header.count = table->header.filled = table->header_shift = 0;
    }
    if (is_comment)
        line.start = slice_trim(line).start + 1;
    if (has_weight_before_value(line))
        table->names_line = table->text->line;
    enum delimiter own = delimiter_of(line, '.');
    bool has_own = own != table->delimiter &&
                   (own != DELIMITER_SPACE || table->request.is_items || table->settings->columns);
    return (!has_own || consider_header(table, line, own, false, best)) &&
           consider_header(table, line, table->delimiter, !is_comment, best);
}

// Leaves `table->body` after the last line of the head.
static bool find_body(struct table *table) {
    int best = RANK_NONE;
    table->body = *table->text;
    for (struct slice line; text_next_raw_line(table->text, &line);) {
        if (!cells_split(&table->row, table->text, line, table->delimiter))
            return false;
        if (slice_length(slice_trim(line)) == 0 || (table->row.filled == 0 && table->row.count > 1))
            continue;
        bool is_comment = slice_is_comment(line);
        enum head_line class = !is_comment                         ? classify_line(table)
                               : table_comment_could_be_row(table) ? LINE_OF_BODY
                                                                   : LINE_OF_TEXT;
        if (class == LINE_OF_BODY)
            return true;
        if (class == LINE_OF_SIZE) {
            table->size_place = *table->text;
            table->size_line = line;
        } else if (class == LINE_OF_TEXT && !read_text_line(table, line, is_comment, &best)) {
            return false;
        }
        table->body = *table->text;
    }
    return text_error(table->text, "the file ends without a row of numbers");
}

// A header of numbers that --skip-lines passes over still makes the columns series.
static bool skip_lines(struct table *table) {
    struct slice line = slice_of("");
    while (table->text->line < table->settings->skipped_lines && text_next_raw_line(table->text, &line))
        table_omit(table, OMIT_SKIPPED, table->text->line);
    if (!find_model(table, false) || (table->model.filled == 0 && !find_model(table, true)) ||
        !cells_split(&table->row, table->text, line, table->delimiter))
        return false;
    table->model_numbers = profile_of(&table->model, &table->model).of[CELL_NUMBER];
    table->quotes_first_alone = is_quoted(cell_at(&table->model, 0), table->text) &&
                                !is_quoted(cell_at(&table->model, table->model.filled - 1), table->text);
    table->matrix->has_header =
        table->row.filled == table->model.filled && profile_of(&table->row, &table->model).counts;
    return true;
}

bool table_read_head(struct table *table) {
    if (!skip_lines(table))
        return false;
    struct text top = *table->text;
    if (!find_body(table))
        return false;
    int64_t number = top.line;
    for (struct slice line; top.line < table->body.line && text_next_raw_line(&top, &line);) {
        if (!cells_split(&table->row, &top, line, table->delimiter))
            return false;
        enum omission why = top.line == table->size_place.line                     ? OMIT_SIZE
                            : table->row.filled == 0                               ? OMIT_BLANK
                            : slice_is_comment(line)                               ? OMIT_COMMENT
                            : table->header_line && top.line >= table->header_line ? OMIT_HEADER
                                                                                   : OMIT_TITLE;
        while (number < top.line) // a cell may span lines
            if (++number != table->header_line)
                table_omit(table, why, number);
    }
    *table->text = table->body;
    return true;
}
