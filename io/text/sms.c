// The sparse format of LinBox and SpaSM: "rows columns M", entries in any order, and "0 0 0".
#include "io/text/formats.h"

// Other letters name the type of the values.
static const char type_letters[] = "M I R P";

bool is_sms(struct text text) {
    struct slice line, words[3];
    return text_next_line(&text, &line) && slice_split(line, words, 3) == 3 && slice_is_digits(words[0]) &&
           slice_is_digits(words[1]) && slice_is_among(words[2], type_letters);
}

static bool is_end_mark(const struct slice words[3]) {
    struct numeral numeral;
    for (int i = 0; i < 3; i++)
        if (!numeral_scan(words[i], '.', &numeral) || !numeral.is_zero)
            return false;
    return true;
}

bool read_sms(struct text *text, const struct text_settings *settings, enum number_need need,
              struct parsed_matrix *matrix) {
    struct slice line, words[3];
    if (!text_next_words(text, "rows columns M", words) || !parsed_matrix_read_size(matrix, text, words))
        return false;
    if (!slice_is_among(words[2], type_letters))
        return text_error(text, "%s stands where an SMS file has the letter M", slice_quote(words[2]).text);
    matrix->store = number_store_start(need, false);
    while (text_next_line(text, &line)) {
        int64_t row, col;
        if (!text_split(text, line, "row column value", words))
            return false;
        if (is_end_mark(words))
            return text_expect_end(text, "the closing \"0 0 0\"") &&
                   parsed_matrix_settle(matrix, text, settings->sums_duplicates);
        if (!parsed_matrix_read_place(matrix, text, words, &row, &col) ||
            !number_store_read(&matrix->store, text, words[2], decimal_mark(settings)) ||
            !parsed_matrix_place(matrix, text, row, col, false))
            return false;
    }
    return text_error(text, "the file ends without the closing \"0 0 0\"; it may be cut short");
}
