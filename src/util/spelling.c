#include "util/spelling.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MOST_EDITS = 2, SHORTEST_STEM = 3 };

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Whether at most `edits` insertions, deletions, changes or swaps turn one word into the other.
static bool within_edits(const char *a, const char *b, int edits) {
    while (*a && same_letter(*a, *b)) {
        a++;
        b++;
    }
    if (!*a || !*b)
        return strnlen(*a ? a : b, MOST_EDITS + 1) <= (size_t)edits;
    if (edits == 0)
        return false;
    bool swapped = same_letter(a[0], b[1]) && same_letter(a[1], b[0]);
    return within_edits(a + 1, b, edits - 1) || within_edits(a, b + 1, edits - 1) ||
           within_edits(a + 1, b + 1, edits - 1) || (swapped && within_edits(a + 2, b + 2, edits - 1));
}

static bool is_separator(const char *text) {
    return *text == '_' || (*text == '-' && !isdigit((unsigned char)text[1]));
}

// Where the list's entry goes on after the word, if it is that word; otherwise NULL.
static const char *after_word(const char *entry, const char *word, const char *ends) {
    for (;; entry++, word++) {
        while (is_separator(entry))
            entry++;
        while (is_separator(word) || *word == ' ')
            word++;
        if (strchr(ends, *entry))
            return *word ? NULL : entry;
        if (!same_letter(*entry, *word))
            return NULL;
    }
}

const char *list_find(const char *list, const char *name) {
    while (list && *list) {
        const char *rest = after_word(list, name, "= ");
        if (rest)
            return rest;
        list += strcspn(list, " ");
        list += *list == ' ';
    }
    return NULL;
}

bool condition_allows(const char *condition, const char *value) {
    for (; *condition == '=' || *condition == '|'; condition += 1 + strcspn(condition + 1, "| "))
        if (after_word(condition + 1, value, "| "))
            return true;
    return false;
}

static void keep_if_closer(struct guess *guess, const char *word, int edits) {
    if (!guess->meant || edits < guess->edits)
        *guess = (struct guess){guess->typed, word, edits};
}

static void offer_within(struct guess *guess, const char *word, int most_edits) {
    for (int edits = 0; edits <= most_edits; edits++)
        if (within_edits(guess->typed, word, edits))
            keep_if_closer(guess, word, edits);
}

void guess_offer(struct guess *guess, const char *word, const char *mistaken_names) {
    size_t length = strlen(word);
    offer_within(guess, word, length >= 7 ? MOST_EDITS : length >= 4);
    if (list_find(mistaken_names, guess->typed))
        keep_if_closer(guess, word, 0);
}

void guess_offer_loosely(struct guess *guess, const char *word, const char *mistaken_names) {
    guess_offer(guess, word, mistaken_names);
    size_t shorter = strnlen(guess->typed, strlen(word));
    if (shorter < SHORTEST_STEM)
        return;
    offer_within(guess, word, shorter >= 5 ? MOST_EDITS : 1);
    if (strncasecmp(guess->typed, word, shorter) == 0)
        keep_if_closer(guess, word, MOST_EDITS);
}

struct strbuf guess_hint(const struct guess *guess) {
    return guess->meant ? strbuf_format("; did you mean %s?", guess->meant) : (struct strbuf){""};
}

struct strbuf did_you_mean(const char *typed, const char *const *choices) {
    struct guess guess = {typed};
    for (int i = 0; choices[i]; i++)
        guess_offer_loosely(&guess, choices[i], NULL);
    return guess_hint(&guess);
}
