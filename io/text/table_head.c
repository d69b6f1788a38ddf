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

// "#1,2" is a row put out of use, and between spaces "# run 4" is a remark.
bool table_comment_could_be_row(const struct table *table) {
    const struct cells *row = &table->row, *model = &table->model;
    struct slice label = row->slices[0];
    if (cell_class(cell_at(model, 0)) != CELL_TEXT || row->count < model->filled ||
        row->filled > model->count || (table->delimiter == DELIMITER_SPACE && slice_length(label) == 1))
        return false;
    for (int64_t i = 1; i < model->filled; i++)
        if (cell_class(model->slices[i]) == CELL_NUMBER && cell_class(cell_at(row, i)) == CELL_TEXT)
            return false;
    return cells_have(row, CELL_NUMBER);
}

// A line's cells, compared with the model's.
struct profile {
    int64_t of[CELL_CLASSES];
    int64_t names;      // texts where the model has none
    bool starts_named;  // its first cell is such
    bool counts;        // its numbers go up by 1
    int64_t count_from; // the first of them
};

static struct profile profile_of(const struct cells *row, const struct cells *model) {
    struct profile profile = {.counts = true};
    for (int64_t i = 0; i < row->filled; i++) {
        enum cell_class class = cell_class(row->slices[i]);
        bool is_name = class == CELL_TEXT && cell_class(cell_at(model, i)) != CELL_TEXT;
        profile.names += is_name;
        profile.starts_named |= is_name && i == 0;
        struct numeral numeral;
        if (class == CELL_NUMBER) {
            profile.counts &= numeral_scan(row->slices[i], '.', &numeral) &&
                              slice_is_digits(row->slices[i]) && slice_length(row->slices[i]) < 10;
            if (profile.counts && profile.of[class] == 0)
                profile.count_from = (int64_t)numeral.magnitude;
            profile.counts =
                profile.counts && (int64_t)numeral.magnitude == profile.count_from + profile.of[class];
        }
        profile.of[class]++;
    }
    int64_t numbers = profile.of[CELL_NUMBER];
    profile.counts &= numbers > 0 && (profile.count_from == 0 || is_year((double)profile.count_from) ||
                                      (profile.count_from == 1 && numbers > 1));
    return profile;
}

bool table_row_is_numbering(const struct table *table) {
    struct profile profile = profile_of(&table->row, &table->model);
    return profile.counts && profile.count_from != 1 && table->row.filled == table->model.filled;
}

// A title may start with a digit, as "3x3 matrix" does.
static bool has_word(struct slice cell) {
    while (cell.start < cell.end)
        if (slice_length(take_letters(&cell)) > 2)
            return true;
    return false;
}

// Between spaces, pandas' empty corner is only an indent.
static bool is_indented_count(const struct table *table, struct slice line) {
    struct profile profile = profile_of(&table->row, &table->model);
    return table->delimiter == DELIMITER_SPACE && is_blank(*line.start) && profile.counts &&
           profile.count_from == 0 && table->row.filled == table->model.filled - 1;
}

static bool is_quoted(struct slice cell, const struct text *text) {
    return slice_length(cell) > 0 && cell.end < text->rest.end && *cell.end == '"';
}

enum head_line { LINE_OF_BODY, LINE_OF_TEXT, LINE_OF_SIZE };

static enum head_line classify_line(const struct table *table, struct slice line) {
    const struct cells *row = &table->row, *model = &table->model;
    struct profile profile = profile_of(row, model);
    int64_t numbers = profile.of[CELL_NUMBER];
    bool is_under_header = table->is_header_sure;
    if (row->filled == 0) // "" is a missing value
        return LINE_OF_BODY;
    if (numbers == 0) {
        bool has_label = cell_class(row->slices[0]) == CELL_TEXT && !profile.starts_named;
        bool is_past_names = table->is_header_wanted && !table_wants_names(table, row);
        if (is_under_header && has_label && (profile.names == 0 || is_past_names))
            return LINE_OF_BODY;
        bool is_lone =
            row->filled == 1 && model->filled > 1 && profile.of[CELL_BROKEN] && has_word(row->slices[0]);
        return profile.names || is_lone || profile.of[CELL_TEXT] + profile.of[CELL_EMPTY] == row->filled
                   ? LINE_OF_TEXT
                   : LINE_OF_BODY;
    }
    bool is_unlike =
        profile.names || (row->filled != model->filled && cell_class(row->slices[0]) == CELL_TEXT);
    if (is_unlike && table->text->line < table->last_text_line) // as "Samples,100" above a header
        return LINE_OF_TEXT;
    if (is_under_header)
        return LINE_OF_BODY;
    bool is_named =
        profile.names && (profile.count_from != 1 || !has_digit(row->slices[0])); // not "about 5,1,2"
    enum cell_class below = cell_class(cell_at(model, 0));
    bool may_be_missing = table_takes_missing(table) && profile.count_from == 1 && below == CELL_NUMBER &&
                          !is_quoted(model->slices[0], table->text);
    bool has_corner = slice_length(row->slices[0]) == 0 && below != CELL_EMPTY && !may_be_missing;
    if (profile.counts && row->filled == model->filled && (has_corner || is_named))
        return LINE_OF_TEXT;
    bool heads_labels =
        below == CELL_TEXT && slice_equals(row->slices[0], slice_of("0")) && table_row_is_numbering(table);
    if (heads_labels || is_indented_count(table, line))
        return LINE_OF_TEXT;
    if (profile.names && row->filled != model->filled &&
        (profile.starts_named || numbers < table->model_numbers))
        return LINE_OF_TEXT;
    bool is_short = (table_takes_missing(table) ? row->count : row->filled) < model->filled;
    return is_short && row->filled <= 2 && numbers == row->filled && slice_length(table->size_line) == 0
               ? LINE_OF_SIZE
               : LINE_OF_BODY;
}

