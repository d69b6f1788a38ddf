// What was left out of a table, and why.
#pragma once

#include <stdint.h>

enum omission {
    OMIT_SKIPPED,
    OMIT_TITLE,
    OMIT_SIZE,
    OMIT_HEADER,
    OMIT_COMMENT,
    OMIT_BLANK,
    OMIT_TOTAL,
    OMIT_FOOTER,
    OMIT_LABELS, // from here on they are columns, not lines
    OMIT_EMPTY_COLUMN,
    OMIT_TOTAL_COLUMN,
    OMIT_UNUSED,
    OMISSIONS
};

struct omissions {
    struct tally {
        int64_t count, first, last; // lines or columns, from 1
    } of[OMISSIONS];
};

void tally_add(struct tally *tally, int64_t place);

// A line of the summary, if anything was left out.
void omissions_report(const struct omissions *omissions, const char *path);
