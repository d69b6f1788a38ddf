// The layouts in which Pisinger's, Jooken's and kplib's instances are published.
#include "io/text/formats.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct items items_start(void) {
    return (struct items){number_store_start(NEED_VALUE, false), number_store_start(NEED_WEIGHT, false),
                          .weight_scale = 1};
}

void items_free(struct items *items) {
    number_store_free(&items->values);
    number_store_free(&items->weights);
    free(items->instances);
    *items = items_start();
}

bool items_close_instance(struct items *items, const struct text *text, struct instance instance) {
    if (!text_reserve(text, &items->instances, &items->room, items->count + 1, sizeof instance))
        return false;
    if (items->count > 0)
        instance.first = items->instances[items->count - 1].first + items->instances[items->count - 1].count;
    instance.count = items->values.count - instance.first;
    items->instances[items->count++] = instance;
    return true;
}

// A spreadsheet pads the short lines of a CSV file with commas.
static bool next_unpadded_line(struct text *text, struct slice *line) {
    while (text_next_line(text, line)) {
        while (line->end > line->start && (line->end[-1] == ',' || is_blank(line->end[-1])))
            line->end--;
        if (line->end > line->start)
            return true;
    }
    return false;
}

// Like slice_split, for lines that may have passed through a spreadsheet.
static int64_t split_fields(struct slice line, struct slice *fields, int most) {
    char mark = slice_has(line, ';') ? ';' : ',';
    if (!slice_has(line, mark))
        return slice_split(line, fields, most);
    int64_t count = 0, filled = 0;
    for (const char *at = line.start; at < line.end; count++) {
        const char *end = memchr(at, mark, (size_t)(line.end - at));
        struct slice field = slice_trim((struct slice){at, end ? end : line.end});
        if (count < most)
            fields[count] = field;
        filled = slice_length(field) > 0 ? count + 1 : filled;
        at = end ? end + 1 : line.end;
    }
    return filled;
}

static bool take_fields(const struct text *text, struct slice line, const char *form, struct slice *fields) {
    int count = (int)slice_split(slice_of(form), NULL, 0);
    return split_fields(line, fields, count) == count || text_refuse_line(text, line, form);
}

enum item_layout {
    LAYOUT_NONE,
    LAYOUT_PAIRS,    // "n capacity", and "value weight" lines
    LAYOUT_KPLIB,    // "n", "capacity", and "value weight" lines
    LAYOUT_NUMBERED, // "n", "id value weight" lines, and "capacity"
    LAYOUT_NAMED     // many instances, each with a name and an optimum
};

// By the first three lines.
static enum item_layout item_layout_of(struct text text) {
    struct slice lines[3], starts[3] = {0};
    int64_t counts[3] = {0};
    for (int i = 0; i < 3 && next_unpadded_line(&text, &lines[i]); i++)
        counts[i] = split_fields(lines[i], &starts[i], 1);
    if (counts[1] == 2 && slice_is_among(starts[1], "n") && !slice_has(lines[1], ','))
        return LAYOUT_NAMED;
    if (counts[0] == 0 || !slice_is_digits(starts[0]))
        return LAYOUT_NONE;
    if (counts[0] == 1 && counts[1] == 3 && slice_is_digits(starts[1]))
        return LAYOUT_NUMBERED;
    if (counts[0] == 1 && counts[1] == 1 && counts[2] == 2)
        return LAYOUT_KPLIB;
    return counts[0] == 2 && counts[1] <= 2 ? LAYOUT_PAIRS : LAYOUT_NONE;
}

static bool is_flag_line(struct slice line, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (!slice_is_among(slice_take_word(&line), "0 1"))
            return false;
    return slice_split(line, NULL, 0) == 0;
}

// Whether the first line's second number stands well above that of every other line. Single digits may by
// chance.
static bool starts_with_capacity(struct text text) {
    struct slice line, words[2];
    struct numeral first = {0}, weight;
    for (int64_t i = 0; text_next_line(&text, &line); i++)
        if (slice_split(line, words, 2) != 2 || !numeral_scan(words[1], '.', i == 0 ? &first : &weight) ||
            (i > 0 && 1.5 * (double)weight.magnitude > (double)first.magnitude))
            return false;
    return first.magnitude >= 10;
}

