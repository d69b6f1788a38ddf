#include "jobs/knapsack/list.h"

#include <stdlib.h>
#include <string.h>

enum { STATE_BYTES = sizeof(struct state) + sizeof(struct history), LEAST_ROOM = 256 };

static void *get(struct store *store, int64_t bytes) {
    if (bytes > store->spare_bytes)
        return NULL;
    void *memory =
        store->backend ? store->backend->ops->allocate(store->backend, bytes) : malloc((size_t)bytes);
    store->spare_bytes -= memory ? bytes : 0;
    return memory;
}

static void put_back(struct store *store, void *memory, int64_t bytes) {
    if (!memory)
        return;
    store->spare_bytes += bytes;
    if (store->backend)
        store->backend->ops->release(store->backend, memory, bytes);
    else
        free(memory);
}

static void copy(const struct store *store, void *to, const void *from, int64_t bytes) {
    if (store->backend)
        backend_transfer_bytes(store->backend, to, from, bytes);
    else
        memcpy(to, from, (size_t)bytes);
}

// Takes room to grow into, as far as there is memory. Histories count states in 32 bits.
static bool make_spare(struct list *list, int64_t needed) {
    struct store *store = list->store;
    put_back(store, list->spare.states, list->spare.count * STATE_BYTES);
    int64_t room = clamp_size(store->spare_bytes / 4 / STATE_BYTES, needed, max_size(2 * needed, LEAST_ROOM));
    struct state *states = needed <= UINT32_MAX ? get(store, room * STATE_BYTES) : NULL;
    list->spare =
        (struct state_list){states, states ? (struct history *)(states + room) : NULL, states ? room : 0};
    return states != NULL;
}

static void turn(struct list *list, int64_t count) {
    struct state_list old = {list->now.states, list->now.histories, list->room};
    list->room = list->spare.count;
    list->now = (struct state_list){list->spare.states, list->spare.histories, count};
    list->spare = old;
}

bool list_open(struct list *list, struct store *store) {
    *list = (struct list){.store = store};
    if (!make_spare(list, 1))
        return false;
    turn(list, 1);
    copy(store, list->now.states, &(struct state){0}, sizeof(struct state));
    copy(store, list->now.histories, &(struct history){0}, sizeof(struct history));
    return true;
}

void list_close(struct list *list) {
    put_back(list->store, list->now.states, list->room * STATE_BYTES);
    put_back(list->store, list->spare.states, list->spare.count * STATE_BYTES);
    for (struct epoch *epoch; (epoch = list->epoch); free(epoch)) {
        put_back(list->store, epoch->trail, epoch->trail_bytes);
        list->epoch = epoch->earlier;
    }
    *list = (struct list){0};
}

static bool start_epoch(struct list *list) {
    struct epoch *epoch = calloc(1, sizeof *epoch);
    if (!epoch)
        return false;
    epoch->earlier = list->epoch;
    epoch->trail_bytes = list->now.count * (int64_t)sizeof(struct history);
    epoch->trail = epoch->earlier ? get(list->store, epoch->trail_bytes) : NULL;
    list->epoch = epoch;
    list->epoch_items = 0;
    return epoch->trail || !epoch->earlier;
}

bool list_offer(struct list *list, int64_t item, struct state_merge merge, struct deadline *deadline) {
    if ((!list->epoch || list->epoch_items == EPOCH) && !start_epoch(list))
        return false;
    struct backend *backend = list->store->backend;
    merge.from = list->now;
    merge.bit = (uint32_t)1 << list->epoch_items;
    merge.trail = list->epoch_items == 0 ? list->epoch->trail : NULL;
    // A list that nearly doubled is likely to do so again, and merging twice takes long.
    int64_t count = list->now.count + (list->growth > list->now.count / 3 ? list->growth : 0);
    do { // again, if the list has outgrown its room
        if (count > list->spare.count && !make_spare(list, count))
            return false;
        merge.to = list->spare;
        count = backend ? backend->ops->knapsack->merge(backend, &merge)
                        : state_merge_span(&merge, 0, 2 * merge.from.count, 0, deadline);
        if (count < 0 || (backend && backend_failed(backend)))
            return false;
    } while (count > list->spare.count);
    list->growth = count - list->now.count;
    turn(list, count);
    list->epoch->items[list->epoch_items++] = item;
    return true;
}

void list_recover(const struct list *list, struct moment moment, struct history history, uint8_t *taken) {
    for (; moment.epoch; moment = (struct moment){moment.epoch->earlier, EPOCH}) {
        for (int i = 0; i < moment.items; i++)
            taken[moment.epoch->items[i]] = history.takes >> i & 1;
        if (moment.epoch->trail)
            copy(list->store, &history, moment.epoch->trail + history.earlier, sizeof history);
    }
}

struct state_pair list_best_pair(const struct list *a, const struct list *b, uint64_t room) {
    struct backend *backend = a->store->backend;
    bool swaps = a->now.count > b->now.count;
    struct state_list few = (swaps ? b : a)->now;
    struct state_list many = (swaps ? a : b)->now;
    struct state_pair pair =
        backend ? backend->ops->knapsack->pair(backend, few, many, room) : state_best_pair(few, many, room);
    return swaps ? (struct state_pair){pair.found, pair.value, pair.many, pair.few} : pair;
}
