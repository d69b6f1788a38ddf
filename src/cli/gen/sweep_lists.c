#include "cli/gen/gen.h"
#include "core/modular.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool lack_memory(void) {
    return report_error("there is not enough memory for the sweep's lists");
}

static int compare_values(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

// Keeps the order.
static bool drop_repeats(struct sweep_list *list) {
    size_t count = (size_t)list->count;
    if (count < 2)
        return true;
    uint64_t *sorted = calloc(count, sizeof *sorted + sizeof(bool));
    if (!sorted)
        return lack_memory();
    bool *is_met = (bool *)(sorted + count);
    qsort(memcpy(sorted, list->values, count * sizeof *sorted), count, sizeof *sorted, compare_values);
    list->count = 0;
    for (size_t i = 0; i < count; i++) { // equal values lead a search to the same place
        const uint64_t *place = bsearch(&list->values[i], sorted, count, sizeof *sorted, compare_values);
        if (!is_met[place - sorted])
            list->values[list->count++] = *place;
        is_met[place - sorted] = true;
    }
    free(sorted);
    return true;
}

// Moves past a word and its separator, and to NULL after the last.
static struct strbuf take_word(const char **rest, const char *separator) {
    size_t length = strcspn(*rest, separator);
    struct strbuf word = strbuf_format("%.*s", (int)length, *rest);
    *rest = (*rest)[length] ? *rest + length + 1 : NULL;
    return word;
}

static size_t word_count(const char *text) {
    size_t count = 1;
    for (; *text; text++)
        count += *text == ',';
    return count;
}

static bool make_room(struct sweep_list *list, size_t count) {
    list->values = calloc(count, sizeof *list->values);
    return list->values || lack_memory();
}

static bool parse_choices(const char *flag, const char *const *choices, uint64_t most, const char *text,
                          struct sweep_list *list) {
    size_t all = 0;
    while (choices[all] && (most == 0 || all <= most))
        all++;
    if (!make_room(list, all + word_count(text)))
        return false;
    if (strcasecmp(text, "all") == 0) {
        for (; (size_t)list->count < all; list->count++)
            list->values[list->count] = (uint64_t)list->count;
        return true;
    }
    while (text) {
        int choice = parse_choice(flag, take_word(&text, ",").text, choices);
        if (choice < 0)
            return false;
        list->values[list->count++] = (uint64_t)choice;
    }
    return true;
}

static bool parse_shape(const char *flag, const char *text, struct extents *extents) {
    for (const char *rest = text; rest;) {
        uint64_t length;
        if (extents->axes == MAX_AXES)
            return report_error("%s has more than %d axes, which HDF5 cannot store", flag, MAX_AXES);
        if (!parse_number(strbuf_format("an axis of %s %s", flag, text).text, take_word(&rest, "x").text, 0,
                          INT64_MAX, &length))
            return false;
        extents->shape[extents->axes++] = (int64_t)length;
    }
    return true;
}

static bool is_same_shape(const struct extents *a, const struct extents *b) {
    return a->axes == b->axes && memcmp(a->shape, b->shape, sizeof a->shape) == 0;
}

static bool parse_shapes(const char *flag, const char *text, struct sweep *sweep, struct sweep_list *list) {
    sweep->shapes = calloc(word_count(text), sizeof *sweep->shapes);
    if (!sweep->shapes)
        return lack_memory();
    if (!make_room(list, word_count(text)))
        return false;
    for (; text; list->count++) {
        if (!parse_shape(flag, take_word(&text, ",").text, &sweep->shapes[list->count]))
            return false;
        while (!is_same_shape(&sweep->shapes[list->values[list->count]], &sweep->shapes[list->count]))
            list->values[list->count]++;
    }
    return true;
}

static bool parse_numbers(const char *flag, const struct parameter *parameter, const char *text,
                          struct sweep_list *list) {
    struct number_list numbers = {0};
    bool parsed = parameter->type == PARAMETER_FRACTION
                      ? parse_fraction_list(flag, text, FRACTION_DIGITS, &numbers)
                      : parse_number_list(flag, text, parameter->least, parameter->most, &numbers);
    list->values = numbers.values;
    list->count = numbers.count;
    for (int64_t i = 0; parsed && parameter->type == PARAMETER_PRIME && i < list->count; i++)
        if (!is_prime(list->values[i]))
            return report_error("%s has %" PRIu64 ", which is not prime; primes:FROM:COUNT lists primes",
                                flag, list->values[i]);
    return parsed;
}

bool parse_parameter_list(const struct parameter *parameter, const char *text, struct sweep *sweep,
                          struct sweep_list *list) {
    struct strbuf flag = flag_name_of(parameter->name);
    bool parsed = parameter->type == PARAMETER_CHOICE
                      ? parse_choices(flag.text, parameter->choices, parameter->most, text, list)
                  : parameter->type == PARAMETER_SHAPE ? parse_shapes(flag.text, text, sweep, list)
                                                       : parse_numbers(flag.text, parameter, text, list);
    return parsed && drop_repeats(list);
}

bool parse_option_list(const struct option_field *option, const char *text, struct sweep_list *list) {
    if (option->type == OPTION_CHOICE)
        return parse_choices(flag_name_of(option->name).text, option->choices, 0, text, list) &&
               drop_repeats(list);
    if (!make_room(list, word_count(text)))
        return false;
    while (text) {
        int64_t value;
        if (!parse_option(option, take_word(&text, ",").text, &value))
            return false;
        list->values[list->count++] = (uint64_t)value;
    }
    return drop_repeats(list);
}
