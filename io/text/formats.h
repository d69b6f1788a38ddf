// The text formats that can be imported. Each reader reports the first fault of its file, and leaves what it
// has read for the caller to free whatever it returns.
#pragma once

#include "io/text/cells.h"
#include "io/text/items.h"
#include "io/text/parsed_matrix.h"

enum text_format { FORMAT_AUTO, FORMAT_MATRIX_MARKET, FORMAT_SMS, FORMAT_ITEM_LISTS, FORMAT_TABLE };

// What the user says of a file.
struct text_settings {
    enum text_format format;
    bool sums_duplicates;
    char decimal_mark; // 0 if it is not given
    // For tables.
    enum delimiter delimiter;
    bool skips_lines; // even if none
    int64_t skipped_lines;
    const char *columns; // names or numbers, separated by commas; or NULL
};

static inline char decimal_mark(const struct text_settings *settings) {
    return settings->decimal_mark == ',' ? ',' : '.';
}

// What else is known of a file, for where its content fits a table as well as a list of items.
enum format_hint { HINT_NONE, HINT_MATRIX, HINT_ITEMS, HINT_CAPACITY_IS_GIVEN };

// The format that the settings name, or else the one that the content has.
enum text_format find_format(struct text text, const struct text_settings *settings, enum format_hint hint);

extern const char *const format_choices[];

struct matrix_request {
    enum number_need need;
    bool may_be_vector; // so that a line "1,5" could well be one number
};

bool read_matrix_market(struct text *text, const struct text_settings *settings, enum number_need need,
                        struct parsed_matrix *matrix);
bool read_sms(struct text *text, const struct text_settings *settings, enum number_need need,
              struct parsed_matrix *matrix);
bool read_table(struct text *text, const struct text_settings *settings, struct matrix_request request,
                struct parsed_matrix *matrix);

bool read_item_lists(struct text *text, struct items *items);
bool read_item_table(struct text *text, const struct text_settings *settings, struct items *items);

// Whichever reader the format has.
bool read_matrix(struct text *text, enum text_format format, const struct text_settings *settings,
                 struct matrix_request request, struct parsed_matrix *matrix);
bool read_items(struct text *text, enum text_format format, const struct text_settings *settings,
                struct items *items);

bool is_matrix_market(struct text text);
bool is_sms(struct text text);
