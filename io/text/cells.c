#include "io/text/cells.h"

#include "io/text/numbers.h"

#include <ctype.h>
#include <string.h>

// Whether the blanks from `blanks` to the start of `rest` stand between two numbers.
static bool parts_numbers(const char *blanks, struct slice rest) {
    struct slice word = slice_take_word(&rest);
    for (const char *at = word.start; at < word.end; at++)
        if (!strchr("0123456789.,+-eEdD\"", *at))
            return false;
    return strchr("0123456789.\"", blanks[-1]) && strchr("0123456789.+-\"", *word.start);
}

enum delimiter delimiter_of(struct slice line, char decimal_mark) {
    bool has_comma = false, has_tab = slice_has(line, '\t'), is_quoted = false;
    bool is_parted_by_tab = false, is_parted_by_space = false;
    line = slice_trim(line);
    for (const char *at = line.start; at < line.end;) {
        struct slice blanks = {at, at};
        while (is_blank(*blanks.end))
            blanks.end++;
        is_quoted ^= *at == '"' && (is_quoted || at == line.start || strchr(",; \t\"", at[-1]));
        if (!is_quoted && *at == ';')
            return DELIMITER_SEMICOLON;
        has_comma |= !is_quoted && *at == ',';
        if (!is_quoted && slice_has(blanks, '\t'))
            is_parted_by_tab |= at[-1] != ',' && *blanks.end != ',';
        else if (!is_quoted && blanks.end > at)
            is_parted_by_space |= parts_numbers(at, (struct slice){blanks.end, line.end});
        at = blanks.end > at ? blanks.end : at + 1;
    }
    if (has_comma && decimal_mark != ',' && !is_parted_by_tab && !is_parted_by_space)
        return DELIMITER_COMMA;
    return has_tab && !is_parted_by_space ? DELIMITER_TAB : DELIMITER_SPACE;
}

static bool ends_cell(const char *at, const char *end, enum delimiter delimiter) {
    static const char letters[] = {
        [DELIMITER_COMMA] = ',', [DELIMITER_SEMICOLON] = ';', [DELIMITER_TAB] = '\t'};
    if (delimiter != DELIMITER_SPACE)
        return *at == letters[delimiter];
    // A unit belongs to its name, as in "Weight (kg)".
    return is_blank(*at) &&
           !(at + 1 < end && (at[1] == '(' || at[1] == '[') && isalpha((unsigned char)at[-1]));
}

static struct slice unquoted(struct slice cell) {
    cell = slice_trim(cell);
    bool has_quotes = slice_length(cell) >= 2 && *cell.start == '"' && cell.end[-1] == '"';
    return has_quotes ? slice_trim((struct slice){cell.start + 1, cell.end - 1}) : cell;
}

bool cells_split(struct cells *cells, const struct text *text, struct slice line, enum delimiter delimiter) {
    cells->count = cells->filled = 0;
    if (delimiter == DELIMITER_SPACE)
        line = slice_trim(line);
    for (const char *at = line.start;; at++) {
        const char *start = at;
        while (at < line.end && is_blank(*at) && (*at == ' ' || delimiter != DELIMITER_TAB))
            at++;
        bool may_quote = at < line.end && *at == '"';
        bool is_quoted = false;
        for (; at < line.end && (is_quoted || !ends_cell(at, line.end, delimiter)); at++)
            is_quoted ^= may_quote && *at == '"';
        struct slice cell = unquoted((struct slice){start, at});
        if (!text_reserve(text, &cells->slices, &cells->room, cells->count + 1, sizeof cell))
            return false;
        cells->slices[cells->count++] = cell;
        if (cell.start < cell.end)
            cells->filled = cells->count;
        cells->has_open_quote = is_quoted;
        if (at == line.end)
            return true;
    }
}

struct slice take_letters(struct slice *rest) {
    while (rest->start < rest->end && !isalpha((unsigned char)*rest->start))
        rest->start++;
    const char *start = rest->start;
    while (rest->start < rest->end && isalpha((unsigned char)*rest->start))
        rest->start++;
    return (struct slice){start, rest->start};
}

