// References for the knapsack suites.
#pragma once

#include "tests/unit/harness.h"

// Row i is the profile of the first i items.
static inline uint64_t *plain_table(struct test *t, const struct knapsack_item *items, int64_t count,
                                    int64_t capacity) {
    int64_t cells = capacity + 1;
    uint64_t *table = test_alloc(t, (count + 1) * cells, sizeof *table);
    for (int64_t i = 0; i < count; i++) {
        for (int64_t c = 0; c < cells; c++) {
            uint64_t with =
                c >= items[i].weight ? table[i * cells + c - items[i].weight] + (uint64_t)items[i].value : 0;
            with = with > KNAPSACK_OVERFLOW ? KNAPSACK_OVERFLOW : with;
            table[(i + 1) * cells + c] = with > table[i * cells + c] ? with : table[i * cells + c];
        }
    }
    return table;
}

static inline void check_set(struct test *t, const struct knapsack_item *items, int64_t count,
                             const uint8_t *taken, int64_t capacity, uint64_t optimum) {
    int128 weight = 0;
    int128 value = 0;
    for (int64_t i = 0; i < count; i++) {
        CHECK(t, taken[i] <= 1);
        weight += taken[i] ? items[i].weight : 0;
        value += taken[i] ? items[i].value : 0;
    }
    CHECK(t, weight <= capacity);
    CHECK(t, optimum >= KNAPSACK_OVERFLOW ? value >= KNAPSACK_OVERFLOW : value == optimum);
}
