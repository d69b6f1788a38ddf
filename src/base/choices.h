// Lists of the words that a flag or an option may be, ended by NULL.
#pragma once

#include "base/report.h"

#include <strings.h>

// In any letter case; -1 if it is none of them.
static inline int choice_index(const char *const *choices, const char *text) {
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(choices[i], text) == 0)
            return i;
    return -1;
}

// "auto, gpu or cpu"
static inline struct phrase phrase_choices(const char *const *choices) {
    struct phrase list = {""};
    for (int i = 0; choices[i]; i++)
        phrase_append(&list, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    return list;
}
