#include "jobs/knapsack/search.h"

#include "core/cutoffs.h"
#include "util/clock.h"

#include <stdlib.h>

enum { NOBODY, FIRST_SIDE, SECOND_SIDE, FIXED };
enum { UNPOLLED_STEPS = 1 << 15 };

// Here a candidate's index is its place, and equal values put the lightest first.
static bool list_by_weight(struct search *search) {
    struct knapsack *k = search->k;
    knapsack_sort_open(k);
    int64_t count = k->open_to - k->open_from;
    search->by_weight = calloc((size_t)count, sizeof *search->by_weight);
    if (!search->by_weight)
        return false;
    for (int64_t i = 0; i < count; i++)
        search->by_weight[i] =
            (struct candidate){k->candidates[k->open_from + i].weight, 1, k->open_from + i};
    order_sort(search->by_weight, count, k->deadline);
    search->heaviest = count - 1;
    return true;
}

void search_open(struct search *search, struct knapsack *k, struct store *store, enum strategy strategy) {
    struct side side = {.inside = k->packed - 1, .outside = k->packed};
    *search = (struct search){k, strategy, false, {side, side}, calloc((size_t)k->count, 1)};
    search->is_starved = !search->owners || !list_open(&search->sides[0].list, store) ||
                         !list_open(&search->sides[1].list, store) ||
                         (strategy == FROM_BOTH_ENDS && !list_by_weight(search));
}

void search_close(struct search *search) {
    struct knapsack *k = search->k;
    const struct discovery *discovery = &search->discovery;
    if (discovery->value > 0 && discovery->value == k->best) {
        knapsack_take_break_solution(k);
        for (int side = 0; side < 2; side++)
            list_recover(&search->sides[side].list, discovery->moments[side], discovery->histories[side],
                         k->taken);
        if (discovery->flipped >= 0)
            k->taken[discovery->flipped] ^= 1;
    }
    list_close(&search->sides[0].list);
    list_close(&search->sides[1].list);
    free(search->owners);
    free(search->by_weight);
}

static bool may_flip(struct search *search, int64_t place) {
    const struct knapsack *k = search->k;
    if (knapsack_may_flip(k, place))
        return true;
    if (search->owners[place] == NOBODY) {
        search->owners[place] = FIXED;
        search->fixed_weight += place < k->packed ? k->candidates[place].weight : 0;
    }
    return false;
}

// Moves a side's cursor on, and returns its candidate, or NULL if there is none left that way.
static const struct candidate *nearest(struct search *search, int side, bool inside) {
    int64_t *place = inside ? &search->sides[side].inside : &search->sides[side].outside;
    for (; knapsack_reach(search->k, *place); *place += inside ? -1 : 1)
        if (search->owners[*place] != FIRST_SIDE + side && may_flip(search, *place))
            return &search->k->candidates[*place];
    return NULL;
}

struct turn {
    int side;
    int64_t place; // -1 if no candidate is left
};

static struct turn next_turn(struct search *search) {
    if (search->strategy == FROM_THE_BREAK) {
        const struct candidate *next = nearest(search, 0, search->merges % 2);
        next = next ? next : nearest(search, 0, search->merges % 2 == 0);
        return (struct turn){0, next ? next - search->k->candidates : -1};
    }
    int side = search->sides[1].list.now.count < search->sides[0].list.now.count;
    while (search->lightest <= search->heaviest) {
        int64_t place = search->by_weight[side ? search->lightest++ : search->heaviest--].index;
        if (may_flip(search, place))
            return (struct turn){side, place};
    }
    return (struct turn){side, -1};
}

// A state with the other items fills or empties the knapsack at the best rate that is still to be had.
static struct bound_line bound_at(const struct candidate *rate, int128 missing_value, int64_t room) {
    struct candidate worthless = {1, 0};
    rate = rate ? rate : &worthless;
    return (struct bound_line){(uint64_t)rate->weight, (uint64_t)rate->value,
                               missing_value * rate->weight - (int128)room * rate->value};
}

