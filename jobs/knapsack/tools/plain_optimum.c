// Let r be the value per weight of the first item that a greedy packing cannot take. Packing or dropping an
// item against that packing costs |value - r·weight| of the linear bound, so only sets whose costs stay
// within the gap between that bound and the target can reach it. Costs are multiplied by that item's weight,
// and so are whole.
#include "jobs/knapsack/tools/plain_optimum.h"

#include <stdlib.h>

enum { STEPS_PER_STATE = 4, FIRST_ROOM = 64, LEAST_CELLS_PER_STATE = 128 };

struct item {
    int64_t weight, value;
};

struct state {
    int128 value, cost;
    int64_t weight;
};

// By weight. Unless it keeps every weight, each is worth more than the one before.
struct list {
    struct state *states;
    bool keeps_every_weight;
    int64_t count, room;
};

static int by_falling_worth(const void *first, const void *second) {
    const struct item *a = first;
    const struct item *b = second;
    int128 difference = (int128)b->value * a->weight - (int128)a->value * b->weight;
    return (difference > 0) - (difference < 0);
}

static void append(struct list *list, struct state state) {
    struct state *last = list->count > 0 ? &list->states[list->count - 1] : NULL;
    if (last && state.value <= last->value && (state.weight == last->weight || !list->keeps_every_weight))
        return;
    if (last && state.weight == last->weight)
        *last = state;
    else
        list->states[list->count++] = state;
}

static void merge(struct list *to, const struct list *from, struct state change, int128 gap,
                  int64_t capacity) {
    int64_t kept = 0;
    to->count = 0;
    for (const struct state *state = from->states; state < from->states + from->count; state++) {
        if (change.cost > gap - state->cost || change.weight > capacity - state->weight)
            continue;
        struct state changed = {state->value + change.value, state->cost + change.cost,
                                state->weight + change.weight};
        while (kept < from->count && from->states[kept].weight <= changed.weight)
            append(to, from->states[kept++]);
        append(to, changed);
    }
    while (kept < from->count)
        append(to, from->states[kept++]);
}

static bool make_room(struct verify_context *ctx, struct list *list, int64_t states) {
    if (list->room < states) {
        list->room = max_size(2 * states, FIRST_ROOM);
        list->states = verify_try_alloc(ctx, list->room, sizeof *list->states);
    }
    return list->states != NULL;
}

// The first `packed` items are in the greedy packing. Dropping comes before packing, so no state needs to be
// above the capacity.
static struct optimum search(struct verify_context *ctx, const struct item *sorted, int64_t count,
                             int64_t packed, struct state greedy, int128 gap, const struct item_list *items,
                             double steps) {
    struct list list = {.keeps_every_weight = items->must_fill};
    struct list spare = list;
    struct optimum best = {OPTIMUM_UNKNOWN, greedy.value};
    if (!make_room(ctx, &list, 1))
        return best;
    append(&list, greedy);
    for (int64_t i = 0; i < count; i++) {
        int sign = i < packed ? -1 : 1;
        int128 cost =
            (int128)sorted[packed].value * sorted[i].weight - (int128)sorted[i].value * sorted[packed].weight;
        struct state change = {(int128)sign * sorted[i].value, sign * cost, sign * sorted[i].weight};
        if (change.cost > gap)
            continue;
        steps -= STEPS_PER_STATE * (double)list.count;
        if (steps < 0 || !make_room(ctx, &spare, 2 * list.count) || !verify_goes_on(ctx))
            return best;
        merge(&spare, &list, change, gap, items->capacity);
        struct list merged = spare;
        spare = list;
        list = merged;
        best.value = list.states[list.count - 1].value;
    }
    return (struct optimum){OPTIMUM_FOUND, best.value, list.states[list.count - 1].weight};
}

struct optimum optimum_from(struct verify_context *ctx, const struct item_list *items, int128 target,
                            double steps) {
    struct item *sorted = verify_alloc(ctx, items->count, sizeof *sorted);
    if (!sorted)
        return (struct optimum){OPTIMUM_UNKNOWN};
    int64_t count = 0;
    for (int64_t i = 0; i < items->count; i++)
        if (items->values[i] > 0 && items->weights[i] <= items->capacity)
            sorted[count++] = (struct item){items->weights[i], items->values[i]};
    qsort(sorted, (size_t)count, sizeof *sorted, by_falling_worth);
    struct state greedy = {0};
    int64_t packed = 0;
    for (; packed < count && sorted[packed].weight <= items->capacity - greedy.weight; packed++) {
        greedy.weight += sorted[packed].weight;
        greedy.value += sorted[packed].value;
    }
    struct optimum best = {OPTIMUM_FOUND, greedy.value, greedy.weight};
    if (packed < count && greedy.value > target)
        return (struct optimum){OPTIMUM_UNKNOWN, greedy.value};
    if (packed < count) {
        int128 gap = (int128)sorted[packed].value * (items->capacity - greedy.weight) -
                     sorted[packed].weight * (target - greedy.value);
        if (gap >= 0)
            best = search(ctx, sorted, count, packed, greedy, gap, items, steps);
    }
    if (best.outcome == OPTIMUM_FOUND &&
        (best.value < target || (items->must_fill && best.weight < items->capacity)))
        best.outcome = OPTIMUM_BELOW_TARGET;
    return best;
}

bool sparse_profile(struct verify_context *ctx, const struct item_list *items, uint64_t *row, int64_t cells) {
    struct list list = {0};
    struct list spare = {0};
    if (!make_room(ctx, &list, 1))
        return false;
    append(&list, (struct state){0});
    for (int64_t i = 0; i < items->count; i++) {
        if (items->values[i] <= 0)
            continue;
        if (list.count > cells / LEAST_CELLS_PER_STATE || !make_room(ctx, &spare, 2 * list.count) ||
            !verify_goes_on(ctx))
            return false;
        merge(&spare, &list, (struct state){items->values[i], 0, items->weights[i]}, 0, cells - 1);
        struct list merged = spare;
        spare = list;
        list = merged;
    }
    for (int64_t cell = 0, state = 0; cell < cells; cell++) {
        state += state + 1 < list.count && list.states[state + 1].weight == cell;
        row[cell] = (uint64_t)list.states[state].value;
    }
    return true;
}

// From the top down, in blocks so short that none reads what it writes.
VECTORIZED void plain_row_add(uint64_t *row, int64_t cells, int64_t weight, int64_t value) {
    int64_t block = weight > 0 ? weight : cells;
    for (int64_t end = value > 0 ? cells : 0; end > weight; end -= block) {
        int64_t first = max_size(end - block, weight);
#pragma omp simd
        for (int64_t cell = first; cell < end; cell++) {
            uint64_t with = row[cell - weight] + (uint64_t)value;
            row[cell] = with > row[cell] ? with : row[cell];
        }
    }
}
