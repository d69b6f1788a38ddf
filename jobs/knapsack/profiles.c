// The outputs `profile` and `table`, which take every item through a dense row.
#include "jobs/knapsack/dense.h"
#include "jobs/knapsack/fields.h"
#include "jobs/knapsack/order.h"

// Returns whether 32-bit cells are enough for these problems. A table needs its items in the order given.
static bool list_items(const struct backend *backend, const struct batch *batch, int output, int64_t first,
                       int64_t count, struct knapsack_item *items) {
    struct knapsack_instance whole = knapsack_whole(batch->job);
    bool narrow = true;
#pragma omp parallel for num_threads(count > 1 ? backend->threads : 1) reduction(&& : narrow)
    for (int64_t i = 0; i < count; i++) {
        const int64_t *weights = batch_input(batch, KNAPSACK_WEIGHTS, first + i);
        const int64_t *values = batch_input(batch, KNAPSACK_VALUES, first + i);
        struct knapsack_item *own = items + i * whole.items;
        for (int64_t j = 0; j < whole.items && output == KNAPSACK_TABLE; j++)
            own[j] = (struct knapsack_item){max_size(weights[j], 0), max_size(values[j], 0)};
        if (output == KNAPSACK_PROFILE)
            order_roughly(own, weights, values, whole.items);
        narrow = narrow && dense_is_narrow(own, whole.items, whole.capacity);
    }
    return narrow;
}

// A GPU gets them through a staging buffer, if an instance fits that.
static void load_items(struct backend *backend, const struct batch *batch, int output,
                       struct knapsack_call *call) {
    int64_t n = knapsack_whole(batch->job).items;
    int64_t bytes = n * (int64_t)sizeof *call->items;
    struct knapsack_item *items = backend_alloc(backend, call->count, bytes);
    int64_t step = max_size(STAGING_BYTES / max_size(bytes, 1), backend->is_gpu ? 1 : backend->threads);
    struct knapsack_item *host = !backend->is_gpu        ? NULL
                                 : bytes > STAGING_BYTES ? backend_host_scratch(backend, 1, bytes)
                                                         : backend_staging(backend, 0);
    call->items = items;
    call->narrow = true;
    for (int64_t first = 0; first < call->count && !backend_failed(backend); first += step) {
        int64_t count = min_size(step, call->count - first);
        call->narrow &= list_items(backend, batch, output, first, count, host ? host : items + first * n);
        if (backend->is_gpu)
            backend_transfer_bytes(backend, items + first * n, host, count * bytes);
        backend_heed_stop(backend);
    }
}

struct knapsack_rows knapsack_start_rows(struct backend *backend, const struct batch *batch, int output) {
    const struct job *job = batch->job;
    struct knapsack_rows rows = {output, NULL, knapsack_is_sweep(job) ? 1 : batch->count, true};
    if (!job->outputs[output].present)
        return rows;
    if (output == KNAPSACK_PROFILE && batch->job_cache) {
        rows.cells = batch->job_cache->memory;
        if (batch->job_cache->filled & KEPT_PROFILE)
            return rows;
        batch->job_cache->filled |= KEPT_PROFILE;
    } else {
        rows.cells = rows.count == batch->count
                         ? batch_result(backend, batch, output)
                         : backend_alloc(backend, array_bytes(&job->outputs[output]), 1);
    }
    struct allocation *mark = backend_mark(backend);
    struct knapsack_instance *instances = backend_host_alloc(backend, rows.count, sizeof *instances);
    for (int64_t i = 0; i < rows.count && instances && backend_goes_on(backend, i, 16); i++) {
        instances[i] = knapsack_whole(job);
        instances[i].first_item = i * instances[i].items;
    }
    struct knapsack_call call = {rows.count, instances, .profile = rows.cells};
    load_items(backend, batch, output, &call);
    if (!backend_failed(backend) && output == KNAPSACK_PROFILE)
        backend->ops->knapsack->rows(backend, &call);
    if (!backend_failed(backend) && output == KNAPSACK_TABLE)
        backend->ops->knapsack->table(backend, &call, rows.cells);
    backend_release(backend, mark);
    rows.may_overflow = !call.narrow;
    return rows;
}

void knapsack_read_off_optima(struct backend *backend, const struct batch *batch,
                              struct knapsack_rows profiles) {
    int64_t cells = array_elements(&batch->job->outputs[KNAPSACK_PROFILE]);
    struct state *states = backend_host_alloc(backend, batch->count, sizeof *states);
    if (!states)
        return;
    for (int64_t i = 0; i < batch->count && backend_goes_on(backend, i, 16); i++)
        states[i].weight =
            (uint64_t)clamp_size(*(const int64_t *)batch_input(batch, KNAPSACK_CAPACITY, i), 0, cells - 1);
    backend->ops->knapsack->read_off(backend, profiles.cells, profiles.count > 1 ? cells : 0, states,
                                     batch->count);
    for (int64_t i = 0; i < batch->count && backend_goes_on(backend, i, 16); i++) {
        *(uint64_t *)batch_output(batch, KNAPSACK_VALUE, i) = states[i].value;
        *(uint64_t *)batch_output(batch, KNAPSACK_WEIGHT, i) = states[i].weight;
    }
}

void knapsack_finish_rows(struct backend *backend, const struct batch *batch, struct knapsack_rows rows) {
    if (!rows.cells)
        return;
    int64_t cells = array_elements(&batch->job->outputs[rows.output]);
    uint64_t *last = rows.may_overflow ? backend_host_alloc(backend, rows.count, sizeof *last) : NULL;
    if (last)
        backend_transfer(backend, matrix_dense(last, DTYPE_U64, rows.count, 1),
                         matrix_tile(matrix_dense(rows.cells, DTYPE_U64, rows.count, cells),
                                     (struct tile){0, cells - 1, rows.count, 1}));
    for (int64_t i = 0; i < batch->count && last && !backend_failed(backend); i++)
        if (last[i % rows.count] == KNAPSACK_OVERFLOW)
            knapsack_reject_overflow(batch, i, " at the job's largest capacity");
    if (rows.count == batch->count && !(batch->job_cache && rows.cells == batch->job_cache->memory)) {
        batch_fetch_result(backend, batch, rows.output, rows.cells);
        return;
    }
    for (int64_t i = 0; i < batch->count && backend_goes_on(backend, i, 10000 + cells); i++)
        backend_transfer_bytes(backend, batch_output(batch, rows.output, i), rows.cells, cells * 8);
}
