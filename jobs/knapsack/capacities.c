#include "jobs/knapsack/capacities.h"

#include "jobs/knapsack/dense.h"

#include <string.h>

static uint32_t *kept_bits(const struct batch *batch) {
    if (!batch->job_cache || knapsack_kept_bit_bytes(batch->job) == 0)
        return NULL;
    return (uint32_t *)((char *)batch->job_cache->memory +
                        array_bytes(&batch->job->outputs[KNAPSACK_PROFILE]));
}

void sweep_plan(struct backend *backend, const struct batch *batch, struct capacity_sweep *sweep) {
    struct knapsack_instance whole = knapsack_whole(batch->job);
    *sweep = (struct capacity_sweep){0};
    if (!knapsack_is_sweep(batch->job))
        return;
    struct candidate *candidates = backend_host_scratch(backend, whole.items, sizeof *candidates);
    uint8_t *taken = backend_host_alloc(backend, whole.items, 1);
    if (backend_failed(backend))
        return;
    sweep->knapsack = knapsack_prepare(batch->inputs[KNAPSACK_WEIGHTS], batch->inputs[KNAPSACK_VALUES],
                                       whole.items, whole.capacity, candidates, taken);
    const struct knapsack *k = &sweep->knapsack;
    sweep->instance =
        (struct knapsack_instance){0, k->count, k->packed < k->count ? k->capacity : k->packed_weight};
    int64_t bits = kept_bits(batch) ? 0 : size_mul(knapsack_words(&sweep->instance), sizeof(uint32_t));
    sweep->is_possible =
        size_add(bits, size_mul(sweep->instance.capacity, 16)) < backend_free_bytes(backend) / 2;
    sweep->share = dense_cost(backend->is_gpu, sweep->instance) / (double)batch->job->count;
}

void sweep_run(struct backend *backend, const struct batch *batch, struct capacity_sweep *sweep) {
    const struct knapsack *k = &sweep->knapsack;
    struct knapsack_item *items = backend_host_scratch(backend, k->count, sizeof *items);
    if (!items)
        return;
    order_sort(k->candidates, k->count, backend->deadline);
    backend_heed_stop(backend);
    for (int64_t i = 0; i < k->count; i++)
        items[i] = (struct knapsack_item){k->candidates[i].weight, k->candidates[i].value};
    struct knapsack_call *call = &sweep->call;
    *call = (struct knapsack_call){
        1, &sweep->instance, backend_input(backend, items, k->count * (int64_t)sizeof *items),
        dense_is_narrow(items, k->count, sweep->instance.capacity), kept_bits(batch)};
    if (!call->bits)
        call->bits = backend_alloc(backend, knapsack_words(&sweep->instance), sizeof *call->bits);
    else if (batch->job_cache->filled & KEPT_BITS)
        return;
    else
        batch->job_cache->filled |= KEPT_BITS;
    backend->ops->knapsack->rows(backend, call);
}

void sweep_trace(struct backend *backend, const struct batch *batch, const struct capacity_sweep *sweep,
                 int64_t first, int64_t count, const bool *marked, uint8_t *taken) {
    const struct knapsack *k = &sweep->knapsack;
    struct allocation *mark = backend_mark(backend);
    struct knapsack_query *queries = backend_host_alloc(backend, count, sizeof *queries);
    uint8_t *flags = backend_host_mirror(backend, count, k->count);
    uint8_t *traced = backend_output(backend, flags, count * k->count);
    int64_t listed = 0;
    for (int64_t i = 0; i < count && queries; i++) {
        int64_t capacity = *(const int64_t *)batch_input(batch, KNAPSACK_CAPACITY, first + i) / k->divisor;
        if (marked[i])
            queries[listed++] =
                (struct knapsack_query){0, min_size(capacity, sweep->instance.capacity), i * k->count};
    }
    backend->ops->knapsack->trace(backend, &sweep->call, queries, listed, traced);
    backend_fetch(backend, flags, traced, count * k->count);
    int64_t items = knapsack_whole(batch->job).items;
    int64_t found = backend_failed(backend) ? 0 : count;
#pragma omp parallel for num_threads(backend->threads)
    for (int64_t i = 0; i < found; i++) {
        if (!marked[i])
            continue;
        memcpy(taken + i * items, k->taken, (size_t)items); // for those that are no candidates
        for (int64_t j = 0; j < k->count; j++)
            taken[i * items + k->candidates[j].index] = flags[i * k->count + j];
    }
    backend_release(backend, mark);
}
