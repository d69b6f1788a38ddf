#include "run/hands.h"

#include "run/worker.h"

static bool may_take(const struct hands *hands, int rank, const struct task *task) {
    const struct hand *hand = &hands->of_rank[rank];
    if (hand->is_lost || hand->load == TASKS_PER_RANK || (rank == task->short_rank && hands->live > 1))
        return false;
    // A task waits behind another only if the other ranks have enough to do until both are done.
    double for_others = hands->undealt_weight - task->order.weight;
    return hand->load == 0 || hands->live == 1 ||
           for_others > hands->live * (hand->weight + task->order.weight);
}

int hands_choose(const struct hands *hands, const struct task *task) {
    int chosen = -1;
    for (int step = 1; step <= hands->ranks; step++) {
        int rank = (hands->last_rank + step) % hands->ranks;
        if (may_take(hands, rank, task) &&
            (chosen < 0 || hands->of_rank[rank].weight < hands->of_rank[chosen].weight))
            chosen = rank;
    }
    return chosen;
}

void hands_give(struct hands *hands, int rank, const struct task *task) {
    hands->of_rank[rank].load++;
    hands->of_rank[rank].weight += task->order.weight;
    hands->last_rank = rank;
    hands->away++;
    hands->undealt_weight -= task->order.weight;
}

void hands_take_back(struct hands *hands, int rank, const struct task *task) {
    struct hand *hand = &hands->of_rank[rank];
    hand->weight = --hand->load > 0 ? hand->weight - task->order.weight : 0;
    hands->away--;
    if (task->outcome == TASK_LOST_DEVICE) {
        hand->is_lost = true;
        hands->live--;
    }
}