// The layouts of numbers alone could also be tables, perhaps under a size line.
bool is_item_lists(struct text text, enum format_hint hint) {
    const struct text top = text;
    enum item_layout layout = item_layout_of(text);
    struct slice first, line, last = slice_of(""), fields[2] = {0};
    struct numeral count;
    if (layout == LAYOUT_NONE || layout == LAYOUT_NAMED || !next_unpadded_line(&text, &first))
        return layout == LAYOUT_NAMED;
    if (hint == HINT_MATRIX && layout != LAYOUT_NUMBERED)
        return false;
    uint64_t rows = 0;
    for (; next_unpadded_line(&text, &line); rows++)
        last = line;
    split_fields(first, fields, 2);
    bool has_count = numeral_scan(fields[0], '.', &count) && !count.is_wide;
    bool is_spaced = delimiter_of(last, '.') >= DELIMITER_TAB;
    if (layout != LAYOUT_PAIRS)
        return (is_spaced && hint >= HINT_ITEMS) ||
               (layout == LAYOUT_KPLIB ? is_spaced || (has_count && count.magnitude + 1 == rows)
                                       : split_fields(last, NULL, 0) == 1);
    // A line of two flags could be an item.
    if (has_count && count.magnitude + 1 == rows && is_flag_line(last, (int64_t)count.magnitude) &&
        (count.magnitude != 2 || hint != HINT_CAPACITY_IS_GIVEN))
        return true;
    bool is_counted = has_count && count.magnitude == rows;
    if (hint == HINT_CAPACITY_IS_GIVEN) // the table's reader doubts any other first row that counts the rest
        return is_counted && rows > 2 && starts_with_capacity(top);
    if (hint == HINT_ITEMS)
        return is_spaced || is_counted;
    // Two rows are a square matrix, also under the header "0 1" of pandas, and perhaps under the size "2 2".
    bool may_be_size = rows == 2 && is_counted && slice_is_among(fields[1], "2");
    return rows != 1 && !may_be_size && (is_counted || (is_spaced && count.magnitude > 0));
}

static bool read_natural(const struct text *text, struct slice word, const char *what, int64_t *value) {
    return read_bounded(text, word, what, 0, INT64_MAX, value);
}

static bool read_capacity(const struct text *text, struct slice word, struct instance *instance) {
    struct numeral numeral;
    if (!numeral_scan(word, '.', &numeral) || numeral.decimals == 0 || numeral.is_negative ||
        numeral.decimals > MOST_DECIMALS || numeral.digits > INT64_MAX)
        return read_natural(text, word, "the capacity", &instance->capacity);
    instance->capacity = (int64_t)numeral.digits;
    instance->decimals = (int)numeral.decimals;
    return true;
}

static bool read_item(const struct text *text, const struct slice words[2], struct items *items) {
    return number_store_read(&items->values, text, words[0], '.') &&
           number_store_read(&items->weights, text, words[1], '.');
}

static bool read_item_lines(struct text *text, int64_t count, int64_t count_line, bool are_numbered,
                            struct items *items) {
    for (int64_t i = 0, id; i < count; i++) {
        struct slice line, words[3] = {0};
        if (!next_unpadded_line(text, &line))
            return text_error(text,
                              "the file ends after %" PRId64 " of the %s that line %" PRId64 " announces; "
                              "it is cut short, or is a table and needs --format table",
                              i, strbuf_count(count, "item").text, count_line);
        if (!take_fields(text, line, are_numbered ? "id value weight" : "value weight", words) ||
            (are_numbered && !read_natural(text, words[0], "the id", &id)) ||
            !read_item(text, words + are_numbered, items))
            return false;
    }
    return true;
}

static bool next_fields(struct text *text, const char *form, struct slice *fields) {
    struct slice line;
    return text_need_line(text, form, &line) && take_fields(text, line, form, fields);
}

