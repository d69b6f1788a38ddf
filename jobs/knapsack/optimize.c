#include "jobs/knapsack/optimize.h"

#include "base/cutoffs.h"
#include "jobs/knapsack/core.h"

#include <math.h>

struct attempt {
    struct knapsack knapsack;
    enum search_end end;
};

bool knapsack_is_narrow(const struct knapsack_item *items, int64_t count) {
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++)
        total = size_add(total, items[i].value);
    return total <= UINT32_MAX;
}

static int64_t dense_bytes(const struct knapsack_instance *core) {
    return size_add(size_mul(knapsack_words(core), 4), size_mul(core->capacity, 16));
}

static const int64_t *of_problem(struct operand operand, int64_t problem) {
    return (const int64_t *)operand.data + problem * operand.step;
}

// Gives the search about as long as dense rows would take.
static enum search_end search_first(const struct backend *backend, struct knapsack *k, int64_t byte_limit) {
    if (knapsack_is_settled(k))
        return SEARCH_OPTIMAL;
    struct knapsack_instance core = knapsack_core(k, NULL);
    double cells = (double)core.items * ((double)core.capacity + 1);
    double steps = cells / (backend->is_gpu ? GPU_CELLS_PER_STATE : CPU_CELLS_PER_STATE);
    return knapsack_search(k, dense_bytes(&core) <= KNAPSACK_DENSE_BYTES ? steps : (double)INFINITY,
                           byte_limit);
}

static void search_all(const struct backend *backend, const struct knapsack_group *group,
                       struct candidate *candidates, struct attempt *attempts) {
    int threads = (int)min_size(backend->threads, group->count);
    int64_t memory = (backend->host_memory_limit - backend->host_memory_used) / 2;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int64_t i = 0; i < group->count; i++) {
        if (!verdicts_is_open(group->verdicts, i))
            continue;
        attempts[i].knapsack =
            knapsack_prepare(of_problem(group->weights, i), of_problem(group->values, i), group->items,
                             *of_problem(group->capacities, i), candidates + i * group->items,
                             group->taken + i * group->items);
        attempts[i].end = search_first(backend, &attempts[i].knapsack, memory / threads);
    }
    for (int64_t i = 0; i < group->count; i++) {
        struct attempt *attempt = &attempts[i];
        if (attempt->end == SEARCH_OUT_OF_MEMORY &&
            threads > 1) // alone, it has the other threads' memory too
            attempt->end = search_first(backend, &attempt->knapsack, memory);
        if (attempt->end == SEARCH_OPTIMAL)
            continue;
        struct knapsack_instance core = knapsack_core(&attempt->knapsack, NULL);
        if (dense_bytes(&core) > KNAPSACK_DENSE_BYTES) {
            verdicts_reject(
                group->verdicts, i, STATUS_TOO_LARGE,
                phrase_format("the search needs more than %s of host memory, and dense rows would need %s",
                              phrase_bytes(memory).text, phrase_bytes(dense_bytes(&core)).text));
        }
    }
}

// Cores that are waiting to go to the back end together.
struct dense_queue {
    struct knapsack_call call;
    struct knapsack_instance *instances;
    struct attempt **attempts;
    struct knapsack_item *items;
    uint8_t *taken;
    int64_t item_count, words, longest;
};

static void flush(struct backend *backend, struct dense_queue *queue) {
    struct allocation *mark = backend_mark(backend);
    struct knapsack_call *call = &queue->call;
    if (call->count > 0) {
        call->instances = queue->instances;
        call->items = backend_input(backend, queue->items, queue->item_count * (int64_t)sizeof *queue->items);
        call->taken = backend_output(backend, queue->taken, queue->item_count);
        backend->ops->knapsack_rows(backend, call);
        backend_fetch(backend, queue->taken, call->taken, queue->item_count);
    }
    for (int64_t i = 0; i < call->count && !backend_failed(backend); i++)
        knapsack_adopt_core(&queue->attempts[i]->knapsack, queue->taken + queue->instances[i].first_item);
    backend_release(backend, mark);
    *call = (struct knapsack_call){.narrow = true};
    queue->item_count = queue->words = queue->longest = 0;
}

static void enqueue(struct backend *backend, struct dense_queue *queue, struct attempt *attempt) {
    struct knapsack_instance core = knapsack_core(&attempt->knapsack, NULL);
    int64_t rows_in_use = min_size(queue->call.count + 1, backend->is_gpu ? 1 : backend->threads);
    int64_t bytes = 4 * (queue->words + knapsack_words(&core)) +
                    16 * rows_in_use * max_size(queue->longest, core.capacity);
    if (bytes > min_size(KNAPSACK_DENSE_BYTES, backend->memory_limit / 2))
        flush(backend, queue);
    core.first_item = queue->item_count;
    core.first_word = queue->words;
    knapsack_core(&attempt->knapsack, queue->items + core.first_item);
    queue->call.narrow &= knapsack_is_narrow(queue->items + core.first_item, core.items);
    queue->attempts[queue->call.count] = attempt;
    queue->instances[queue->call.count++] = core;
    queue->item_count += core.items;
    queue->words += knapsack_words(&core);
    queue->longest = max_size(queue->longest, core.capacity);
}

void knapsack_optimize(struct backend *backend, const struct knapsack_group *group) {
    struct allocation *mark = backend_mark(backend);
    int64_t items = group->count * group->items;
    struct candidate *candidates = backend_host_alloc(backend, items, sizeof *candidates);
    struct attempt *attempts = backend_host_alloc(backend, group->count, sizeof *attempts);
    struct dense_queue queue = {.call = {.narrow = true}};
    queue.instances = backend_host_alloc(backend, group->count, sizeof *queue.instances);
    queue.attempts = backend_host_alloc(backend, group->count, sizeof(struct attempt *));
    queue.items = backend_host_alloc(backend, items, sizeof *queue.items);
    queue.taken = backend_host_alloc(backend, items, 1);
    if (!backend_failed(backend)) {
        search_all(backend, group, candidates, attempts);
        for (int64_t i = 0; i < group->count; i++)
            if (attempts[i].end != SEARCH_OPTIMAL && verdicts_is_open(group->verdicts, i))
                enqueue(backend, &queue, &attempts[i]);
        flush(backend, &queue);
    }
    backend_release(backend, mark);
}
