// The layouts in which Pisinger's and Jooken's instances are published.
#include "io/text/formats.h"

#include <inttypes.h>
#include <stdlib.h>

struct items items_start(void) {
    return (struct items){number_store_start(NEED_INT64, false), number_store_start(NEED_NATURAL, false)};
}

void items_free(struct items *items) {
    free(items->values.numbers);
    free(items->weights.numbers);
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

enum item_layout item_layout_of(struct text text) {
    struct slice line, first[2], second[3];
    int64_t first_count = text_next_line(&text, &line) ? slice_split(line, first, 2) : 0;
    int64_t second_count = next_unpadded_line(&text, &line) ? slice_split(line, second, 3) : 0;
    if (second_count == 2 && slice_is_among(second[0], "n"))
        return LAYOUT_NAMED;
    if (first_count == 0 || !slice_is_digits(first[0]))
        return LAYOUT_NONE;
    if (first_count == 1 && second_count == 3 && slice_is_digits(second[0]))
        return LAYOUT_NUMBERED;
    return first_count == 2 ? LAYOUT_PAIRS : LAYOUT_NONE;
}

static bool read_natural(const struct text *text, struct slice word, const char *what, int64_t *value) {
    return read_bounded(text, word, what, 0, INT64_MAX, value);
}

static bool read_item(const struct text *text, const struct slice words[2], struct items *items) {
    return number_store_read(&items->values, text, words[0], '.') &&
           number_store_read(&items->weights, text, words[1], '.');
}

static bool read_item_lines(struct text *text, int64_t count, bool are_numbered, struct items *items) {
    int64_t count_line = text->line;
    for (int64_t i = 0, id; i < count; i++) {
        struct slice line, words[3];
        if (!text_next_line(text, &line))
            return text_error(text,
                              "the file ends after %" PRId64 " of the %s that line %" PRId64 " announces; "
                              "it is cut short, or is a table and needs --format table",
                              i, strbuf_count(count, "item").text, count_line);
        if (!text_split(text, line, are_numbered ? "id value weight" : "value weight", words) ||
            (are_numbered && !read_natural(text, words[0], "the id", &id)) ||
            !read_item(text, words + are_numbered, items))
            return false;
    }
    return true;
}

static bool is_flag_line(struct slice line, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (!slice_is_among(slice_take_word(&line), "0 1"))
            return false;
    return slice_split(line, NULL, 0) == 0;
}

static bool read_pairs(struct text *text, struct items *items) {
    struct slice line, words[2];
    struct instance instance = {0};
    if (!text_next_words(text, "n capacity", words) ||
        !read_natural(text, words[0], "the number of items", &instance.count) ||
        !read_natural(text, words[1], "the capacity", &instance.capacity) ||
        !read_item_lines(text, instance.count, false, items))
        return false;
    if (text_next_line(text, &line) && !is_flag_line(line, instance.count))
        return text_error(text,
                          "%s follows the %s that the first line announces; only a line with a 0 or 1 for "
                          "each may do so, and a table needs --format table",
                          slice_quote(line).text, strbuf_count(instance.count, "item").text);
    return text_expect_end(text, "the line of flags") && items_close_instance(items, text, instance);
}

static bool read_numbered(struct text *text, struct items *items) {
    struct slice word;
    struct instance instance = {0};
    return text_next_words(text, "n", &word) &&
           read_natural(text, word, "the number of items", &instance.count) &&
           read_item_lines(text, instance.count, true, items) && text_next_words(text, "capacity", &word) &&
           read_natural(text, word, "the capacity", &instance.capacity) &&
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
        return layout == LAYOUT_NUMBERED ? read_numbered(text, items) : read_pairs(text, items);
    struct cells cells = {0};
    bool is_read = true;
    for (struct slice name; is_read && next_unpadded_line(text, &name);)
        is_read = read_named(text, name, &cells, items);
    free(cells.slices);
    return is_read;
}