static bool read_pairs(struct text *text, bool is_kplib, struct items *items) {
    struct slice line, words[2] = {0};
    struct instance instance = {0};
    if (!next_fields(text, is_kplib ? "n" : "n capacity", words) ||
        !read_natural(text, words[0], "the number of items", &instance.count))
        return false;
    int64_t count_line = text->line;
    if ((is_kplib && !next_fields(text, "capacity", &words[1])) ||
        !read_capacity(text, words[1], &instance) ||
        !read_item_lines(text, instance.count, count_line, false, items))
        return false;
    if (text_next_line(text, &line) && !is_flag_line(line, instance.count))
        return text_error(text,
                          "%s follows the %s that the first line announces; only a line with a 0 or 1 for "
                          "each may do so, and a table needs --format table",
                          slice_quote(line).text, strbuf_count(instance.count, "item").text);
    return text_expect_end(text, "the line of flags") && items_close_instance(items, text, instance);
}

static bool read_numbered(struct text *text, struct items *items) {
    struct slice word = {0};
    struct instance instance = {0};
    return next_fields(text, "n", &word) &&
           read_natural(text, word, "the number of items", &instance.count) &&
           read_item_lines(text, instance.count, text->line, true, items) &&
           next_fields(text, "capacity", &word) && read_capacity(text, word, &instance) &&
           text_expect_end(text, "the capacity") && items_close_instance(items, text, instance);
}

// A line such as "c 970", whose form starts with its key. Without `value`, only the key matters.
static bool read_keyed(struct text *text, const char *form, int64_t *value) {
    struct slice line = slice_of("");
    struct slice words[2], wanted[2];
    slice_split(slice_of(form), wanted, 2);
    if (!next_unpadded_line(text, &line))
        return text_need_line(text, form, &line);
    if (slice_split(line, words, 2) != 2 || !slice_equals(words[0], wanted[0]))
        return text_refuse_line(text, line, form);
    return !value || read_natural(text, words[1], wanted[1].start, value);
}

static bool read_listed_item(struct text *text, int64_t index, struct cells *cells, struct items *items) {
    static const char form[] = "i,value,weight,x";
    struct slice line;
    int64_t number;
    if (!text_need_line(text, form, &line) || !cells_split(cells, text, line, DELIMITER_COMMA))
        return false;
    if (cells->filled != 4)
        return text_refuse_line(text, line, form);
    return read_bounded(text, cells->slices[0], "the item's number", 0, index + 1, &number) &&
           read_item(text, cells->slices + 1, items) &&
           read_bounded(text, cells->slices[3], "the flag x", 0, 1, &number);
}

static bool is_rule(struct slice line) {
    line = slice_trim(line);
    while (line.start < line.end && *line.start == '-')
        line.start++;
    return line.start == line.end;
}

static bool read_named(struct text *text, struct slice name, struct cells *cells, struct items *items) {
    struct instance instance = {.name = slice_trim(name)};
    if (!read_keyed(text, "n items", &instance.count) ||
        !read_keyed(text, "c capacity", &instance.capacity) ||
        !read_keyed(text, "z optimum", &instance.optimum) || !read_keyed(text, "time seconds", NULL))
        return false;
    for (int64_t i = 0; i < instance.count; i++)
        if (!read_listed_item(text, i, cells, items))
            return false;
    struct slice line;
    if (next_unpadded_line(text, &line) && !is_rule(line))
        return text_error(text, "%s follows the instance's %s; a line \"-----\" is needed",
                          slice_quote(line).text, strbuf_count(instance.count, "item").text);
    return items_close_instance(items, text, instance);
}

bool read_item_lists(struct text *text, struct items *items) {
    enum item_layout layout = item_layout_of(*text);
    items->has_capacities = true;
    items->is_named = layout == LAYOUT_NAMED;
    if (!items->is_named)
        return layout == LAYOUT_NUMBERED ? read_numbered(text, items)
                                         : read_pairs(text, layout == LAYOUT_KPLIB, items);
    struct cells cells = {0};
    bool is_read = true;
    for (struct slice name; is_read && next_unpadded_line(text, &name);)
        is_read = read_named(text, name, &cells, items);
    free(cells.slices);
    return is_read;
}
