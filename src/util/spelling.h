// Words from a fixed list, and guessing which of them a mistaken one was meant to be.
#pragma once

#include "util/report.h"

#include <strings.h>

// Finds a name in a list such as "skip_nan mode=same|valid", whatever its letter case, and with or without
// underscores, hyphens and spaces. Returns what follows it there, or NULL. That is a condition if it starts
// with "=".
const char *list_find(const char *list, const char *name);
bool condition_allows(const char *condition, const char *value);

// The best so far of the words that were offered. Start with only `typed` set.
struct guess {
    const char *typed;
    const char *meant; // NULL while none is close
    int edits;
};

// `word` is close if it differs in letter case or by a slip or two, or if the typed word is one of
// `mistaken_names`, which are separated by spaces, and may be NULL.
void guess_offer(struct guess *guess, const char *word, const char *mistaken_names);

// For a place where only a known word will do: `word` is also close if one of the two starts the other.
void guess_offer_loosely(struct guess *guess, const char *word, const char *mistaken_names);

// "; did you mean sum?", or nothing.
struct strbuf guess_hint(const struct guess *guess);

// The same for the closest of the choices, which end with NULL.
struct strbuf did_you_mean(const char *typed, const char *const *choices);

// Lists of the words that a flag or an option may be, ended by NULL.

// In any letter case; -1 if it is none of them.
static inline int choice_index(const char *const *choices, const char *text) {
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(choices[i], text) == 0)
            return i;
    return -1;
}

// "auto, gpu or cpu"
static inline struct strbuf strbuf_choices(const char *const *choices) {
    struct strbuf list = {""};
    for (int i = 0; choices[i]; i++)
        strbuf_append(&list, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    return list;
}
