// Dynamic programming over lists of states, after Pisinger's expanding core. It starts from the break
// solution, and in turn offers the next candidate outside it and withdraws the last one inside it. A state
// survives only if no lighter one is worth as much and its linear bound beats the best solution. The cost
// does not depend on the size of the numbers, so this also serves capacities that rule out a dense row.
#include "jobs/knapsack/core.h"

#include <stdlib.h>

enum { EPOCH = 32 }; // steps whose decisions fit one word

// The decisions of one epoch, and where to find those of the one before.
struct history {
    uint32_t flips, earlier;
};

// A state may be overweight, by as much as can still be withdrawn: under 2^64 in all, and worth under 2^65.
struct state {
    int128 value;
    uint64_t weight;
    struct history history;
};

struct growing {
    void *data;
    int64_t bytes;
};

struct search {
    struct knapsack *k;
    int64_t spare_bytes;
    struct growing states, merged, trail, flipped; // flipped[step] is that step's candidate
    int64_t state_count, trail_count, steps;
    int64_t inside, outside; // the next candidates to withdraw and to offer
    uint64_t weight_limit;
    struct history best_history;
    int64_t best_step; // -1 while the best solution is the one that the search began with
};

static bool reserve(struct search *search, struct growing *array, int64_t count, int64_t size) {
    int64_t needed = size_mul(count, size);
    if (needed <= array->bytes)
        return true;
    int64_t bytes = min_size(size_add(needed, needed / 2 + KIB), array->bytes + search->spare_bytes);
    void *data = bytes >= needed ? realloc(array->data, (size_t)bytes) : NULL;
    if (!data)
        return false;
    search->spare_bytes -= bytes - array->bytes;
    *array = (struct growing){data, bytes};
    return true;
}

// Fills or empties the knapsack at the best rate that is still to be had.
static bool is_promising(const struct search *search, const struct state *state) {
    const struct knapsack *k = search->k;
    uint64_t capacity = (uint64_t)k->capacity;
    if (state->weight <= capacity) {
        if (search->outside == k->count)
            return false;
        const struct candidate *next = &k->candidates[search->outside];
        return (uint128)(capacity - state->weight) * (uint64_t)next->value >=
               (uint128)(k->best + 1 - state->value) * (uint64_t)next->weight;
    }
    if (state->weight > search->weight_limit || state->value <= k->best)
        return false;
    const struct candidate *next = &k->candidates[search->inside];
    return (uint128)(state->value - k->best - 1) * (uint64_t)next->weight >=
           (uint128)(state->weight - capacity) * (uint64_t)next->value;
}

// Merges the states with copies of them in which the candidate is flipped. Both lists ascend.
static void merge(struct search *search, int64_t candidate) {
    struct knapsack *k = search->k;
    const struct state *states = search->states.data;
    struct state *merged = search->merged.data;
    const struct candidate *item = &k->candidates[candidate];
    int64_t sign = candidate < k->packed ? -1 : 1;
    int64_t count = search->state_count;
    int64_t flippable = count;
    while (sign > 0 && flippable > 0 &&
           states[flippable - 1].weight > search->weight_limit - (uint64_t)item->weight)
        flippable--;

    int64_t kept = 0;
    int128 dominating = -1;
    for (int64_t plain = 0, flipping = 0; plain < count || flipping < flippable;) {
        struct state state = states[min_size(flipping, count - 1)];
        state.weight += (uint64_t)(sign * item->weight);
        state.value += (int128)sign * item->value;
        state.history.flips |= (uint32_t)1 << (search->steps % EPOCH);
        if (flipping < flippable &&
            (plain == count || state.weight < states[plain].weight ||
             (state.weight == states[plain].weight && state.value > states[plain].value)))
            flipping++;
        else
            state = states[plain++];
        if (state.value <= dominating)
            continue;
        dominating = state.value;
        if (state.weight <= (uint64_t)k->capacity && state.value > k->best) {
            k->best = state.value;
            search->best_history = state.history;
            search->best_step = search->steps;
        }
        if (is_promising(search, &state))
            merged[kept++] = state;
    }
    struct growing old = search->states;
    search->states = search->merged;
    search->merged = old;
    search->state_count = kept;
}

static bool close_epoch(struct search *search) {
    int64_t total = search->trail_count + search->state_count;
    if (total > UINT32_MAX || !reserve(search, &search->trail, total, sizeof(struct history)))
        return false;
    struct state *states = search->states.data;
    struct history *trail = search->trail.data;
    for (int64_t i = 0; i < search->state_count; i++) {
        trail[search->trail_count] = states[i].history;
        states[i].history = (struct history){0, (uint32_t)search->trail_count++};
    }
    return true;
}

static bool step(struct search *search, int64_t candidate) {
    if (!reserve(search, &search->merged, 2 * search->state_count, sizeof(struct state)) ||
        !reserve(search, &search->flipped, search->steps + 1, sizeof(int64_t)))
        return false;
    ((int64_t *)search->flipped.data)[search->steps] = candidate;
    merge(search, candidate);
    return ++search->steps % EPOCH != 0 || close_epoch(search);
}

static void recover_best(const struct search *search) {
    struct knapsack *k = search->k;
    const int64_t *flipped = search->flipped.data;
    struct history history = search->best_history;
    for (int64_t i = 0; i < k->count; i++)
        k->taken[k->candidates[i].index] = i < k->packed;
    for (int64_t at = search->best_step; at >= 0; at--) {
        if (history.flips >> (at % EPOCH) & 1)
            k->taken[k->candidates[flipped[at]].index] ^= 1;
        if (at % EPOCH == 0 && at > 0)
            history = ((const struct history *)search->trail.data)[history.earlier];
    }
}

static enum search_end expand(struct search *search, double step_limit) {
    struct knapsack *k = search->k;
    if (!reserve(search, &search->states, 1, sizeof(struct state)))
        return SEARCH_OUT_OF_MEMORY;
    *(struct state *)search->states.data =
        (struct state){.value = k->packed_value, .weight = (uint64_t)k->packed_weight};
    search->state_count = 1;
    double work = 0;
    for (bool offer = true; search->state_count > 0 && !knapsack_is_settled(k); offer = !offer) {
        if (search->inside < 0 && search->outside == k->count)
            break;
        if (offer ? search->outside == k->count : search->inside < 0)
            continue;
        int64_t candidate = offer ? search->outside++ : search->inside--;
        if (!offer)
            search->weight_limit -= (uint64_t)k->candidates[candidate].weight;
        if (!knapsack_may_flip(k, candidate))
            continue;
        work += (double)search->state_count;
        if (work > step_limit)
            return SEARCH_OUT_OF_STEPS;
        if (!step(search, candidate))
            return SEARCH_OUT_OF_MEMORY;
    }
    return SEARCH_OPTIMAL;
}

enum search_end knapsack_search(struct knapsack *k, double step_limit, int64_t byte_limit) {
    struct search search = {.k = k,
                            .spare_bytes = byte_limit,
                            .inside = k->packed - 1,
                            .outside = k->packed,
                            .weight_limit = (uint64_t)k->capacity + (uint64_t)k->packed_weight,
                            .best_step = -1};
    enum search_end end = expand(&search, step_limit);
    if (search.best_step >= 0)
        recover_best(&search);
    free(search.states.data);
    free(search.merged.data);
    free(search.trail.data);
    free(search.flipped.data);
    return knapsack_is_settled(k) ? SEARCH_OPTIMAL : end;
}
