#include "core/kernels/knapsack_states.h"

#include "core/cutoffs.h"

static int64_t merge_stretch(const struct state_merge *given, int64_t first, int64_t end, int64_t at) {
    const struct state_merge merge = *given; // so that the stores below cannot alias it
    const struct state *states = merge.from.states;
    const struct state past_the_end = {UINT64_MAX, 0};
    int64_t plain = state_plain_count(&merge, first);
    int64_t taking = first - plain;
    uint64_t best_plain = plain > 0 ? states[plain - 1].value : 0;
    uint64_t best_taking = taking > 0 ? state_with(states[taking - 1], merge.item).value : 0;
    uint64_t dominating = best_plain > best_taking ? best_plain : best_taking;
    int64_t next = at;
    for (int64_t merged = first; merged < end; merged++) {
        struct state left = plain < merge.from.count ? states[plain] : past_the_end;
        struct state right = state_with(states[taking], merge.item);
        bool takes = !state_goes_first(left, right);
        struct state state = takes ? right : left;
        int64_t index = takes ? taking : plain;
        taking += takes;
        plain += !takes;
        if (state.weight > merge.limit)
            break;
        if (state.value <= dominating && merged > 0)
            continue;
        dominating = state.value;
        if (!state_is_promising(&merge, state))
            continue;
        if (next < merge.to.count) {
            merge.to.states[next] = state;
            merge.to.histories[next] = state_history(&merge, index, takes);
        }
        next++;
    }
    return next - at;
}

int64_t state_merge_span(const struct state_merge *merge, int64_t first, int64_t end, int64_t at,
                         struct deadline *deadline) {
    int64_t count = 0;
    for (int64_t from = first; from < end; from += UNPOLLED_ELEMENTS) {
        if (from > first && deadline_has_passed(deadline))
            return -1;
        count += merge_stretch(merge, from, min_size(from + UNPOLLED_ELEMENTS, end), at + count);
    }
    return count;
}

struct state_pair state_best_pair(struct state_list few, struct state_list many, uint64_t room) {
    struct state_pair best = {0};
    for (int64_t i = 0; i < few.count && few.states[i].weight <= room; i++) {
        uint64_t left = room - few.states[i].weight;
        const int64_t few_steps = 8; // then halving is faster
        if (many.count > few_steps && many.states[many.count - few_steps].weight > left)
            many.count = state_count_within(many, left);
        while (many.count > 0 && many.states[many.count - 1].weight > left)
            many.count--;
        if (many.count == 0)
            break;
        uint64_t value = few.states[i].value + many.states[many.count - 1].value;
        if (!best.found || value > best.value)
            best = (struct state_pair){true, value, few.histories[i], many.histories[many.count - 1]};
    }
    return best;
}