static bool offer(struct search *search, struct turn turn) {
    const struct knapsack *k = search->k;
    struct side *side = &search->sides[turn.side];
    struct candidate item = k->candidates[turn.place];
    search->owners[turn.place] = (uint8_t)(FIRST_SIDE + turn.side);
    side->packed_weight += turn.place < k->packed ? item.weight : 0;
    side->packed_value += turn.place < k->packed ? item.value : 0;
    const struct candidate *outside = nearest(search, turn.side, false);
    const struct candidate *inside = nearest(search, turn.side, true);
    int64_t room = k->capacity - k->packed_weight + side->packed_weight;
    int128 missing_value = k->enough + 1 - k->packed_value + side->packed_value;
    struct state_merge merge = {
        .item = {item.weight, item.value},
        .limit = (uint64_t)(inside ? k->capacity - k->fixed_weight - search->fixed_weight : room),
        .bend = (uint64_t)room,
        .lines = {bound_at(outside, missing_value, room), bound_at(inside, missing_value, room)}};
    const struct backend *backend = side->list.store->backend;
    double states = (double)side->list.now.count;
    search->steps += !backend          ? states
                     : backend->is_gpu ? GPU_MERGE_STEPS + states / GPU_STATES_PER_STEP
                                       : CPU_MERGE_STEPS + states;
    search->merges++;
    return list_offer(&side->list, item.index, merge, k->deadline);
}

// The items that neither list has, as in the break solution: the room that they leave, and their value.
static struct knapsack_item rest_of(const struct search *search) {
    const struct knapsack *k = search->k;
    const struct side *sides = search->sides;
    return (struct knapsack_item){k->capacity - k->packed_weight + sides[0].packed_weight +
                                      sides[1].packed_weight,
                                  (int64_t)k->packed_value - sides[0].packed_value - sides[1].packed_value};
}

static void record(struct search *search, int128 value, struct state_pair pair, int64_t flipped) {
    if (value <= search->k->best)
        return;
    knapsack_set_best(search->k, value);
    search->discovery =
        (struct discovery){value,
                           {list_moment(&search->sides[0].list), list_moment(&search->sides[1].list)},
                           {pair.few, pair.many},
                           flipped};
}

static void look_for_better(struct search *search) {
    struct knapsack_item rest = rest_of(search);
    struct state_pair pair =
        list_best_pair(&search->sides[0].list, &search->sides[1].list, (uint64_t)rest.weight);
    if (pair.found)
        record(search, (int128)pair.value + rest.value, pair, -1);
}

void search_try_one_more(struct search *search) {
    struct knapsack *k = search->k;
    struct state_list list = search->sides[0].list.now;
    struct knapsack_item rest = rest_of(search);
    for (int64_t place = k->open_from; place < k->open_to && !knapsack_is_settled(k); place++) {
        if (deadline_poll(k->deadline, place, 256))
            return;
        const struct candidate *item = &k->candidates[place];
        int64_t sign = place < k->packed ? -1 : 1;
        if (search->owners[place] != NOBODY || rest.weight - sign * item->weight < 0)
            continue;
        int64_t fitting = state_count_within(list, (uint64_t)(rest.weight - sign * item->weight));
        if (fitting > 0)
            record(search, (int128)list.states[fitting - 1].value + rest.value + (int128)sign * item->value,
                   (struct state_pair){.few = list.histories[fitting - 1]}, item->index);
    }
}

enum search_end search_run(struct search *search, double step_limit) {
    struct knapsack *k = search->k;
    while (!search->is_starved && !knapsack_is_settled(k)) {
        if (search->steps >= step_limit)
            return SEARCH_OUT_OF_STEPS;
        if (search->steps >= search->polled_steps + UNPOLLED_STEPS) {
            if (deadline_has_passed(k->deadline) || (k->stop_at > 0 && clock_seconds() >= k->stop_at))
                return SEARCH_OUT_OF_TIME;
            search->polled_steps = search->steps;
        }
        struct turn turn = next_turn(search);
        search->is_starved = turn.place >= 0 && !offer(search, turn);
        if (search->is_starved)
            break;
        const struct list *list = &search->sides[turn.side].list;
        if (turn.place < 0 || !list->store->backend || search->merges % KNAPSACK_PAIRING_PERIOD == 0)
            look_for_better(search);
        if (turn.place < 0 || list->now.count == 0)
            knapsack_cap_bound(k, k->enough);
    }
    return knapsack_is_settled(k)             ? SEARCH_OPTIMAL
           : deadline_has_passed(k->deadline) ? SEARCH_OUT_OF_TIME
                                              : SEARCH_OUT_OF_MEMORY;
}