// How good a header a line would be. Later lines win ties.
enum { RANK_NONE, RANK_POSSIBLE, RANK_SURE, RANK_WANTED };

struct candidate {
    struct slice line;
    enum delimiter delimiter;
};

static bool consider_header(struct table *table, struct candidate candidate, bool is_plain, int *best) {
    struct cells *names = &table->ahead;
    const struct cells *model = &table->model;
    if (!cells_split(names, table->text, candidate.line, candidate.delimiter))
        return false;
    struct profile profile = profile_of(names, model);
    bool is_full = names->filled == model->filled ||
                   (candidate.delimiter != DELIMITER_SPACE && profile.of[CELL_TEXT] > 1 &&
                    names->count >= model->filled && names->filled <= model->count);
    bool is_short = !is_full && names->filled == model->filled - 1 && names->count < model->count;
    if (names->filled == 0 || !(is_full || is_short) || (profile.of[CELL_NUMBER] && !profile.counts))
        return true;
    bool has_labels = cell_class(model->slices[0]) == CELL_TEXT || is_quoted(model->slices[0], table->text);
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
    table->is_header_wanted = rank == RANK_WANTED;
    *best = rank;
    return true;
}

// NumPy writes a header as a comment, and with any delimiter.
static bool read_text_line(struct table *table, struct slice line, bool is_comment, int *best) {
    if (!is_comment && table->row.has_open_quote)
        return text_error(table->text, "a quote is not closed on its line; --skip-lines passes over a title");
    if (*best == RANK_POSSIBLE) { // that counts only just above the body
        *best = RANK_NONE;
        table->header_line = table->header.count = table->header.filled = table->header_shift = 0;
    }
    if (is_comment)
        line.start = slice_trim(line).start + 1;
    if (has_weight_before_value(line))
        table->names_line = table->text->line;
    struct candidate own = {.line = line, .delimiter = delimiter_of(line, '.')};
    struct candidate usual = {.line = line, .delimiter = table->delimiter};
    bool has_own = own.delimiter != usual.delimiter &&
                   (own.delimiter != DELIMITER_SPACE || table->request.is_items || table->settings->columns);
    return (!has_own || consider_header(table, own, false, best)) &&
           consider_header(table, usual, !is_comment, best);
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
        enum head_line class = !is_comment                         ? classify_line(table, line)
                               : table_comment_could_be_row(table) ? LINE_OF_BODY
                                                                   : LINE_OF_TEXT;
        if (class == LINE_OF_BODY)
            return true;
        if (class == LINE_OF_SIZE) {
            table->size_place = *table->text;
            table->size_line = line;
        } else if (!read_text_line(table, line, is_comment, &best)) {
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
    for (int64_t i = 0; i < table->model.filled; i++)
        table->model_numbers += cell_class(table->model.slices[i]) == CELL_NUMBER;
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
    for (struct slice line; top.line < table->body.line && text_next_raw_line(&top, &line);) {
        if (!cells_split(&table->row, &top, line, table->delimiter))
            return false;
        if (top.line != table->header_line)
            table_omit(table,
                       top.line == table->size_place.line ? OMIT_SIZE
                       : table->row.filled == 0           ? OMIT_BLANK
                       : slice_is_comment(line)           ? OMIT_COMMENT
                                                          : OMIT_TITLE,
                       top.line);
    }
    *table->text = table->body;
    return true;
}
