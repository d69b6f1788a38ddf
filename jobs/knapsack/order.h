// Putting items in falling order of value per weight, as far as it is needed.
#pragma once

#include "core/kernels/knapsack.h"

struct candidate {
    int64_t weight, value; // both positive
    int64_t index;         // among the problem's items; it breaks ties
};

// Brings some candidate to its final place, with the better ones before it, and returns that place.
int64_t order_partition(struct candidate *candidates, int64_t count);

// Brings the best `best` before the others.
void order_select(struct candidate *candidates, int64_t count, int64_t best);

// At the deadline it leaves them in some other order.
void order_sort(struct candidate *candidates, int64_t count, struct deadline *deadline);

// Nearly that order, in linear time. Negative numbers become 0.
void order_roughly(struct knapsack_item *to, const int64_t *weights, const int64_t *values, int64_t count);
