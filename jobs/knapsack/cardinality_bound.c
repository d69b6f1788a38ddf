// A bound from the number of items, after Martello and Toth. For any line value = λ + μ·weight with μ ≥ 0, a
// set of n items is worth at most λ·n + μ·capacity + the sum of all items' heights above the line. If λ > 0,
// n is at most what fits; if λ < 0, it is at least what it takes to beat the best solution. The line here
// joins the break item to the item whose weight is furthest from it.
#include "jobs/knapsack/core.h"

// Each item weighs at least `typical`, less what it falls short of that.
static int128 most_items(const struct knapsack *k, int64_t typical) {
    int128 room = k->capacity;
    for (int64_t i = 0; i < k->count; i++)
        room += max_size(typical - k->candidates[i].weight, 0);
    return room / typical;
}

static int128 fewest_items(const struct knapsack *k, int64_t typical) {
    int128 needed = k->best + 1;
    for (int64_t i = 0; i < k->count; i++)
        needed -= max_size(k->candidates[i].value - typical, 0);
    return needed > 0 ? (needed + typical - 1) / typical : 0;
}

void knapsack_tighten_bound(struct knapsack *k) {
    struct candidate breaking = k->candidates[k->packed];
    int64_t run = 0;
    int64_t rise = 0;
    for (int64_t i = 0; i < k->count; i++) {
        int64_t sign = k->candidates[i].weight < breaking.weight ? -1 : 1;
        if (sign * (k->candidates[i].weight - breaking.weight) > run) {
            run = sign * (k->candidates[i].weight - breaking.weight);
            rise = sign * (k->candidates[i].value - breaking.value);
        }
    }
    if (run == 0 || rise < 0)
        return;
    // From here on, values are multiplied by `run`.
    int128 intercept = (int128)breaking.value * run - (int128)breaking.weight * rise;
    int128 items = intercept > 0 ? most_items(k, breaking.weight) : fewest_items(k, breaking.value);
    int128 bound = 0;
    bool overflows = __builtin_mul_overflow(intercept, items, &bound) ||
                     __builtin_add_overflow(bound, (int128)k->capacity * rise, &bound);
    for (int64_t i = 0; i < k->count && !overflows; i++) {
        const struct candidate *item = &k->candidates[i];
        int128 height =
            (int128)(item->value - breaking.value) * run - (int128)(item->weight - breaking.weight) * rise;
        overflows = __builtin_add_overflow(bound, height > 0 ? height : 0, &bound);
    }
    if (!overflows && bound / run < k->upper_bound)
        k->upper_bound = bound / run > k->best ? bound / run : k->best;
}
