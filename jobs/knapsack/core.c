#include "jobs/knapsack/core.h"

#include "core/cutoffs.h"

static int64_t gcd(int64_t a, int64_t b) {
    while (b != 0 && a != 1) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

// As Balas and Zemel do, without sorting.
static void find_break(struct knapsack *k) {
    for (int64_t end = k->count; k->packed < end;) {
        int64_t pivot = k->packed + order_partition(k->candidates + k->packed, end - k->packed);
        int128 weight = k->packed_weight;
        int128 value = k->packed_value;
        for (int64_t i = k->packed; i <= pivot; i++) {
            weight += k->candidates[i].weight;
            value += k->candidates[i].value;
        }
        if (weight > k->capacity) {
            end = pivot;
        } else {
            k->packed = pivot + 1;
            k->packed_weight = (int64_t)weight;
            k->packed_value = value;
        }
    }
}

void knapsack_take_break_solution(struct knapsack *k) {
    for (int64_t i = 0; i < k->count; i++)
        k->taken[k->candidates[i].index] = i < k->packed;
}

// Finding the break has left the candidates after it in a rough order.
static void pack_greedily(struct knapsack *k) {
    int64_t room = k->capacity - k->packed_weight;
    k->best = k->packed_value;
    for (int64_t i = 0; i < k->packed; i++)
        k->taken[k->candidates[i].index] = 1;
    for (int64_t i = k->packed; i < k->count && room > 0; i++) {
        const struct candidate *item = &k->candidates[i];
        if (item->weight <= room) {
            room -= item->weight;
            k->best += item->value;
            k->taken[item->index] = 1;
        }
    }
}

struct knapsack knapsack_prepare(const int64_t *weights, const int64_t *values, int64_t items,
                                 int64_t capacity, struct candidate *candidates, uint8_t *taken) {
    int64_t count = 0;
    int64_t divisor = 0;
    int64_t value_divisor = 0;
    for (int64_t i = 0; i < items; i++) {
        taken[i] = values[i] > 0 && weights[i] == 0;
        if (values[i] > 0 && weights[i] > 0 && weights[i] <= capacity) {
            candidates[count++] = (struct candidate){weights[i], values[i], i};
            divisor = gcd(divisor, weights[i]);
            value_divisor = gcd(value_divisor, values[i]);
        }
    }
    divisor = max_size(divisor, 1);
    for (int64_t i = 0; i < count && divisor > 1; i++)
        candidates[i].weight /= divisor;
    for (int64_t i = 0; i < count && value_divisor > 1; i++)
        candidates[i].value /= value_divisor;
    struct knapsack k = {
        candidates,       count,         capacity / divisor, divisor, max_size(value_divisor, 1),
        .open_to = count, .taken = taken};
    find_break(&k);
    pack_greedily(&k);
    k.enough = k.best;
    k.sorted_from = k.packed;
    k.sorted_to = min_size(k.packed + 1, count);
    k.upper_bound = k.packed_value;
    if (k.packed < count)
        k.upper_bound +=
            (int128)(k.capacity - k.packed_weight) * candidates[k.packed].value / candidates[k.packed].weight;
    return k;
}

static void fix_unsorted(struct knapsack *k, bool inside) {
    const struct knapsack before = *k;
    int64_t step = inside ? 1 : -1;
    int64_t edge = inside ? k->open_from : k->open_to - 1;
    for (int64_t i = edge, end = inside ? k->sorted_from : k->sorted_to - 1; i != end; i += step) {
        bool is_fixed = !knapsack_may_flip(&before, i);
        struct candidate item = before.candidates[i];
        before.candidates[i] = before.candidates[edge];
        before.candidates[edge] = item;
        edge += is_fixed ? step : 0;
        k->fixed_weight += is_fixed && inside ? item.weight : 0;
    }
    k->open_from = inside ? edge : k->open_from;
    k->open_to = inside ? k->open_to : edge + 1;
}

static void sort_further(struct knapsack *k, bool inside, int64_t wanted) {
    fix_unsorted(k, inside);
    int64_t unsorted = inside ? k->sorted_from - k->open_from : k->open_to - k->sorted_to;
    int64_t count = min_size(wanted, unsorted);
    order_select(k->candidates + (inside ? k->open_from : k->sorted_to), unsorted,
                 inside ? unsorted - count : count);
    order_sort(k->candidates + (inside ? k->sorted_from - count : k->sorted_to), count, k->deadline);
    k->sorted_from -= inside ? count : 0;
    k->sorted_to += inside ? 0 : count;
}

bool knapsack_reach(struct knapsack *k, int64_t place) {
    if (place >= k->open_from && place < k->open_to && (place < k->sorted_from || place >= k->sorted_to)) {
        int64_t distance = place < k->packed ? k->packed - place : place - k->packed;
        sort_further(k, place < k->packed, max_size(KNAPSACK_SORTED_AT_FIRST, 3 * distance));
    }
    return place >= k->open_from && place < k->open_to;
}

void knapsack_sort_open(struct knapsack *k) {
    sort_further(k, true, k->count);
    sort_further(k, false, k->count);
}

struct knapsack_instance knapsack_core(const struct knapsack *k, struct knapsack_item *core) {
    struct knapsack_instance instance = {.capacity = k->capacity - k->fixed_weight};
    int64_t total_weight = 0;
    for (int64_t i = k->open_from; i < k->open_to; i++) {
        const struct candidate *item = &k->candidates[i];
        if (knapsack_may_flip(k, i)) {
            if (core)
                core[instance.items] = (struct knapsack_item){item->weight, item->value};
            instance.items++;
            total_weight = size_add(total_weight, item->weight);
        } else if (i < k->packed) {
            instance.capacity -= item->weight;
        }
    }
    instance.capacity = min_size(instance.capacity, total_weight);
    return instance;
}

void knapsack_adopt_core(struct knapsack *k, const uint8_t *core_taken) {
    int128 value = 0;
    for (int64_t i = 0, next = 0; i < k->count; i++)
        if (knapsack_may_flip(k, i) ? core_taken[next++] : i < k->packed)
            value += k->candidates[i].value;
    knapsack_cap_bound(k, value > k->enough ? value : k->enough);
    if (value > k->best) {
        for (int64_t i = 0, next = 0; i < k->count; i++)
            k->taken[k->candidates[i].index] = knapsack_may_flip(k, i) ? core_taken[next++] : i < k->packed;
        knapsack_set_best(k, value);
    }
}
