#include "io/text/formats.h"

const char *const format_choices[] = {
    [FORMAT_AUTO] = "auto",           [FORMAT_MATRIX_MARKET] = "mtx", [FORMAT_SMS] = "sms",
    [FORMAT_ALIST] = "alist",         [FORMAT_BITS] = "bits",         [FORMAT_TRIPLETS] = "triplets",
    [FORMAT_ITEM_LISTS] = "knapsack", [FORMAT_TABLE] = "table",       NULL};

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
    return is_item_lists(text, hint) ? FORMAT_ITEM_LISTS : FORMAT_TABLE;
}

bool read_matrix(struct text *text, enum text_format format, const struct text_settings *settings,
                 struct matrix_request request, struct parsed_matrix *matrix) {
    if (format == FORMAT_ITEM_LISTS)
        return text_error(text, "holds a list of items, but a matrix or a vector is needed");
    if (format == FORMAT_TABLE)
        return read_table(text, settings, request, matrix) &&
               table_hides_no_bits(text->path, settings, request, matrix);
    if (format == FORMAT_TRIPLETS)
        return read_triplets(text, settings, request.need, matrix);
    if (format == FORMAT_BITS)
        return read_bits(text, settings, request, matrix);
    if (format == FORMAT_ALIST)
        return read_alist(text, request.need, matrix);
    if (format == FORMAT_SMS)
        return read_sms(text, settings, request.need, matrix);
    return read_matrix_market(text, settings, request, matrix);
}

bool read_items(struct text *text, enum text_format format, const struct text_settings *settings,
                struct items *items) {
    if (format != FORMAT_ITEM_LISTS && format != FORMAT_TABLE)
        return text_error(text, "holds a matrix (%s), but a list of items is needed; --format names another",
                          format_choices[format]);
    return (format == FORMAT_TABLE ? read_item_table(text, settings, items) : read_item_lists(text, items)) &&
           items_resolve_decimals(items, settings->least_decimals, text);
}
