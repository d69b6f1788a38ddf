// The text formats that can be imported. Each reader reports the first fault of its file, and leaves what it
// has read for the caller to free whatever it returns.
#pragma once

#include "io/text/cells.h"
#include "io/text/numbers.h"
#include "io/text/parsed_matrix.h"
#include "io/text/text.h"

// Lists of items, each with a value and a weight.

struct instance {
    int64_t first, count; // of its items
    int64_t capacity;
    int decimals;      // of the capacity, as it was read
    struct slice name; // in the text; for named instances only, as is the optimum
    int64_t optimum;
};

struct items {
    struct number_store values, weights;
    struct instance *instances;
    int64_t count, room;
    int64_t weight_scale; // the power of ten by which weights and capacities have been multiplied
    bool has_capacities, is_named;
    struct omissions omissions;
};

struct items items_start(void);
void items_free(struct items *items);

// Makes an instance of the items since the last one.
bool items_close_instance(struct items *items, const struct text *text, struct instance instance);

// Once all are read: makes the weights and capacities whole, and all values float64 if any has a fraction.
bool items_resolve_decimals(struct items *items, int least_decimals, const struct text *text);

enum text_format {
    FORMAT_AUTO,
    FORMAT_MATRIX_MARKET,
    FORMAT_SMS,
    FORMAT_ALIST,
    FORMAT_BITS,
    FORMAT_TRIPLETS,
    FORMAT_ITEM_LISTS,
    FORMAT_TABLE
};

// What a table may have that could be data or not, and what --keep and --drop say of it.
enum table_part { PART_HEADER, PART_INDEX, PART_TOTAL, PART_COMMENTS, PART_BLANKS, PARTS };
enum verdict { VERDICT_NONE, VERDICT_KEEP, VERDICT_DROP };
extern const char *const part_choices[];

// What the user says of a file.
struct text_settings {
    enum text_format format;
    bool is_second; // the file of --b
    bool has_modulus_2, is_modulo_2_alone;
    bool sums_duplicates;
    int least_decimals; // by which weights are scaled: those of --capacity
    char decimal_mark;  // 0 if it is not given
    // For tables.
    enum delimiter delimiter;
    bool skips_lines; // even if none
    int64_t skipped_lines;
    const char *columns; // names or numbers, separated by commas; or NULL
    enum verdict verdicts[PARTS];
};

// The one that names this file's format.
static inline const char *format_flag(const struct text_settings *settings) {
    return settings->is_second ? "--b-format" : "--format";
}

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
    // What decides between a table's readings.
    bool is_square, is_items, is_triplets;
    bool may_be_items; // since no flag names the kind
    int64_t rows;      // if it holds the right-hand sides of so many; or 0
    bool may_be_complex;
};

bool read_matrix_market(struct text *text, const struct text_settings *settings,
                        struct matrix_request request, struct parsed_matrix *matrix);
bool read_sms(struct text *text, const struct text_settings *settings, enum number_need need,
              struct parsed_matrix *matrix);
bool read_alist(struct text *text, enum number_need need, struct parsed_matrix *matrix);
bool read_bits(struct text *text, const struct text_settings *settings, struct matrix_request request,
               struct parsed_matrix *matrix);
bool read_table(struct text *text, const struct text_settings *settings, struct matrix_request request,
                struct parsed_matrix *matrix);

bool read_triplets(struct text *text, const struct text_settings *settings, enum number_need need,
                   struct parsed_matrix *matrix);

bool read_item_lists(struct text *text, struct items *items);
bool read_item_table(struct text *text, const struct text_settings *settings, struct items *items);

// Whichever reader the format has.
bool read_matrix(struct text *text, enum text_format format, const struct text_settings *settings,
                 struct matrix_request request, struct parsed_matrix *matrix);
bool read_items(struct text *text, enum text_format format, const struct text_settings *settings,
                struct items *items);

bool is_matrix_market(struct text text);
bool is_matrix_market_body(struct text text); // without its banner
bool is_item_lists(struct text text, enum format_hint hint);
bool is_sms(struct text text);
bool is_alist(struct text text);
bool is_bits(struct text text, const struct text_settings *settings);

// Refuses a table whose numbers could all be strings of bits, if 2 is a modulus or they are a lone column
// where a matrix is needed. Naming the format settles it.
bool table_hides_no_bits(const char *path, const struct text_settings *settings,
                         struct matrix_request request, const struct parsed_matrix *matrix);