// Of a cell that starts with a digit: 2024-01, 2024Q1, 1/2/24, 1.2.2024, 12:30, 1 May or 5-9, but not 1/2.
static bool is_period(struct slice cell) {
    int64_t year = 0, dashes = 0, points = 0;
    while (year < slice_length(cell) && is_digit(cell.start[year]))
        year++;
    for (const char *at = cell.start; at < cell.end; at++) {
        dashes += *at == '-' || *at == '/';
        points += *at == '.';
    }
    struct slice rest = cell, month = take_letters(&rest);
    month.end = slice_length(month) > 3 ? month.start + 3 : month.end;
    return dashes == 2 || slice_has(cell, ':') || (points == 2 && !is_grouped(cell, '.')) ||
           (slice_length(cell) > year + 1 && slice_length(cell) < year + 4 + slice_has(cell, 'W') &&
            strchr(year == 4 ? "-/QW" : "-", cell.start[year])) ||
           slice_is_among(month, "jan feb mar apr may jun jul aug sep oct nov dec");
}

// Also the full-width and Arabic ones.
static bool starts_with_digit(struct slice rest) {
    const unsigned char *at = (const unsigned char *)rest.start;
    return is_digit(*rest.start) ||
           (slice_length(rest) > 1 && at[0] == 0xD9 && at[1] >= 0xA0 && at[1] <= 0xA9) ||
           (slice_length(rest) > 2 && at[0] == 0xEF && at[1] == 0xBC && at[2] >= 0x90 && at[2] <= 0x99);
}

// But not (5), which accountants write for -5, nor (2+3j), which Python writes for a complex number.
bool is_bracketed(struct slice cell) {
    if (slice_length(cell) <= 2 || !strchr("([", *cell.start) || !strchr(")]", cell.end[-1]))
        return false;
    bool ends_in_number = is_digit(cell.end[-2]) || (cell.end[-2] == 'j' && is_digit(cell.end[-3]));
    return !(*cell.start == '(' && ends_in_number && cell.end[-1] == ')');
}

enum cell_class cell_class(struct slice cell) {
    struct numeral numeral;
    if (slice_length(cell) == 0)
        return CELL_EMPTY;
    if (numeral_scan(cell, '.', &numeral) || numeral_scan(cell, ',', &numeral) ||
        slice_is_among(cell, "true false"))
        return CELL_NUMBER;
    if (slice_is_among(cell, "na n/a #n/a <na> null none"))
        return CELL_MISSING;
    if (slice_is_among(cell, "- ? #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL!"))
        return CELL_BROKEN;
    if (is_bracketed(cell))
        return CELL_TEXT;
    struct slice whole = cell; // of which the first line decides
    for (cell.end = cell.start + 1; cell.end < whole.end && *cell.end != '\n' && *cell.end != '\r';)
        cell.end++;
    if (*cell.start == '\n' || *cell.start == '\r')
        return CELL_BROKEN;
    // A sign or a currency's symbol is short; a word in another script is longer.
    struct slice rest = cell;
    while (rest.start < rest.end && !starts_with_digit(rest) && !isalpha((unsigned char)*rest.start))
        rest.start++;
    bool is_numeric = rest.start < rest.end && starts_with_digit(rest) && rest.start - cell.start < 6;
    return is_numeric && *cell.start != '#' && !(is_digit(*cell.start) && is_period(cell)) ? CELL_BROKEN
                                                                                           : CELL_TEXT;
}

bool cells_have(const struct cells *cells, enum cell_class class) {
    for (int64_t i = 0; i < cells->filled; i++)
        if (cell_class(cells->slices[i]) == class)
            return true;
    return false;
}

bool is_grouped(struct slice word, char mark) {
    const char *at = word.start + (word.start < word.end && *word.start == '-');
    for (int64_t group = 0;; group++, at++) {
        const char *start = at;
        while (at < word.end && is_digit(*at))
            at++;
        if (group > 0 ? at - start != 3 : at == start || at - start > 3 || *start == '0')
            return false;
        if (at == word.end || *at != mark)
            return group > 0 && (at == word.end || *at == '.' || *at == ',');
    }
}
