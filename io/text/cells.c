#include "io/text/formats.h"

#include "io/text/numbers.h"

#include <ctype.h>
#include <string.h>

// Whether these blanks, with nothing else, stand between two numbers.
static bool parts_numbers(struct slice line, struct slice blanks) {
    return blanks.start > line.start && blanks.end < line.end && strchr("0123456789.\"", blanks.start[-1]) &&
           strchr("0123456789.+-\"", *blanks.end);
}

enum delimiter delimiter_of(struct slice line, struct slice first_line, char decimal_mark) {
    bool has_semicolon = false, has_comma = false, is_quoted = false;
    bool is_parted_by_tab = false, is_parted_by_space = false;
    for (const char *at = line.start; at < line.end;) {
        struct slice blanks = {at, at};
        while (blanks.end < line.end && is_blank(*blanks.end))
            blanks.end++;
        is_quoted ^= *at == '"';
        has_semicolon |= !is_quoted && *at == ';';
        has_comma |= !is_quoted && *at == ',';
        if (!is_quoted && blanks.end > at && parts_numbers(line, blanks))
            *(slice_has(blanks, '\t') ? &is_parted_by_tab : &is_parted_by_space) = true;
        at = blanks.end > at ? blanks.end : at + 1;
    }
    if (has_semicolon && slice_has(first_line, ';'))
        return DELIMITER_SEMICOLON;
    if (has_comma && decimal_mark != ',' && !is_parted_by_tab && !is_parted_by_space)
        return DELIMITER_COMMA;
    bool has_tabs = slice_has(line, '\t') && slice_has(first_line, '\t');
    return has_tabs && !is_parted_by_space ? DELIMITER_TAB : DELIMITER_SPACE;
}

static bool ends_cell(char letter, enum delimiter delimiter) {
    static const char letters[] = {
        [DELIMITER_COMMA] = ',', [DELIMITER_SEMICOLON] = ';', [DELIMITER_TAB] = '\t'};
    return delimiter == DELIMITER_SPACE ? is_blank(letter) : letter == letters[delimiter];
}

static struct slice unquoted(struct slice cell) {
    cell = slice_trim(cell);
    bool has_quotes = slice_length(cell) >= 2 && *cell.start == '"' && cell.end[-1] == '"';
    return has_quotes ? slice_trim((struct slice){cell.start + 1, cell.end - 1}) : cell;
}

bool cells_split(struct cells *cells, const struct text *text, struct slice line, enum delimiter delimiter) {
    cells->count = cells->filled = 0;
    for (const char *at = line.start;; at++) {
        while (delimiter == DELIMITER_SPACE && at < line.end && is_blank(*at))
            at++;
        struct slice cell = {at, line.end};
        struct slice ahead = slice_trim(cell);
        bool may_quote = ahead.start < ahead.end && *ahead.start == '"';
        bool is_quoted = false;
        for (; at < line.end && (is_quoted || !ends_cell(*at, delimiter)); at++)
            is_quoted ^= may_quote && *at == '"';
        if (is_quoted)
            return text_error(text, "the quote that opens %s is not closed on its line",
                              slice_quote(cell).text);
        if (!text_reserve(text, &cells->slices, &cells->room, cells->count + 1, sizeof cell))
            return false;
        cell = unquoted((struct slice){cell.start, at});
        cells->slices[cells->count++] = cell;
        if (cell.start < cell.end)
            cells->filled = cells->count;
        if (at == line.end)
            return true;
    }
}

// From the first cell to the last, if nothing but single delimiters lie between them.
static struct slice joined(const struct cells *cells) {
    for (int64_t i = 1; i < cells->count; i++)
        if (cells->slices[i].start != cells->slices[i - 1].end + 1)
            return slice_of("");
    return (struct slice){cells->slices[0].start, cells->slices[cells->count - 1].end};
}

bool could_be_grouped(const struct cells *cells) {
    struct slice rest = joined(cells);
    rest.start += rest.start < rest.end && *rest.start == '-';
    for (int64_t i = 0; i < cells->count; i++) {
        const char *start = rest.start;
        while (rest.start < rest.end && is_digit(*rest.start))
            rest.start++;
        int64_t digits = rest.start - start;
        if (i > 0 ? digits != 3 : digits < 1 || digits > 3 || *start == '0')
            return false;
        if (i + 1 < cells->count && rest.start++ != cells->slices[i].end)
            return false;
    }
    return rest.start == rest.end || *rest.start == '.';
}

bool could_be_decimal(const struct cells *cells) {
    struct numeral numeral;
    return numeral_scan(joined(cells), ',', &numeral);
}

// A mistyped or missing number is no name, or the first row would be lost as a header.
bool cell_is_name(struct slice cell) {
    if (slice_is_among(cell, "nan +nan -nan inf +inf -inf infinity +infinity -infinity na n/a #n/a null none "
                             "true false - ?") ||
        (slice_length(cell) > 1 && *cell.start == '#'))
        return false;
    const char *at = cell.start;
    while (at < cell.end && !is_digit(*at) && !isalpha((unsigned char)*at))
        at++;
    return at == cell.end || !is_digit(*at);
}
