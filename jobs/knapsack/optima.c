// The outputs `value`, `weight` and `taken`, a group of problems at a time.
#include "jobs/knapsack/capacities.h"
#include "jobs/knapsack/optimize.h"

#include <string.h>

struct optima {
    struct backend *backend;
    const struct batch *batch;
    int64_t items, group_size;
    uint8_t *taken; // for one group, if that is no output
    bool *swept;
    struct capacity_sweep sweep;
};

static uint8_t *taken_of(const struct optima *optima, int64_t first) {
    return optima->taken ? optima->taken : batch_output(optima->batch, KNAPSACK_TAKEN, first);
}

// For the problems of a group that are swept, or for those that are not.
static void write_totals(const struct optima *optima, int64_t first, int64_t count, bool swept) {
    const struct batch *batch = optima->batch;
    int64_t *total_values = batch_output(batch, KNAPSACK_VALUE, first);
    int64_t *total_weights = batch_output(batch, KNAPSACK_WEIGHT, first);
    if (backend_failed(optima->backend))
        return;
#pragma omp parallel for num_threads(count > 1 ? optima->backend->threads : 1)
    for (int64_t i = 0; i < count; i++) {
        if (optima->swept[first + i] != swept || !statuses_is_open(batch->statuses, first + i))
            continue;
        const int64_t *weights = batch_input(batch, KNAPSACK_WEIGHTS, first + i);
        const int64_t *values = batch_input(batch, KNAPSACK_VALUES, first + i);
        const uint8_t *taken = taken_of(optima, first) + i * optima->items;
        int128 value = 0;
        int64_t weight = 0;
        for (int64_t j = 0; j < optima->items; j++) {
            value += (int64_t)(taken[j] * values[j]);
            weight += taken[j] * weights[j];
        }
        total_values[i] = value > INT64_MAX ? -1 : (int64_t)value;
        total_weights[i] = weight;
    }
    for (int64_t i = 0; i < count; i++)
        if (optima->swept[first + i] == swept && statuses_is_open(batch->statuses, first + i) &&
            total_values[i] < 0)
            knapsack_reject_overflow(batch, first + i, "");
}

static struct operand host_operand(const struct batch *batch, int input, int64_t first) {
    const struct job_array *array = &batch->job->inputs[input];
    return (struct operand){batch_input(batch, input, first), DTYPE_I64, array->batched ? array->rows : 0};
}

static void solve_singly(const struct optima *optima, int64_t first, int64_t count) {
    const struct batch *batch = optima->batch;
    struct statuses statuses = statuses_slice(batch->statuses, first, count);
    struct knapsack_group group = {.count = count,
                                   .items = optima->items,
                                   .weights = host_operand(batch, KNAPSACK_WEIGHTS, first),
                                   .values = host_operand(batch, KNAPSACK_VALUES, first),
                                   .capacities = host_operand(batch, KNAPSACK_CAPACITY, first),
                                   .taken = taken_of(optima, first),
                                   .statuses = &statuses,
                                   .job_count = batch->job->count,
                                   .patience = batch->patience,
                                   .sweep_share = optima->sweep.share,
                                   .swept = optima->sweep.is_possible ? optima->swept + first : NULL};
    if (optima->sweep.is_possible && group.sweep_share < KNAPSACK_STEPS_PER_ITEM * (double)group.items) {
        for (int64_t i = 0; i < count; i++)
            group.swept[i] = statuses_is_open(&statuses, i);
        backend_heed_stop(optima->backend);
        return;
    }
    knapsack_optimize(optima->backend, &group);
    write_totals(optima, first, count, false);
}

void knapsack_write_optima(struct backend *backend, const struct batch *batch) {
    struct optima optima = {backend, batch, knapsack_whole(batch->job).items};
    optima.group_size = knapsack_group_size(batch->job, batch->count);
    if (!batch->outputs[KNAPSACK_TAKEN])
        optima.taken = backend_host_scratch(backend, optima.group_size, optima.items);
    optima.swept = backend_host_alloc(backend, batch->count, sizeof *optima.swept);
    if (!optima.swept)
        return;
    sweep_plan(backend, batch, &optima.sweep);
    for (int64_t first = 0; first < batch->count && !backend_failed(backend); first += optima.group_size)
        solve_singly(&optima, first, min_size(optima.group_size, batch->count - first));
    if (backend_failed(backend) || !memchr(optima.swept, true, (size_t)batch->count))
        return;
    sweep_run(backend, batch, &optima.sweep);
    for (int64_t first = 0; first < batch->count && !backend_failed(backend); first += optima.group_size) {
        int64_t count = min_size(optima.group_size, batch->count - first);
        backend_heed_stop(backend);
        sweep_trace(backend, batch, &optima.sweep, first, count, optima.swept + first,
                    taken_of(&optima, first));
        write_totals(&optima, first, count, true);
    }
}
