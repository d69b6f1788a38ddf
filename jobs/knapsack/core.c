#include "jobs/knapsack/core.h"

#include <stdlib.h>

static int by_efficiency(const void *left, const void *right) {
    const struct candidate *a = left;
    const struct candidate *b = right;
    int128 advantage = (int128)a->value * b->weight - (int128)b->value * a->weight;
    if (advantage != 0)
        return advantage > 0 ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static int64_t gcd(int64_t a, int64_t b) {
    while (b != 0 && a != 1) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void pack_greedily(struct knapsack *k) {
    int64_t room = k->capacity;
    for (int64_t i = 0; i < k->count; i++) {
        const struct candidate *item = &k->candidates[i];
        if (item->weight > room)
            continue;
        room -= item->weight;
        k->best += item->value;
        k->taken[item->index] = 1;
        if (k->packed == i) {
            k->packed++;
            k->packed_weight += item->weight;
            k->packed_value = k->best;
        }
    }
}

struct knapsack knapsack_prepare(const int64_t *weights, const int64_t *values, int64_t items,
                                 int64_t capacity, struct candidate *candidates, uint8_t *taken) {
    struct knapsack k = {.candidates = candidates, .capacity = capacity, .taken = taken};
    int64_t divisor = 0;
    for (int64_t i = 0; i < items; i++) {
        taken[i] = values[i] > 0 && weights[i] == 0;
        if (values[i] > 0 && weights[i] > 0 && weights[i] <= capacity) {
            candidates[k.count++] = (struct candidate){weights[i], values[i], i};
            divisor = gcd(divisor, weights[i]);
        }
    }
    if (divisor > 1) {
        k.capacity /= divisor;
        for (int64_t i = 0; i < k.count; i++)
            candidates[i].weight /= divisor;
    }
    qsort(candidates, (size_t)k.count, sizeof *candidates, by_efficiency);
    pack_greedily(&k);
    return k;
}

bool knapsack_may_flip(const struct knapsack *k, int64_t candidate) {
    const struct candidate *item = &k->candidates[candidate];
    const struct candidate *breaking = &k->candidates[k->packed];
    int128 sign = candidate < k->packed ? -1 : 1;
    int128 surplus = k->packed_value + sign * item->value - (k->best + 1);
    int128 room = k->capacity - k->packed_weight - sign * item->weight;
    return surplus * breaking->weight + room * breaking->value >= 0;
}

struct knapsack_instance knapsack_core(const struct knapsack *k, struct knapsack_item *core) {
    struct knapsack_instance instance = {.capacity = k->capacity};
    int64_t total_weight = 0;
    for (int64_t i = 0; i < k->count; i++) {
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
    if (value <= k->best)
        return;
    for (int64_t i = 0, next = 0; i < k->count; i++)
        k->taken[k->candidates[i].index] = knapsack_may_flip(k, i) ? core_taken[next++] : i < k->packed;
    k->best = value;
}
