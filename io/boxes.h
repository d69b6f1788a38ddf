// Dense, row-major parts of an array of any number of axes.
#pragma once

#include "base/job.h"

struct box {
    int axes;
    const int64_t *corner, *shape;
    char *values;
};

// Copies the elements that both have, if any.
void box_copy_overlap(const struct box *to, const struct box *from, int64_t element_bytes);
