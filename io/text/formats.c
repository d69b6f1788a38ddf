#include "io/text/formats.h"

#include <inttypes.h>

const char *const format_choices[] = {[FORMAT_AUTO] = "auto",   [FORMAT_MATRIX_MARKET] = "mtx",
                                      [FORMAT_SMS] = "sms",     [FORMAT_ALIST] = "alist",
                                      [FORMAT_BITS] = "bits",   [FORMAT_ITEM_LISTS] = "knapsack",
                                      [FORMAT_TABLE] = "table", NULL};

// Two columns of numbers are a table, or else "n capacity" and then the items.
static enum text_format format_of_pairs(struct text text, enum format_hint hint) {
    if (hint == HINT_MATRIX || hint == HINT_ITEMS)
        return hint == HINT_ITEMS ? FORMAT_ITEM_LISTS : FORMAT_TABLE;
    struct slice first, line;
    text_next_line(&text, &first);
    int64_t first_line = text.line;
    uint64_t pairs = 0;
    bool has_flags = false;
    while (!has_flags && text_next_line(&text, &line)) {
        has_flags = slice_split(line, NULL, 0) != 2;
        pairs += !has_flags;
    }
    if (hint == HINT_NONE)
        return pairs == 1 && !has_flags ? FORMAT_TABLE : FORMAT_ITEM_LISTS; // a square matrix, or none
    struct numeral count;
    line = first;
    bool is_counted = numeral_scan(slice_take_word(&line), '.', &count) && count.magnitude == pairs;
    if (!has_flags)
        report_warning(
            "%s:%" PRId64
            ": %s is read as %s; give --format table if it is an item, or --format knapsack if not",
            text.path, first_line, slice_quote(first).text,
            is_counted ? "the number of items and a capacity" : "an item");
    return is_counted ? FORMAT_ITEM_LISTS : FORMAT_TABLE;
}

enum text_format find_format(struct text text, const struct text_settings *settings, enum format_hint hint) {
    if (settings->format != FORMAT_AUTO)
        return settings->format;
    if (is_matrix_market(text))
        return FORMAT_MATRIX_MARKET;
    if (is_sms(text))
        return FORMAT_SMS;
    if (settings->delimiter || settings->columns)
        return FORMAT_TABLE;
    if (is_bits(text, settings))
        return FORMAT_BITS;
    if (settings->skips_lines)
        return FORMAT_TABLE;
    if (is_alist(text))
        return FORMAT_ALIST;
    if (is_matrix_market_body(text))
        return FORMAT_MATRIX_MARKET;
    enum item_layout layout = item_layout_of(text);
    if (layout == LAYOUT_PAIRS)
        return format_of_pairs(text, hint);
    return layout == LAYOUT_NONE ? FORMAT_TABLE : FORMAT_ITEM_LISTS;
}

bool read_matrix(struct text *text, enum text_format format, const struct text_settings *settings,
                 struct matrix_request request, struct parsed_matrix *matrix) {
    if (format == FORMAT_ITEM_LISTS)
        return text_error(text, "holds a list of items, but a matrix or a vector is needed");
    if (format == FORMAT_TABLE)
        return read_table(text, settings, request, matrix) &&
               table_hides_no_bits(text->path, settings, request, matrix);
    if (format == FORMAT_BITS)
        return read_bits(text, settings, request, matrix);
    if (format == FORMAT_ALIST)
        return read_alist(text, request.need, matrix);
    return (format == FORMAT_SMS ? read_sms : read_matrix_market)(text, settings, request.need, matrix);
}

bool read_items(struct text *text, enum text_format format, const struct text_settings *settings,
                struct items *items) {
    if (format == FORMAT_ITEM_LISTS)
        return read_item_lists(text, items);
    return format == FORMAT_TABLE
               ? read_item_table(text, settings, items)
               : text_error(text,
                            "holds a matrix (%s), but a list of items is needed; --format names another",
                            format_choices[format]);
}
