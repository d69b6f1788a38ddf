// Rows of bits, such as 0110011. They look like a column of numbers, so they are taken unasked only modulo 2.
#include "io/text/formats.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_row_of_bits(struct slice line) {
    line = slice_trim(line);
    for (const char *at = line.start; at < line.end; at++)
        if (*at != '0' && *at != '1')
            return false;
    return slice_length(line) > 1;
}

struct survey {
    int64_t lines, rows; // `rows` of them are bits alone
    struct slice first;  // of those
    int64_t first_line;
    bool is_ragged, is_padded; // whether their lengths differ, and whether one starts with 0
};

// Passes over the skipped lines, and over a line "rows columns" that is true.
static struct survey survey_rows(struct text *text, const struct text_settings *settings) {
    struct slice line, words[2];
    while (text->line < settings->skipped_lines && text_next_raw_line(text, &line))
        ;
    struct survey survey = {0};
    for (struct text ahead = *text; text_next_line(&ahead, &line); survey.lines++) {
        if (!is_row_of_bits(line))
            continue;
        line = slice_trim(line);
        if (survey.rows++ == 0) {
            survey.first = line;
            survey.first_line = ahead.line;
        }
        survey.is_ragged |= slice_length(line) != slice_length(survey.first);
        survey.is_padded |= *line.start == '0';
    }
    struct text below = *text;
    if (survey.rows > 0 && text_next_line(&below, &line) && slice_split(line, words, 2) == 2 &&
        slice_equals(words[0], slice_of(strbuf_format("%" PRId64, survey.lines - 1).text)) &&
        slice_equals(words[1], slice_of(strbuf_format("%" PRId64, slice_length(survey.first)).text))) {
        *text = below;
        survey.lines--;
    }
    return survey;
}

// Modulo 2 a few other lines are faults to report, and no reason to read the rest as numbers.
bool is_bits(struct text text, const struct text_settings *settings) {
    struct survey survey = survey_rows(&text, settings);
    return settings->has_modulus_2 ? 2 * survey.rows > survey.lines
                                   : survey.rows == survey.lines && survey.is_padded && !survey.is_ragged;
}

static bool refuse_both(const struct text *text, const struct text_settings *settings, const char *what) {
    return text_error(text, "%s could be bits or a decimal number; give %s bits or %s table", what,
                      format_flag(settings), format_flag(settings));
}

static bool read_row(const struct text *text, const struct text_settings *settings, struct slice line,
                     struct parsed_matrix *matrix) {
    struct numeral bits[2];
    numeral_scan(slice_of("0"), '.', &bits[0]);
    numeral_scan(slice_of("1"), '.', &bits[1]);
    int64_t first = matrix->store.count;
    const char *at = line.start;
    for (; at < line.end && (*at == '0' || *at == '1' || is_blank(*at)); at++)
        if (!is_blank(*at) && !number_store_add(&matrix->store, text, &bits[*at - '0']))
            return false;
    int64_t count = matrix->store.count - first;
    if (matrix->rows++ == 0)
        matrix->cols = count;
    if (at == line.end && count == matrix->cols)
        return true;
    struct strbuf fault = at < line.end
                              ? strbuf_format("is not a row of bits (--skip-lines passes over a title)")
                              : strbuf_format("has %s, but the first row has %" PRId64,
                                              strbuf_count(count, "bit").text, matrix->cols);
    return text_error(text, "%s %s; if the file holds decimal numbers, give %s table", slice_quote(line).text,
                      fault.text, format_flag(settings));
}

bool read_bits(struct text *text, const struct text_settings *settings, struct matrix_request request,
               struct parsed_matrix *matrix) {
    struct survey survey = survey_rows(text, settings);
    bool may_be_column = request.may_be_vector && survey.rows > 1 && !survey.is_padded;
    if (settings->format != FORMAT_BITS && (!settings->is_modulo_2_alone || may_be_column))
        return refuse_both(&(struct text){.path = text->path, .line = survey.first_line}, settings,
                           slice_quote(survey.first).text);
    matrix->store = number_store_start(request.need, false);
    for (struct slice line; text_next_line(text, &line);)
        if (!read_row(text, settings, line, matrix))
            return false;
    return matrix->rows > 0 || text_error(text, "the file ends without a row of bits");
}

bool table_hides_no_bits(const char *path, const struct text_settings *settings,
                         struct matrix_request request, const struct parsed_matrix *matrix) {
    const struct number_store *store = &matrix->store;
    bool is_odd_column = !request.may_be_vector && matrix->cols == 1 && matrix->rows > 1;
    if ((!settings->has_modulus_2 && !is_odd_column) || settings->format != FORMAT_AUTO ||
        store->type == DTYPE_F64)
        return true;
    for (int64_t i = 0; i < store->big_count; i++) {
        char *digits = malloc(mpz_sizeinbase(store->bigs[i], 10) + 2);
        bool is_number = digits && digits[strspn(mpz_get_str(digits, 10, store->bigs[i]), "01")];
        free(digits);
        if (is_number)
            return true;
    }
    if (store->type == DTYPE_TEXT)
        return refuse_both(&(struct text){.path = path}, settings, "every cell");
    uint64_t longest = 0;
    for (const union number *number = store->numbers; number < store->numbers + store->count; number++) {
        for (uint64_t digits = number->bits; digits > 0; digits /= 10)
            if (digits % 10 > 1)
                return true;
        longest = number->bits > longest ? number->bits : longest;
    }
    return longest <= 1 || refuse_both(&(struct text){.path = path}, settings,
                                       strbuf_format("the cell %" PRIu64 ", like all others,", longest).text);
}
