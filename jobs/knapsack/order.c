#include "jobs/knapsack/order.h"

#include <string.h>

enum { FEW = 8, BUCKETS = 512 };

static inline bool is_better(struct candidate a, struct candidate b) {
    int128 advantage = (int128)a.value * b.weight - (int128)b.value * a.weight;
    return advantage + (a.index < b.index) > 0;
}

static void swap(struct candidate *a, struct candidate *b) {
    struct candidate old = *a;
    *a = *b;
    *b = old;
}

// The median of three from scattered places, so that no likely order of the input is slow.
static int64_t choose_pivot(const struct candidate *candidates, int64_t count) {
    int64_t places[3];
    uint64_t scatter = (uint64_t)(count + candidates[0].index);
    for (int i = 0; i < 3; i++) {
        scatter = (scatter ^ scatter >> 29) * 0x9e3779b97f4a7c15U + 1;
        places[i] = (int64_t)((uint128)scatter * (uint64_t)count >> 64);
    }
    bool first_beats_second = is_better(candidates[places[0]], candidates[places[1]]);
    if (first_beats_second == is_better(candidates[places[1]], candidates[places[2]]))
        return places[1];
    return first_beats_second == is_better(candidates[places[0]], candidates[places[2]]) ? places[2]
                                                                                         : places[0];
}

// Swapping every time is faster than a branch that cannot be predicted.
int64_t order_partition(struct candidate *candidates, int64_t count) {
    swap(&candidates[choose_pivot(candidates, count)], &candidates[count - 1]);
    struct candidate pivot = candidates[count - 1];
    int64_t better = 0;
    for (int64_t i = 0; i < count - 1; i++) {
        bool wins = is_better(candidates[i], pivot);
        swap(&candidates[i], &candidates[better]);
        better += wins;
    }
    swap(&candidates[better], &candidates[count - 1]);
    return better;
}

void order_select(struct candidate *candidates, int64_t count, int64_t best) {
    for (int64_t from = 0, to = count; from < best && best < to;) {
        int64_t place = from + order_partition(candidates + from, to - from);
        from = place < best ? place + 1 : from;
        to = place < best ? to : place;
    }
}

void order_sort(struct candidate *candidates, int64_t count, struct deadline *deadline) {
    while (count > FEW) {
        if (deadline_poll(deadline, 0, 64 * count))
            return;
        int64_t place = order_partition(candidates, count);
        int64_t after = count - place - 1;
        order_sort(place < after ? candidates : candidates + place + 1, min_size(place, after), deadline);
        candidates += place < after ? place + 1 : 0;
        count = max_size(place, after);
    }
    for (int64_t i = 1; i < count; i++)
        for (int64_t j = i; j > 0 && is_better(candidates[j], candidates[j - 1]); j--)
            swap(&candidates[j], &candidates[j - 1]);
}

// The bits of a float rise with it, about as its logarithm does.
static uint32_t rough_log(int64_t number) {
    float real = (float)max_size(number, 1);
    uint32_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static uint32_t rank_of(int64_t weight, int64_t value) {
    return rough_log(weight) + (uint32_t)INT32_MAX - rough_log(value);
}

void order_roughly(struct knapsack_item *to, const int64_t *weights, const int64_t *values, int64_t count) {
    uint32_t lowest = UINT32_MAX;
    uint32_t highest = 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t rank = rank_of(weights[i], values[i]);
        lowest = rank < lowest ? rank : lowest;
        highest = rank > highest ? rank : highest;
    }
    int shift = bit_length((highest - lowest) / BUCKETS);
    int64_t starts[BUCKETS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        starts[((rank_of(weights[i], values[i]) - lowest) >> shift) + 1]++;
    for (int bucket = 1; bucket < BUCKETS; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (int64_t i = 0; i < count; i++)
        to[starts[(rank_of(weights[i], values[i]) - lowest) >> shift]++] =
            (struct knapsack_item){max_size(weights[i], 0), max_size(values[i], 0)};
}
