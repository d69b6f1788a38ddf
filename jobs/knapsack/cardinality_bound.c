// A bound from the number of items, after Martello and Toth. For any line value = λ + μ·weight with μ ≥ 0, a
// set of n items is worth at most λ·n + μ·capacity + the sum of all items' heights above the line. If λ > 0,
// n is at most what fits; if λ < 0, it is at least what it takes to be sought. The line here joins the break
// item to the item whose weight is furthest from it. A candidate counts as its number of copies.
#include "jobs/knapsack/core.h"

static int64_t copies_of(const struct knapsack *k, int64_t place) {
    return k->copies ? k->copies[k->candidates[place].index] : 1;
}

// Rounding can only loosen the bound.
static struct candidate one_copy(const struct knapsack *k, int64_t place) {
    struct candidate item = k->candidates[place];
    int64_t copies = copies_of(k, place);
    return copies == 1 ? item
                       : (struct candidate){ceil_div(item.weight, copies), ceil_div(item.value, copies)};
}

static int128 positive_part(int128 number) {
    return number > 0 ? number : 0;
}

// Each copy weighs at least `typical`, less what it falls short of that.
static int128 most_items(const struct knapsack *k, int64_t typical) {
    int128 room = k->capacity;
    for (int64_t i = 0; i < k->count && room >> 126 == 0; i++)
        room += positive_part((int128)typical * copies_of(k, i) - k->candidates[i].weight);
    return room >> 126 == 0 ? room / typical : k->capacity * (int128)k->divisor;
}

static int128 fewest_items(const struct knapsack *k, int64_t typical) {
    int128 needed = k->enough + 1;
    for (int64_t i = 0; i < k->count; i++)
        needed -= positive_part(k->candidates[i].value - (int128)typical * copies_of(k, i));
    return needed > 0 ? (needed + typical - 1) / typical : 0;
}

void knapsack_tighten_bound(struct knapsack *k) {
    struct candidate breaking = one_copy(k, k->packed);
    int64_t run = 0;
    int64_t rise = 0;
    for (int64_t i = 0; i < k->count; i++) {
        struct candidate item = one_copy(k, i);
        int64_t sign = item.weight < breaking.weight ? -1 : 1;
        if (sign * (item.weight - breaking.weight) > run) {
            run = sign * (item.weight - breaking.weight);
            rise = sign * (item.value - breaking.value);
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
        int128 height = intercept;
        overflows = (k->copies && __builtin_mul_overflow(intercept, copies_of(k, i), &height)) ||
                    __builtin_sub_overflow((int128)item->value * run - (int128)item->weight * rise, height,
                                           &height) ||
                    __builtin_add_overflow(bound, positive_part(height), &bound);
    }
    int128 least = intercept < 0 ? k->enough : k->best;
    if (!overflows)
        knapsack_cap_bound(k, bound / run > least ? bound / run : least);
}
