#include "jobs/knapsack/dense.h"

#include "core/cutoffs.h"

// Two rows of 64-bit cells, and two profiles while halving.
enum { ROW_BYTES = 16, HALVING_BYTES = 32 };

bool dense_is_narrow(const struct knapsack_item *items, int64_t count, int64_t capacity) {
    // At any rate, a set is worth at most the capacity at that rate, plus what its items are worth above it.
    struct knapsack_item rate = {1, 0};
    for (int64_t i = 0, room = capacity; i < count && room >= 0; i++) {
        room -= items[i].weight <= capacity ? items[i].weight : 0;
        rate = room < 0 ? items[i] : rate;
    }
    uint128 limit = (uint128)rate.weight << 32;
    uint128 bound = (uint128)capacity * (uint64_t)rate.value;
    for (int64_t i = 0; i < count && bound < limit; i++) {
        int128 excess = (int128)items[i].value * rate.weight - (int128)items[i].weight * rate.value;
        bound += items[i].weight <= capacity && excess > 0 ? (uint128)excess : 0;
    }
    return bound < limit;
}

static int64_t bit_bytes(struct knapsack_instance instance) {
    return size_mul(knapsack_words(&instance), sizeof(uint32_t));
}

static int64_t most_bit_bytes(const struct backend *backend) {
    return min_size(KNAPSACK_DENSE_BYTES, backend_free_bytes(backend) / 4);
}

int64_t dense_bytes(const struct backend *backend, struct knapsack_instance instance) {
    const int64_t padding = 64 * KIB;
    int64_t others = size_add(size_mul(instance.items, 2 * sizeof(struct knapsack_item)), padding);
    return size_add(size_add(min_size(bit_bytes(instance), most_bit_bytes(backend)), others),
                    size_mul(instance.capacity, HALVING_BYTES));
}

double dense_cost(bool on_gpu, struct knapsack_instance instance) {
    double cells = (double)instance.items * ((double)instance.capacity + 1);
    return cells * (bit_bytes(instance) > KNAPSACK_DENSE_BYTES ? 2 : 1) /
           (on_gpu ? GPU_CELLS_PER_STEP : CPU_CELLS_PER_STEP);
}

struct dense_queue dense_open(struct backend *backend, const struct knapsack_item *items, uint8_t *taken,
                              int64_t room) {
    struct dense_queue queue = {backend, items, taken, .room = room};
    queue.instances = backend_host_alloc(backend, room, sizeof *queue.instances);
    queue.queries = backend_host_alloc(backend, room, sizeof *queue.queries);
    queue.most_bytes = most_bit_bytes(backend);
    return queue;
}

void dense_flush(struct dense_queue *queue) {
    struct backend *backend = queue->backend;
    if (queue->count == 0)
        return;
    struct allocation *mark = backend_mark(backend);
    int64_t first = queue->instances[0].first_item;
    int64_t items = 0;
    for (int64_t i = 0; i < queue->count; i++) {
        struct knapsack_instance *instance = &queue->instances[i];
        instance->first_item -= first;
        queue->queries[i] = (struct knapsack_query){i, instance->capacity, instance->first_item};
        items += instance->items;
    }
    struct knapsack_call call = {queue->count, queue->instances, .narrow = !queue->wide};
    call.items = backend_input(backend, queue->items + first, items * (int64_t)sizeof *queue->items);
    call.bits = backend_alloc(backend, queue->words, sizeof *call.bits);
    uint8_t *taken = backend_output(backend, queue->taken + first, items);
    backend->ops->knapsack->rows(backend, &call);
    backend->ops->knapsack->trace(backend, &call, queue->queries, queue->count, taken);
    backend_fetch(backend, queue->taken + first, taken, items);
    backend_release(backend, mark);
    queue->count = queue->words = queue->cells = 0;
    queue->wide = false;
}

static struct knapsack_instance part_of(const struct dense_queue *queue, int64_t first, int64_t items,
                                        int64_t capacity) {
    int64_t weight = 0;
    for (int64_t i = first; i < first + items; i++)
        weight = size_add(weight, queue->items[i].weight);
    return (struct knapsack_instance){first, items, min_size(capacity, weight)};
}

static const uint64_t *profile_of(const struct dense_queue *queue, struct knapsack_instance instance) {
    struct backend *backend = queue->backend;
    const struct knapsack_item *items = queue->items + instance.first_item;
    instance.first_item = 0;
    struct knapsack_call call = {1, &instance,
                                 .narrow = dense_is_narrow(items, instance.items, instance.capacity)};
    call.items = backend_input(backend, items, instance.items * (int64_t)sizeof *items);
    call.profile = backend_alloc(backend, size_add(instance.capacity, 1), sizeof *call.profile);
    backend->ops->knapsack->rows(backend, &call);
    return call.profile;
}

static void halve(struct dense_queue *queue, struct knapsack_instance instance) {
    struct backend *backend = queue->backend;
    int64_t half = instance.items / 2;
    struct knapsack_instance first = part_of(queue, instance.first_item, half, instance.capacity);
    struct knapsack_instance second =
        part_of(queue, instance.first_item + half, instance.items - half, instance.capacity);
    int64_t least = instance.capacity - second.capacity;
    if (least < first.capacity) {
        struct allocation *mark = backend_mark(backend);
        const uint64_t *rising = profile_of(queue, first);
        const uint64_t *falling = profile_of(queue, second);
        if (!backend_failed(backend)) {
            int64_t cells = first.capacity - least + 1;
            first.capacity =
                least + backend->ops->knapsack->split(backend, rising + least,
                                                      falling + second.capacity + 1 - cells, cells);
            second.capacity = instance.capacity - first.capacity;
        }
        backend_release(backend, mark);
    }
    dense_add(queue, first);
    dense_add(queue, second);
}

void dense_add(struct dense_queue *queue, struct knapsack_instance instance) {
    if (backend_failed(queue->backend))
        return;
    if (bit_bytes(instance) > queue->most_bytes && instance.items > 1) {
        halve(queue, instance);
        return;
    }
    int64_t row_bytes = size_mul(size_add(queue->cells, instance.capacity), ROW_BYTES);
    if (queue->count == queue->room ||
        size_add(size_add(4 * queue->words, bit_bytes(instance)), row_bytes) > queue->most_bytes)
        dense_flush(queue);
    instance.first_word = queue->words;
    queue->instances[queue->count++] = instance;
    queue->words += knapsack_words(&instance);
    queue->cells += instance.capacity;
    queue->wide |= !dense_is_narrow(queue->items + instance.first_item, instance.items, instance.capacity);
}
